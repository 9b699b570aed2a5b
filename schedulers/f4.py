"""F4 of Carastan-Santos and de Camargo."""

from batwise import PresetScheduler


class F4(PresetScheduler):
    policy = "f4"
