"""Shortest predicted runtime first."""

from batwise.batsim.preset import PresetScheduler


class Sjf(PresetScheduler):
    policy = "sjf"
