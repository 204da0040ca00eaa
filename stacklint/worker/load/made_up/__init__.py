"""Making up what a target lacks, and keeping track of what is built from that."""
