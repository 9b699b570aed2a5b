"""Fewest processors first."""

from batwise.batsim.preset import PresetScheduler


class Sqf(PresetScheduler):
    policy = "sqf"
