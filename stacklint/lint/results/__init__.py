"""What linting gives, as plain data."""
