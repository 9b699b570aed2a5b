"""The waiting jobs, in queue order and in backfill order.

Where priorities are fixed, the queue is *indexed*: a job's slot is its number, and no operation
reads the whole queue. Where they change at each decision, or each job gets a reservation, the
queue must be read anyway; then it is *listed*, in the first `size` slots.
"""

from typing import Any, NamedTuple

import numpy as np

from batwise.kernel import heap, size_index
from batwise.kernel.compiling import inlined
from batwise.kernel.heap import Heap, precedes
from batwise.kernel.native import NONE, layout, move, record
from batwise.kernel.size_index import SizeIndex

_ENTRY = layout(
    priority="f8",
    backfill_priority="f8",
    estimate="f8",
    backfill_estimate="f8",  # what must end by the shadow time; a learned order may set its own
    submit="f8",
    procs="i4",  # 0 in a vacated slot
    job="i4",
)
_STATE = layout(size="i8", oldest="i8", listed="?", backfilled="?")


class Queue(NamedTuple):
    state: Any
    slots: np.ndarray
    by_priority: Heap
    """Backfilled jobs stay in it until they surface."""
    by_size: SizeIndex


def new(capacity: int, procs: int, listed: bool, backfilled: bool) -> Queue:
    state = record(_STATE)
    state["listed"], state["backfilled"] = listed, backfilled
    slots = np.zeros(capacity + 1, _ENTRY)  # one more, for sorting
    return Queue(state, slots, heap.new(capacity), size_index.new(capacity, procs))


@inlined
def next_entry(queue: Queue, job: int) -> Any:
    """The entry to fill in before calling `add`."""
    return queue.slots[queue.state.size if queue.state.listed else job]


@inlined
def add(queue: Queue, entry: Any) -> None:
    queue.state.size += 1
    if not queue.state.listed:
        heap.push(queue.by_priority, entry.priority, entry.job)
        if queue.state.backfilled:
            size_index.add(
                queue.by_size,
                entry.job,
                entry.procs,
                entry.backfill_priority,
                entry.backfill_estimate,
            )


@inlined
def remove(queue: Queue, slot: int) -> None:
    queue.state.size -= 1
    if queue.state.listed:
        move(queue.slots, slot + 1, slot, queue.state.size - slot)
        return
    if queue.state.backfilled:
        size_index.remove(queue.by_size, slot, queue.slots[slot].procs)
    queue.slots[slot].procs = 0
    if queue.state.size == 0:
        queue.by_priority.state.size = 0


@inlined
def head(queue: Queue, overdue_before: float) -> int:
    """The slot of the job that goes first. Jobs submitted before the given time are overdue."""
    slots = queue.slots
    if queue.state.listed:
        if slots[0].submit < overdue_before:
            return 0
        best, priority = 0, slots[0].priority
        for slot in range(1, queue.state.size):
            if slots[slot].priority < priority:
                best, priority = slot, slots[slot].priority
        return best
    if overdue_before > -np.inf:
        while slots[queue.state.oldest].procs == 0:
            queue.state.oldest += 1
        if slots[queue.state.oldest].submit < overdue_before:
            return queue.state.oldest
    while slots[queue.by_priority.items[0].job].procs == 0:
        heap.pop(queue.by_priority)
    return queue.by_priority.items[0].job


@inlined
def first_fitting(queue: Queue, room: int, spare: int, window: float) -> int:
    """The first slot whose job fits in `room` and either fits in `spare` or ends in `window`."""
    if not queue.state.listed:
        return size_index.first_fitting(queue.by_size, room, spare, window)
    best, priority = NONE, np.inf
    for slot in range(queue.state.size):
        entry = queue.slots[slot]
        fits = (entry.procs <= room) & (
            (entry.procs <= spare) | (entry.backfill_estimate <= window)
        )
        if fits and (best == NONE or entry.backfill_priority < priority):
            best, priority = slot, entry.backfill_priority
    return best


@inlined
def may_fit(queue: Queue, room: int) -> bool:
    """False only if no waiting job fits in `room`."""
    if queue.state.size == 0 or room == 0:
        return False
    if queue.state.listed:
        slot = 0
        while slot < queue.state.size and queue.slots[slot].procs > room:
            slot += 1
        return slot < queue.state.size
    return not queue.by_size.state.sizes or queue.by_size.sizes[0] <= room


@inlined
def sort(queue: Queue, overdue_before: float) -> None:
    """Put a listed queue in order, for conservative backfilling, which uses no other search.

    Insertion sort, because the order changes little from one decision to the next.
    """
    slots, held = queue.slots, queue.slots[queue.state.size]
    for slot in range(queue.state.size):
        if slots[slot].submit < overdue_before:
            slots[slot].priority = -np.inf
        place, entry = slot, slots[slot]
        while place > 0 and precedes(
            entry.priority, entry.job, slots[place - 1].priority, slots[place - 1].job
        ):
            place -= 1
        if place < slot:
            slots[queue.state.size] = entry
            move(slots, place, place + 1, slot - place)
            slots[place] = held


@inlined
def clear(queue: Queue) -> None:
    queue.state.size = queue.state.oldest = queue.by_priority.state.size = 0
    size_index.clear(queue.by_size)
