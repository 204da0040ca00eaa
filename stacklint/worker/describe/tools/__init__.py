"""Tools as they are registered, and their parameters."""
