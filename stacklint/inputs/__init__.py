"""What a process's result depends on. Standard library only, since the worker and the command both record it."""

READS_FILE = "reads.jsonl"
"""In a scratch folder. Every process of the job adds to it what it reads, as it does so."""
