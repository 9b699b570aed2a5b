"""First come, first served."""

from batwise import PresetScheduler


class Fcfs(PresetScheduler):
    policy = "fcfs"
