"""UNICEF, which favours small jobs that have waited long for their length."""

from batwise import PresetScheduler


class Unicef(PresetScheduler):
    policy = "unicef"
