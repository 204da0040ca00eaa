"""`--run`: records the agents that the user's own command builds, and leaves that command as it is."""
