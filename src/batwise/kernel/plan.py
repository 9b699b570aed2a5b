"""The machine's future as reservations are made: free processors over time, and held blocks."""

from typing import Any, NamedTuple

import numpy as np

from batwise.kernel import running as running_jobs
from batwise.kernel import spans
from batwise.kernel.compiling import inlined, inner
from batwise.kernel.native import NONE, layout, move, record
from batwise.kernel.placement import CONTIGUOUS, Hosts
from batwise.kernel.running import Running
from batwise.kernel.spans import Spans

_STEP = layout(time="f8", free="i8")
_BOX = layout(start="f8", end="f8", first="i4", stop="i4")
_STATE = layout(steps="i8", boxes="i8", procs="i8", contiguous="?")


class Plan(NamedTuple):
    state: Any
    steps: np.ndarray
    """Each holds until the next; one at infinity closes the list."""
    boxes: np.ndarray
    """Under contiguous placement, the blocks that are held or promised, by first host."""
    scratch: Spans


def new(capacity: int, procs: int) -> Plan:
    steps, boxes = np.zeros(capacity + 2, _STEP), np.zeros(capacity, _BOX)
    return Plan(record(_STATE), steps, boxes, spans.new(procs))


@inner
def begin(plan: Plan, running: Running, hosts: Hosts, now: float) -> None:
    """Start a plan that holds only the running jobs."""
    steps, state = plan.steps, plan.state
    state.boxes, state.procs = 0, hosts.state.procs
    state.contiguous = hosts.state.rule == CONTIGUOUS
    last = 0
    steps[0].time, steps[0].free = now, hosts.state.free
    for rank in range(running.state.size):
        item = running_jobs.soonest(running, rank)
        free = steps[last].free + item.procs
        last += item.end > steps[last].time
        steps[last].time, steps[last].free = item.end, free
        if state.contiguous:
            _add_box(
                plan, now, item.end, hosts.grants[hosts.first_grant[item.job]].first, item.procs
            )
    steps[last + 1].time = np.inf
    state.steps = last + 2


@inlined
def fits_now(plan: Plan, procs: int, duration: float) -> bool:
    return _shortage(plan, 0, procs, duration) == NONE and _block(plan, 0, procs, duration) != NONE


@inlined
def earliest(plan: Plan, procs: int, duration: float) -> tuple[int, int]:
    """The first step from which a job can run to its end, and its block if it needs one."""
    step = 0
    while True:
        shortage = _shortage(plan, step, procs, duration)
        if shortage == NONE:
            block = _block(plan, step, procs, duration)
            if block != NONE:
                return step, block
        step = max(step, shortage) + 1


@inlined
def reserve(plan: Plan, step: int, block: int, procs: int, duration: float) -> None:
    steps, end = plan.steps, plan.steps[step].time + duration
    if plan.state.contiguous:
        _add_box(plan, steps[step].time, end, block, procs)
    while steps[step].time < end:
        steps[step].free -= procs
        step += 1
    if steps[step].time > end:
        move(steps, step, step + 1, plan.state.steps - step)
        plan.state.steps += 1
        steps[step].time, steps[step].free = end, steps[step - 1].free + procs


@inner
def shadow_block(scratch: Spans, running: Running, hosts: Hosts, procs: int) -> tuple[float, int]:
    """When a block of `procs` hosts will first be free, and where the lowest one then begins."""
    scratch.state.size = hosts.free.state.size
    for position in range(scratch.state.size):
        scratch.items[position] = hosts.free.items[position]
    time, found = -np.inf, False
    for rank in range(running.state.size):
        item = running_jobs.soonest(running, rank)
        if found and item.end > time:
            break
        grant = hosts.grants[hosts.first_grant[item.job]]
        span = spans.add(scratch, grant.first, grant.stop)
        time, found = item.end, found or span.stop - span.first >= procs
    return time, spans.first_block(scratch, procs, 0, 0)


@inlined
def _shortage(plan: Plan, step: int, procs: int, duration: float) -> int:
    """The first step with too few processors for a job that starts at `step`."""
    end = plan.steps[step].time + duration
    while plan.steps[step].time < end:
        if plan.steps[step].free < procs:
            return step
        step += 1
    return NONE


@inlined
def _block(plan: Plan, step: int, procs: int, duration: float) -> int:
    """The lowest block that nothing holds meanwhile; 0 where any hosts will do."""
    start, first = plan.steps[step].time, 0
    for position in range(plan.state.boxes):
        box = plan.boxes[position]
        if box.first - first >= procs:
            break
        if box.start < start + duration and start < box.end:
            first = max(first, box.stop)
    return first if first + procs <= plan.state.procs else NONE


@inlined
def _add_box(plan: Plan, start: float, end: float, first: int, procs: int) -> None:
    position = plan.state.boxes
    while position > 0 and plan.boxes[position - 1].first > first:
        position -= 1
    move(plan.boxes, position, position + 1, plan.state.boxes - position)
    plan.state.boxes += 1
    box = plan.boxes[position]
    box.start, box.end, box.first, box.stop = start, end, first, first + procs
