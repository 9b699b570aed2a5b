"""Choose cabinets for a job: as few as the free hosts allow, then the quietest uplinks.

This is a preference, not a constraint. A job that fits starts, so reservations that count
processors stay valid.
"""

from typing import NamedTuple

import numpy as np

from batwise.compiling import inlined, inner
from batwise.kernel.native import NONE, layout

_CABINET = layout(
    free="i4",
    crossing="i4",  # running jobs that use its uplink, since they have hosts elsewhere too
    share="i4",  # hosts of the job being placed or released
)


class Cabinets(NamedTuple):
    of_host: np.ndarray
    items: np.ndarray


def new(of_host: tuple[int, ...]) -> Cabinets:
    sizes = np.bincount(of_host)
    items = np.zeros(len(sizes), _CABINET)
    items["free"] = sizes
    return Cabinets(np.array(of_host, np.int32), items)


@inner
def choose(cabinets: Cabinets, procs: int) -> None:
    """Set each cabinet's share of a job."""
    items = cabinets.items
    left = 1
    while _capacity(items, left) < procs:
        left += 1
    alone = left == 1
    while procs > 0:
        left -= 1
        best = NONE
        for index in range(len(items)):
            cabinet = items[index]
            if cabinet.share or not cabinet.free:
                continue
            cabinet.share = 1  # leaves it out of the capacity of the others
            suffices = cabinet.free + _capacity(items, left) >= procs
            cabinet.share = 0
            if suffices and (
                best == NONE or _cost(items, index, alone) < _cost(items, best, alone)
            ):
                best = index
        items[best].share = min(items[best].free, procs)
        procs -= items[best].share


@inner
def settle(cabinets: Cabinets, sign: int) -> None:
    """Book the shares as taken (+1) or released (-1), and clear them."""
    used = 0
    for index in range(len(cabinets.items)):
        used += cabinets.items[index].share > 0
    for index in range(len(cabinets.items)):
        cabinet = cabinets.items[index]
        cabinet.free -= sign * cabinet.share
        cabinet.crossing += sign * (used > 1 and cabinet.share > 0)
        cabinet.share = 0


@inlined
def _cost(items: np.ndarray, index: int, alone: bool) -> int:
    # A job within one cabinet uses no uplink. The tightest fit keeps large holes for large jobs.
    return (0 if alone else items[index].crossing << 32) + items[index].free


@inner
def _capacity(items: np.ndarray, count: int) -> int:
    """The free hosts of the `count` emptiest cabinets that have no share yet."""
    total, ceiling = 0, 1 << 62
    while count > 0 and ceiling > 0:
        level, ties = 0, 0
        for index in range(len(items)):
            free = 0 if items[index].share else items[index].free
            if level < free < ceiling:
                level, ties = free, 0
            ties += free == level
        total += level * min(ties, count)
        count -= ties
        ceiling = level
    return total
