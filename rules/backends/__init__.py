"""Where the agent's files live."""
