"""The hooks of the user's own middleware."""
