"""First come, first served."""

from batwise.batsim.preset import PresetScheduler


class Fcfs(PresetScheduler):
    policy = "fcfs"
