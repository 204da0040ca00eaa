"""Skills, memory and summarization."""
