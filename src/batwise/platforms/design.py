"""Make a platform from a few figures, or from the Graphene preset."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath
from batwise.platforms import graphene
from batwise.platforms.machine import Machine, Switching
from batwise.platforms.simgrid import DEFAULT_SPEED, INSTANT, MAX_HOSTS, Link, write_platform

MAX_CABINETS = 1000
"""SimGrid's routing between cabinets takes cubic time."""


def make_platform(
    path: StrPath,
    *,
    procs: int | None = None,
    cabinets: Sequence[int] = (),
    preset: str | None = None,
    speed: float | None = None,
    bandwidth: float | None = None,
    uplink: float | None = None,
    latency: float | None = None,
    idle_watts: float | None = None,
    busy_watts: float | None = None,
    off_watts: float | None = None,
    off_seconds: float | None = None,
    on_seconds: float | None = None,
) -> Machine:
    """Write a platform of `procs` hosts, of `cabinets` of those sizes, or of a preset.

    Figures are in flop/s, bytes/s and seconds. Those that are given replace the preset's. A link
    without figures takes no time. Any of the last three gives the hosts a sleep state, whose other
    figures are those of Batsim's sample hosts.
    """
    if (procs is not None) + bool(cabinets) + (preset is not None) != 1:
        raise BatwiseError("give one of --procs, --cabinets and --preset")
    if preset is not None and preset.lower() != "graphene":
        raise BatwiseError(f"the only preset is graphene, not {preset!r}")
    for name, value in {"speed": speed, "bandwidth": bandwidth, "uplink": uplink}.items():
        if value is not None and not 0 < value < math.inf:
            raise BatwiseError(f"--{name} must be above 0")
    if latency is not None and not 0 <= latency < math.inf:
        raise BatwiseError("--latency must be 0 or more")
    sizes = graphene.CABINETS if preset else cabinets or [procs or 0]
    machine = _machine(sizes, idle_watts, busy_watts)
    sleep = {"off_watts": off_watts, "off_seconds": off_seconds, "on_seconds": on_seconds}
    if given := {name: value for name, value in sleep.items() if value is not None}:
        machine = _with_sleep_state(machine, given)
    host_link = Link(bandwidth) if bandwidth else graphene.HOST_LINK if preset else INSTANT
    if latency is None:
        latency = graphene.HOST_LINK.latency if preset else 0.0
    write_platform(
        path,
        machine,
        speed=speed or (graphene.SPEED if preset else DEFAULT_SPEED),
        host_link=Link(host_link.bandwidth, latency, host_link.both_ways),
        uplink=Link(uplink) if uplink else graphene.UPLINK if preset else INSTANT,
    )
    return machine


def _machine(sizes: Sequence[int], idle: float | None, busy: float | None) -> Machine:
    procs = sum(sizes)
    if min(sizes) < 1 or procs >= MAX_HOSTS or len(sizes) > MAX_CABINETS:
        raise BatwiseError(
            f"a platform has 1 to {MAX_HOSTS - 1:,} compute hosts, in at most {MAX_CABINETS:,} "
            "cabinets, none of them empty"
        )
    of_host = tuple(number for number, size in enumerate(sizes) for _ in range(size))
    cabinets = of_host if len(sizes) > 1 else None
    if idle is None and busy is None:
        return Machine(procs, cabinets)
    if idle is None or busy is None or not 0 <= idle <= busy < math.inf:
        raise BatwiseError("give both --idle-watts and --busy-watts, the first no larger")
    return Machine(procs, cabinets, (idle,) * procs, (busy,) * procs)


def _with_sleep_state(machine: Machine, figures: dict[str, Any]) -> Machine:
    for name, value in figures.items():
        if not 0 <= value < 1e9:
            raise BatwiseError(f"--{name.replace('_', '-')} must be from 0 to a billion")
    usual = Switching.for_idle_watts(machine.idle_watts[0]) if machine.idle_watts else Switching()
    return replace(machine, switching=replace(usual, **figures)).with_power()
