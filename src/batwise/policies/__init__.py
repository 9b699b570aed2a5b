"""Scheduling policies: orders, learned models and presets."""
