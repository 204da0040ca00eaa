"""The worker's processes, and the life of one job."""
