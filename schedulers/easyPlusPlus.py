"""EASY++: predicted runtimes, with the shortest backfilled first."""

from batwise.batsim.preset import PresetScheduler


class EasyPlusPlus(PresetScheduler):
    policy = "easy++"
