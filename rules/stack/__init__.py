"""The middleware stack."""
