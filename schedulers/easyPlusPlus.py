"""EASY++: predicted runtimes, with the shortest backfilled first."""

from batwise import PresetScheduler


class EasyPlusPlus(PresetScheduler):
    policy = "easy++"
