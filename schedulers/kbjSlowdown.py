"""KBJ by slowdown class, the highest first."""

from batwise import PresetScheduler


class KbjSlowdown(PresetScheduler):
    policy = "kbj-slowdown"
