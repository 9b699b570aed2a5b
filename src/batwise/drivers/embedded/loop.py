"""The compiled event loop. It alone knows the true runtimes."""

from typing import Any, NamedTuple

import numpy as np

from batwise.kernel import decisions, heap, placement
from batwise.kernel.compiling import compiled, inlined
from batwise.kernel.native import NONE, layout, record
from batwise.kernel.state import Kernel

ARRIVAL = layout(
    submit="f8", runtime="f8", walltime="f8", estimate="f8", procs="i4", user="i4", kind="i4"
)
"""A job of the log. Its runtime is already cut to its walltime."""

DONE, NEEDS_ESTIMATE, PAUSED = range(3)


class World(NamedTuple):
    state: Any
    arrivals: np.ndarray
    ends: heap.Heap


def new_world(arrivals: np.ndarray) -> World:
    state = record(layout(jobs="i8", estimated="i8", awaited="i8"))
    state["jobs"] = state["estimated"] = len(arrivals)
    state["awaited"] = NONE  # a job whose start ends the run
    return World(state, arrivals, heap.new(len(arrivals)))


@compiled
def advance(kernel: Kernel, world: World, instants: int) -> int:
    """Play up to so many instants, and say why it stopped. It can always be called again."""
    arrivals, ends, ledger = world.arrivals, world.ends, kernel.ledger
    for _ in range(instants):
        if not placement.can_record(kernel.hosts):
            break
        now = min(_next_submit(world, ledger.state.jobs), _next_end(world))
        if now == np.inf:
            return DONE
        while _next_end(world) == now:
            decisions.finish(kernel, heap.pop(ends), now)
        while _next_submit(world, ledger.state.jobs) == now:
            if ledger.state.jobs == world.state.estimated:
                return NEEDS_ESTIMATE
            job = arrivals[ledger.state.jobs]
            decisions.submit(kernel, now, job.procs, job.walltime, job.estimate, job.user, job.kind)
        seen = ledger.state.events
        decisions.decide(kernel, now)
        for event in range(seen, ledger.state.events):
            number = ledger.journal[event]
            if number == world.state.awaited:
                return DONE
            # To the microsecond, as Batsim tells time, so that 0.1 + 0.2 meets a submit at 0.3.
            end = np.rint((now + arrivals[number].runtime) * 1e6) / 1e6
            heap.push(ends, max(now, end), number)
    return PAUSED


@inlined
def _next_submit(world: World, number: int) -> float:
    return world.arrivals[number].submit if number < world.state.jobs else np.inf


@inlined
def _next_end(world: World) -> float:
    return world.ends.items[0].key if world.ends.state.size else np.inf
