"""Recording agents, and comparing two records."""
