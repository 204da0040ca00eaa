"""The rule API, and the engine that turns snapshots into a report."""
