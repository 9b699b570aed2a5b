"""Sets of hosts as the bits of an integer, which Python combines far faster than ranges."""

import operator
from collections.abc import Iterable, Iterator


def of_range(first: int, last: int) -> int:
    return (2 << last) - (1 << first)


def of_ids(hosts: Iterable[int], procs: int) -> int:
    mask = 0
    for host in map(operator.index, hosts):
        if not 0 <= host < procs:
            raise ValueError(f"there is no host {host}; they are 0 to {procs - 1}")
        if mask >> host & 1:
            raise ValueError(f"host {host} is named twice")
        mask |= 1 << host
    return mask


def ranges(mask: int) -> Iterator[tuple[int, int]]:
    """Runs of consecutive hosts, first and last, rising."""
    while mask:
        low = mask & -mask
        carried = mask + low
        yield low.bit_length() - 1, (carried & -carried).bit_length() - 2
        mask &= carried


def ids(mask: int) -> list[int]:
    return [host for first, last in ranges(mask) for host in range(first, last + 1)]


def lowest(mask: int, count: int) -> int:
    for first, last in ranges(mask):
        if count <= last - first + 1:
            return mask & ((1 << first + count) - 1)
        count -= last - first + 1
    return mask
