"""Finds out who can reach which tool, by playing one call of it through each route."""
