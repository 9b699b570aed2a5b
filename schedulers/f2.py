"""F2 of Carastan-Santos and de Camargo."""

from batwise.batsim.preset import PresetScheduler


class F2(PresetScheduler):
    policy = "f2"
