"""The decision step of a Slurm site: priorities, limits, and the main and backfill passes."""
