"""The policy that batwise learned by simulation."""

from batwise.batsim.preset import PresetScheduler


class Tuned(PresetScheduler):
    policy = "tuned"
