"""Getting a target to build its agents."""
