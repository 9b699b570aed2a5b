"""Shortest estimate first."""

from batwise.batsim.preset import PresetScheduler


class Spt(PresetScheduler):
    policy = "spt"
