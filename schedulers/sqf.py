"""Fewest processors first."""

from batwise import PresetScheduler


class Sqf(PresetScheduler):
    policy = "sqf"
