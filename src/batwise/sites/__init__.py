"""A Slurm cluster as plain data: read from a folder of command output, and changed."""
