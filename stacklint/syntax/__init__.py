"""Reading the user's source without running it. Standard library only: the worker uses it too."""
