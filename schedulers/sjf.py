"""Shortest predicted runtime first."""

from batwise import PresetScheduler


class Sjf(PresetScheduler):
    policy = "sjf"
