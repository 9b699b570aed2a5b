"""Learn, predict and simulate HPC batch scheduling from a cluster's job log."""
