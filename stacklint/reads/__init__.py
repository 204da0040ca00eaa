"""What a process's result depends on. Standard library only, since the worker and the command both record it."""

READS_FILE = "reads.json"
"""In a scratch folder. It is there, empty, to ask a job what its snapshot depends on, and stays so if in doubt."""
