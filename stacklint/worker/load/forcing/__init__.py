"""Running the user's code on to a construction site that it does not reach by itself."""
