"""Which hosts are free, and which ones a starting job gets."""

from typing import Any, NamedTuple

import numpy as np

from batwise.kernel import cabinets, spans
from batwise.kernel.cabinets import Cabinets
from batwise.kernel.compiling import inlined, inner
from batwise.kernel.native import layout, record
from batwise.kernel.spans import Spans
from batwise.platforms.machine import Machine

ANY, CONTIGUOUS, CABINET, UNPLACED = range(4)
PLACEMENTS = {"any": ANY, "contiguous": CONTIGUOUS, "cabinet": CABINET}
"""UNPLACED only counts processors. It gives `any`'s start times, for runs that need no more."""

_GRANT = layout(job="i4", first="i4", stop="i4")
_STATE = layout(rule="i8", procs="i8", free="i8", grants="i8", limit="i8")


class Hosts(NamedTuple):
    state: Any
    free: Spans
    grants: np.ndarray
    """Every span ever given to a job. One job's spans are adjacent and rising."""
    first_grant: np.ndarray
    """By job number."""


def new(capacity: int, grants: int, machine: Machine, rule: int) -> Hosts:
    state, free = record(_STATE), spans.new(machine.procs)
    state["rule"] = ANY if rule == CABINET and not machine.cabinets else rule
    state["procs"] = state["free"] = state["limit"] = machine.procs
    free.state["size"], free.items[0] = 1, (0, machine.procs)
    return Hosts(state, free, np.zeros(grants, _GRANT), np.zeros(capacity, np.int64))


@inlined
def can_record(hosts: Hosts) -> bool:
    """Whether `grants` has space for the most that one decision can add."""
    return hosts.state.grants + hosts.state.procs <= len(hosts.grants)


@inlined
def room(hosts: Hosts) -> int:
    """The largest job that could start now."""
    if hosts.state.rule == CONTIGUOUS:
        return spans.longest(hosts.free, 0, 0)
    return min(hosts.state.free, hosts.state.limit)


@inlined
def allocate(hosts: Hosts, racks: Cabinets, job: int, procs: int, block: int) -> None:
    """`block` is a contiguous job's first host; other rules choose here."""
    hosts.state.free -= procs
    hosts.first_grant[job] = hosts.state.grants
    if hosts.state.rule == ANY:
        while procs > 0:
            first, stop = spans.take_lowest(hosts.free, procs)
            _grant(hosts, job, first, stop)
            procs -= stop - first
    elif hosts.state.rule == CONTIGUOUS:
        spans.take(hosts.free, block, block + procs)
        _grant(hosts, job, block, block + procs)
    elif hosts.state.rule == CABINET:
        _allocate_in_cabinets(hosts, racks, job, procs)


@inlined
def release(hosts: Hosts, racks: Cabinets, job: int, procs: int) -> None:
    hosts.state.free += procs
    if hosts.state.rule == UNPLACED:
        return
    position = hosts.first_grant[job]
    while procs > 0:
        grant = hosts.grants[position]
        spans.add(hosts.free, grant.first, grant.stop)
        procs -= grant.stop - grant.first
        position += 1
    if hosts.state.rule == CABINET:
        _settle(hosts, hosts.grants[hosts.first_grant[job] : position], racks, -1)


@inlined
def _grant(hosts: Hosts, job: int, first: int, stop: int) -> None:
    grant = hosts.grants[hosts.state.grants]
    grant.job, grant.first, grant.stop = job, first, stop
    hosts.state.grants += 1


@inner
def _allocate_in_cabinets(hosts: Hosts, racks: Cabinets, job: int, procs: int) -> None:
    cabinets.choose(racks, procs)
    previous = -2
    for rank in range(hosts.free.state.size):
        span = spans.lowest(hosts.free, rank)
        for host in range(span.first, span.stop):
            cabinet = racks.items[racks.of_host[host]]
            if cabinet.share:
                cabinet.share -= 1
                if host > previous + 1:
                    _grant(hosts, job, host, host)
                hosts.grants[hosts.state.grants - 1].stop = host + 1
                previous = host
    granted = hosts.grants[hosts.first_grant[job] : hosts.state.grants]
    for position in range(len(granted)):
        spans.take(hosts.free, granted[position].first, granted[position].stop)
    _settle(hosts, granted, racks, 1)


@inner
def _settle(hosts: Hosts, granted: np.ndarray, racks: Cabinets, sign: int) -> None:
    for position in range(len(granted)):
        for host in range(granted[position].first, granted[position].stop):
            racks.items[racks.of_host[host]].share += 1
    cabinets.settle(racks, sign)
    hosts.state.limit = cabinets.room(racks)
