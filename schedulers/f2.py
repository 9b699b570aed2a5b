"""F2 of Carastan-Santos and de Camargo."""

from batwise import PresetScheduler


class F2(PresetScheduler):
    policy = "f2"
