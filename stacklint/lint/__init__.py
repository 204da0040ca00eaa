"""The engine that turns snapshots into a report."""
