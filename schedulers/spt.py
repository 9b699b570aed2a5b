"""Shortest estimate first."""

from batwise import PresetScheduler


class Spt(PresetScheduler):
    policy = "spt"
