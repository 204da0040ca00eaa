"""Requests that a provider refuses, and settings that never reach it."""
