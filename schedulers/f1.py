"""F1 of Carastan-Santos and de Camargo."""

from batwise import PresetScheduler


class F1(PresetScheduler):
    policy = "f1"
