"""KBJ: the tutors' ranks, weighted by a Bayes classifier."""

from batwise.batsim.preset import PresetScheduler


class Kbj(PresetScheduler):
    policy = "kbj"
