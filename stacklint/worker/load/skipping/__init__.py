"""Going on after a step of the target that failed through our doing."""
