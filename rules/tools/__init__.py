"""Tools and response formats."""
