"""Conservative backfilling: give each job in order its earliest reservation.

Reservations are made again at each decision, and only those that could keep some job from starting
now are made at all.
"""

from typing import Any

import numpy as np

from batwise.kernel import plan, queue
from batwise.kernel.compiling import inlined, inner
from batwise.kernel.heap import precedes
from batwise.kernel.native import NONE
from batwise.kernel.plan import Plan


@inner
def sort(slots: np.ndarray, size: int, turn: Any) -> None:
    """Put a listed queue in order. Insertion sort, since it changes little between decisions."""
    turn.front, turn.back, turn.horizon = 0, size - 1, turn.now
    for slot in range(size):
        place, entry = slot, slots[slot]
        turn.horizon += entry.estimate
        if entry.submit < turn.overdue_before:
            entry.priority = -np.inf
        while place > 0 and precedes(
            entry.priority, entry.job, slots[place - 1].priority, slots[place - 1].job
        ):
            place -= 1
        if place < slot:
            queue.relocate(slots, size, slot, place)


@inner
def next_start(future: Plan, slots: np.ndarray, turn: Any) -> int:
    """Reserve for jobs in order, up to one whose time is now. Returns its slot, or NONE."""
    previous, step = NONE, 0
    while turn.front <= turn.back:
        last = slots[turn.back]
        if last.passed == last.count or not plan.fits_now(future, last.procs, last.estimate):
            turn.back -= 1
            continue
        slot = _next_in_order(slots, turn)
        entry = slots[slot]
        # A job can start no sooner than the one before it in its group.
        step, turn.block = plan.earliest(
            future, entry.procs, entry.estimate, step if slot == previous else 0
        )
        # Leaving out a reservation moves those of each other group by its estimate at most, so
        # one beyond the sum of all estimates cannot matter now.
        if step == NONE or future.steps[step].time > turn.horizon:
            entry.passed = entry.count
        else:
            plan.reserve(future, step, turn.block, entry.procs, entry.estimate)
            if step == 0:
                return slot
            entry.passed += 1
        previous = slot
    return NONE


@inlined
def _next_in_order(slots: np.ndarray, turn: Any) -> int:
    """Groups are sorted by their first jobs, but a later job of one may rank behind another."""
    while slots[turn.front].passed == slots[turn.front].count:
        turn.front += 1
    best = turn.front
    for slot in range(turn.front + 1, len(slots)):
        entry, (priority, job) = slots[slot], _next_of(slots[best])
        if not precedes(entry.priority, entry.job, priority, job):
            break
        if entry.passed < entry.count and precedes(*_next_of(entry), priority, job):
            best = slot
    return best


@inlined
def _next_of(entry: Any) -> tuple[float, int]:
    return entry.priority + entry.passed * entry.step, entry.job + entry.passed
