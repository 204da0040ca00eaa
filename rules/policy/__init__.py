"""The access policy of the settings."""
