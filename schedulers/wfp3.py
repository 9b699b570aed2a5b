"""WFP3, which favours jobs that have waited long for their length, and wide ones."""

from batwise import PresetScheduler


class Wfp3(PresetScheduler):
    policy = "wfp3"
