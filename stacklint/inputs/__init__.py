"""What a process's result depends on. Standard library only, since the worker and the command both record it."""

READS_FILE = "reads.jsonl"
"""A file in a job's scratch folder, to which every process of the job adds what it reads, as it does so."""
