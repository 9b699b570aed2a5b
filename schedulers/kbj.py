"""KBJ: the tutors' ranks, weighted by a Bayes classifier."""

from batwise import PresetScheduler


class Kbj(PresetScheduler):
    policy = "kbj"
