"""The graphs that the user has built with LangGraph."""
