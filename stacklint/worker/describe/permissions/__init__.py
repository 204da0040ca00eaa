"""File permissions, as the library's matcher sees them."""
