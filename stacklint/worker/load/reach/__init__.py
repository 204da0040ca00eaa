"""Calling the code around a construction site that nothing ran."""
