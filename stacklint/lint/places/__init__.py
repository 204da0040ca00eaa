"""From a symbolic place to lines and columns."""
