"""What a process's result depends on. Standard library only, since the worker and the command both record it."""

READS_FILE = "reads.json"
"""In a scratch folder. It tells what the snapshot depends on, and is missing if in doubt."""
