"""Questions about the code that the user wrote."""
