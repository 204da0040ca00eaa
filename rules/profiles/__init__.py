"""Harness and provider profiles."""
