"""The system prompt as it is sent."""
