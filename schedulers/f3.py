"""F3 of Carastan-Santos and de Camargo."""

from batwise import PresetScheduler


class F3(PresetScheduler):
    policy = "f3"
