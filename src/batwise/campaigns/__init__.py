"""Many simulations: what to run, where to run it, and what is kept."""
