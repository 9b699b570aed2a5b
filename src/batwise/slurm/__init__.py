"""Answer for a Slurm cluster, and act on it."""
