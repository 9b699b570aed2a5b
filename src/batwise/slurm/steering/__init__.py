"""Apply a queue order to a live Slurm, through the site factor of each pending job."""
