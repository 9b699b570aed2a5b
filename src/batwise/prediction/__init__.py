"""Predict runtimes and queue waits."""
