"""Run a site's jobs on the model of its Slurm."""
