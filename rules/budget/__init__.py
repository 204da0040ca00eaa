"""Token budgets."""
