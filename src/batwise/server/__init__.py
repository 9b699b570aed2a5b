"""The wait prediction service."""
