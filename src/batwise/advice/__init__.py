"""Advice to users on the time limits that they request."""
