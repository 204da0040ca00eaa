"""Subagent declarations."""
