"""Runs in the user's interpreter. The only code that imports langchain or deepagents."""
