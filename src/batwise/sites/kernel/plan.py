"""One backfill pass's plan: which whole nodes are planned, in each slot of time.

Partitions that share no node, directly or through others, have a plan each. `part` says which.
"""

from typing import Any, NamedTuple

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import layout, move, record
from batwise.sites.kernel import bitsets, nodes

_SLOT = layout(end="f8", opens="i8", closes="i8", row="i8")
"""It begins where the one before ends. There, some reservation `opens` or `closes` in certain words
of the nodes. Each word is the bit of its number modulo 64."""
_PART = layout(size="i8", begin="f8")
_TEST = layout(
    component="i4",  # NONE if a limit stops the job
    place="i4",  # in the queue
    job="i4",
    tasks="i4",  # of its array, that may have reservations
    grants="i8",  # so many had been made, which tells the jobs that have started since
    fits="?",  # it may start now
    room=("f8", 4),  # what each cap on tests, such as bf_max_job_user, had left
)
_MOST_CHANCES = 64


class Plan(NamedTuple):
    state: Any
    """Its `soonest` is the first begin of the reservations since that was last reset."""
    parts: np.ndarray
    slots: np.ndarray
    planned: np.ndarray
    """A set of nodes for each slot's `row`."""
    ever: np.ndarray
    """The nodes that are planned at some time."""
    begins: np.ndarray
    """One row, of when each node is first planned."""
    ends: np.ndarray
    """When each last ceases to be."""
    tests: np.ndarray
    """Those that the pass has counted, whether it has made them or not."""
    picked: np.ndarray
    """This and `chances` are scratch."""
    chances: np.ndarray


def new(count: int, parts: int, slots: int, tests: int) -> Plan:
    words = bitsets.words_for(count)
    return Plan(
        record(layout(soonest="f8")),
        np.zeros(parts, _PART),
        np.zeros((parts, slots), _SLOT),
        np.zeros((parts * slots, words), np.int64),
        np.zeros(words, np.int64),
        np.full((1, 64 * words), np.inf),
        np.full(64 * words, -np.inf),
        np.zeros(tests + 1, _TEST),
        np.zeros(words, np.int64),
        np.zeros(_MOST_CHANCES),
    )


@inlined
def on_grid(settings: Any, time: float) -> float:
    steps = np.floor((time + settings.epoch) / settings.resolution)
    return steps * settings.resolution - settings.epoch


@inlined
def span(settings: Any, start: float, walltime: float) -> tuple[float, float]:
    """The begin and the end of a job's reservation."""
    begin = on_grid(settings, start)
    end = start + walltime + settings.since_24_11 * (settings.resolution - 1)
    return begin, max(on_grid(settings, end), begin + settings.resolution)


@inlined
def clear(plan: Plan, begin: float, end: float) -> None:
    for number in range(len(plan.parts)):
        part, slot = plan.parts[number], plan.slots[number, 0]
        part.size, part.begin = 1, begin
        slot.end, slot.row = end, number * plan.slots.shape[1]
        bitsets.clear(plan.planned[slot.row])
    begins = plan.begins[0]
    for word in range(len(plan.ever)):
        if plan.ever[word]:
            plan.ever[word] = 0
            for node in range(64 * word, 64 * word + 64):
                begins[node], plan.ends[node] = np.inf, -np.inf


@inner
def keep_free(plan: Plan, part: Any, among: np.ndarray, start: float, end: float) -> None:
    """Take out of a set the nodes that are planned at some time from `start` to `end`."""
    slots, size = plan.slots[part], plan.parts[part].size
    first = nodes.ending_by(slots, size, start)
    for slot in range(first, size):
        if slot > first and slots[slot - 1].end > end:
            return
        if slot == first or slots[slot].opens:
            bitsets.remove(among, plan.planned[slots[slot].row])


@inlined
def stays_free(plan: Plan, part: Any, slot: int, node: int, until: float) -> bool:
    """Whether a node is unplanned after that slot, up to and at some time."""
    slots, word = plan.slots[part], 1 << (node >> 6 & 63)
    if plan.ends[node] > slots[slot - 1].end:
        for later in range(slot + 1, plan.parts[part].size):
            if slots[later - 1].end > until:
                break
            if slots[later].opens & word and bitsets.has(plan.planned[slots[later].row], node):
                return False
    return True


