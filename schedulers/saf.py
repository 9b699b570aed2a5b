"""Smallest area (estimate times processors) first."""

from batwise.batsim.preset import PresetScheduler


class Saf(PresetScheduler):
    policy = "saf"
