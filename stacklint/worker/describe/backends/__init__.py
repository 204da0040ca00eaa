"""Where an agent's files live."""