@inner
def next_freed(plan: Plan, part: Any, among: np.ndarray, start: float) -> float:
    """When one of these nodes next ceases to be planned."""
    slots, size = plan.slots[part], plan.parts[part].size
    for slot in range(nodes.ending_by(slots, size, start) + 1, size):
        if _frees(plan, part, slot, among):
            return slots[slot - 1].end
    return np.inf


@inlined
def last_freed(plan: Plan, part: Any, among: np.ndarray, time: float) -> float:
    """When one of these nodes last ceased to be planned, by some time."""
    slots, size = plan.slots[part], plan.parts[part].size
    for slot in range(min(nodes.ending_by(slots, size, time), size - 1), 0, -1):
        if _frees(plan, part, slot, among):
            return slots[slot - 1].end
    return -np.inf


@inlined
def _frees(plan: Plan, part: Any, slot: int, among: np.ndarray) -> bool:
    words = plan.slots[part, slot].closes
    while words:
        word, words = bitsets.lowest(words), bitsets.rest(words)
        while word < len(among):
            if freed(plan, part, slot, word) & among[word]:
                return True
            word += 64
    return False


@inlined
def freed(plan: Plan, part: Any, slot: int, word: int) -> int:
    """The nodes of a word that cease to be planned where a slot begins."""
    slots = plan.slots[part]
    return plan.planned[slots[slot - 1].row, word] & ~plan.planned[slots[slot].row, word]


@inlined
def _gather(plan: Plan, picks: np.ndarray) -> tuple[int, int]:
    """Make a set of the picks, and return the range of its words."""
    low, high = len(plan.picked), 0
    bitsets.clear(plan.picked)
    for index in range(len(picks)):
        first, stop = picks[index].first, picks[index].stop
        for word in range(first >> 6, (stop + 63) >> 6):
            plan.picked[word] |= bitsets.span(word, first, stop)
            low, high = min(low, word), max(high, word + 1)
    return low, high


@inner
def clashes(plan: Plan, part: Any, picks: np.ndarray, start: float, end: float) -> bool:
    slots, size = plan.slots[part], plan.parts[part].size
    low, high = _gather(plan, picks)
    first = nodes.ending_by(slots, size, start)
    for slot in range(first, size):
        if slot > first and slots[slot - 1].end >= end:
            break
        if slot == first or slots[slot].opens:
            for word in range(low, high):
                if plan.planned[slots[slot].row, word] & plan.picked[word]:
                    return True
    return False


@inner
def reserve(plan: Plan, part: Any, picks: np.ndarray, start: float, end: float) -> None:
    slots = plan.slots[part]
    low, high = _gather(plan, picks)
    first = _split(plan, part, start)
    stop = _split(plan, part, end)
    if first == plan.parts[part].size:  # past the plan
        return
    begins, ends = plan.begins[0], plan.ends
    plan.state.soonest = min(plan.state.soonest, start)
    for index in range(len(picks)):
        for node in range(picks[index].first, picks[index].stop):
            begins[node] = start if start < begins[node] else begins[node]
            ends[node] = end if end > ends[node] else ends[node]
    for word in range(low, high):
        bits = plan.picked[word]
        if bits:
            plan.ever[word] |= bits
            slots[first].opens |= 1 << (word & 63)
            slots[stop].closes |= 1 << (word & 63)
            for slot in range(first, stop):
                plan.planned[slots[slot].row, word] |= bits


@inner
def _split(plan: Plan, part: Any, time: float) -> int:
    """The slot that begins at this time, which is made if need be. Past the plan, its size."""
    slots, size = plan.slots[part], plan.parts[part].size
    slot = nodes.ending_by(slots, size, time)
    if slot == size or time <= (slots[slot - 1].end if slot else plan.parts[part].begin):
        return slot
    move(slots, slot, slot + 1, size - slot)
    later, row = slots[slot + 1], part * len(slots) + size
    slots[slot].end, later.row, later.opens, later.closes = time, row, 0, 0
    bitsets.copy(plan.planned[row], plan.planned[slots[slot].row])
    plan.parts[part].size += 1
    return slot + 1
