"""All that stacklint knows of the agent libraries beyond their documented API, and what it costs when that changes."""
