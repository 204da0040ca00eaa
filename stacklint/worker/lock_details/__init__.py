"""Settings and digests for the lock, the same on every machine and on every Python."""
