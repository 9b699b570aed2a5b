"""What a scheduler and the metrics need to know about a platform."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    """Hosts are numbered as Batsim numbers its compute resources."""

    procs: int
    cabinets: tuple[int, ...] | None = None
    """Each host's cabinet, counted from 0. None is one cabinet."""
    idle_watts: tuple[float, ...] | None = None
    busy_watts: tuple[float, ...] | None = None
