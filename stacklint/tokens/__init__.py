"""Counting tokens as the providers bill them."""
