"""The policy that batwise learned by simulation."""

from batwise import PresetScheduler


class Tuned(PresetScheduler):
    policy = "tuned"
