"""Learning policies from logs."""
