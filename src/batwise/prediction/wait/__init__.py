"""Queue wait prediction."""
