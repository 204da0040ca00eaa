"""Plays scripted conversations through an agent's real graph. No model is called, and no tool of the user's runs."""
