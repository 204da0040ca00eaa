"""How the project runs its agents."""
