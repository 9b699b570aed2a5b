"""KBJ by slowdown class, the highest first."""

from batwise.batsim.preset import PresetScheduler


class KbjSlowdown(PresetScheduler):
    policy = "kbj-slowdown"
