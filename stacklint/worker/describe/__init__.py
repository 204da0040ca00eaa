"""Turns live objects into snapshot values, one module for each topic."""
