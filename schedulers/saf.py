"""Smallest area (estimate times processors) first."""

from batwise import PresetScheduler


class Saf(PresetScheduler):
    policy = "saf"
