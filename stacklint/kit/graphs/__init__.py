"""Questions about the graphs that the user has built."""
