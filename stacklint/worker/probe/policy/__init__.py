"""Finds out who can reach which tool, by playing a call through each route and proving what holds it back."""
