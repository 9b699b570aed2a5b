"""When a job could start, if the running jobs end at their time limits.

Slurm releases them in batches over a span that doubles, and tests the job after each batch. So a
far start is late, and that leaves the holes that later jobs fill.
"""

from typing import Any, NamedTuple

import numpy as np

from batwise.kernel.compiling import inlined, inner
from batwise.kernel.native import NONE, layout, record
from batwise.kernel.slurm import bitsets, nodes, selection
from batwise.kernel.slurm.nodes import AMOUNT, Nodes
from batwise.kernel.slurm.selection import Selection

NOW = -np.inf
"""The time of what is free already."""

_FIRST_SPAN = 30.0
_RELEASE = layout(end="f8", bits="i8", word="i4", node="i4", before=AMOUNT, after=AMOUNT)
"""From `end` on, the nodes `bits` of one word, all like `node`, each have `after` free."""
_STATE = layout(size="i8", present="i8", changes="i8", applied="i8", batch="i8")


class Releases(NamedTuple):
    state: Any
    items: np.ndarray
    """By `end`. The first `applied` are in `fitting`."""
    free: np.ndarray
    fitting: np.ndarray
    """The nodes on which the job at hand could have some CPUs."""
    batches: np.ndarray


def new(count: int, grants: int) -> Releases:
    state, size = record(_STATE), count + grants + 1
    state["changes"] = NONE
    fitting = np.zeros(bitsets.words_for(count), np.int64)
    items, free = np.zeros(size, _RELEASE), np.zeros(count + 1, AMOUNT)
    return Releases(state, items, free, fitting, np.zeros(size + 1))


@inner
def begin(releases: Releases, state: Nodes, hardware: np.ndarray) -> None:
    """Get ready for the next job."""
    releases.state.applied = releases.state.batch = 0
    for word in range(len(releases.fitting)):
        releases.fitting[word] = 0
    if releases.state.changes == state.state.changes:
        return
    releases.state.changes, releases.state.size = state.state.changes, 0
    for node in range(len(hardware)):
        releases.free[node] = releases.free[len(hardware)]  # the last is always nothing
        if state.free[node].cpus:
            _append(releases, hardware, NOW, node, state.free[node])
        else:
            releases.free[node] = state.free[node]
    releases.state.present = releases.state.size
    for place in range(state.state.running):
        job = state.running[place]
        for index in range(job.first, job.stop):
            grant = state.grants[index]
            bits = grant.bits
            while bits:
                _append(releases, hardware, job.end, 64 * grant.word + bitsets.lowest(bits), grant)
                bits = bitsets.rest(bits)


@inlined
def _append(releases: Releases, hardware: np.ndarray, end: float, node: int, freed: Any) -> None:
    size, free = releases.state.size, releases.free[node]
    item, last = releases.items[size], releases.items[max(0, size - 1)]
    item.before = free
    nodes.add(free, freed)
    if (
        size
        and last.end == end
        and last.word == node >> 6
        and hardware[last.node].model == hardware[node].model
        and _equal(last.before, item.before)
        and _equal(last.after, free)
    ):
        last.bits |= 1 << (node & 63)
        return
    item.end, item.bits, item.word, item.node = end, 1 << (node & 63), node >> 6, node
    item.after = free
    releases.state.size += 1


@inlined
def _equal(first: Any, second: Any) -> bool:
    return first.cpus == second.cpus and first.memory == second.memory and first.gpus == second.gpus


@inner
def earliest(
    releases: Releases,
    chosen: Selection,
    hardware: np.ndarray,
    shape: Any,
    among: np.ndarray,
    latest: float,
    step: float,
) -> float:
    """The end of the first batch after which the job fits, with its nodes picked.

    It is infinity if there is none by `latest`.
    """
    last = _find_batches(releases, among, latest, step)
    # The search goes on from where the job's last trial left it, since that is near.
    batch, fitted, failed = min(releases.state.batch, last), last + 1, NONE
    while failed + 1 < fitted:
        _go_to(releases, chosen, hardware, shape, among, releases.batches[batch])
        releases.state.batch = batch
        if selection.suffice(chosen, hardware, shape):
            fitted, batch = batch, batch - 1
        else:
            failed, batch = batch, batch + 1
    if fitted > last:
        return np.inf
    _go_to(releases, chosen, hardware, shape, among, releases.batches[fitted])
    return releases.batches[fitted] if selection.choose(chosen, hardware, shape) else np.inf


@inlined
def _find_batches(releases: Releases, among: np.ndarray, latest: float, step: float) -> int:
    """Write down when each batch ends, up to `latest`, and return the last one's number."""
    items, size, at = releases.items, releases.state.size, releases.state.present
    count, span, anchor = 0, _FIRST_SPAN, 0.0
    releases.batches[0] = NOW
    while True:
        at = _next_on(items, size, among, at, latest)
        if at == size or items[at].end > latest:
            break
        if count == 0:
            anchor = (items[at].end // span + 1) * span
        # A batch runs on to the first job on these nodes that has no other behind it in the span.
        edge = nodes.ending_by(items, size, anchor + span) - 1
        if edge > at and items[edge].end > items[at].end:
            while items[edge - 1].end == items[edge].end:
                edge -= 1
            at = _next_on(items, size, among, edge, np.inf)
            while at == size or not items[at].bits & among[items[at].word]:
                at -= 1
        if items[at].end > latest:
            break
        count += 1
        releases.batches[count] = items[at].end
        while at < size and items[at].end == releases.batches[count]:
            at += 1
        span += step or span
        while at < size and items[at].end > anchor + span:
            span += step or span
    return count


@inlined
def _next_on(items: np.ndarray, size: int, among: np.ndarray, at: int, latest: float) -> int:
    while at < size and not items[at].bits & among[items[at].word] and items[at].end <= latest:
        at += 1
    return at


@inner
def _go_to(
    releases: Releases,
    chosen: Selection,
    hardware: np.ndarray,
    shape: Any,
    among: np.ndarray,
    time: float,
) -> None:
    """Make the candidates those of that time."""
    items, at = releases.items, releases.state.applied
    while at < releases.state.size and items[at].end <= time:
        item, at = items[at], at + 1
        _apply(releases, chosen, item, nodes.usable_cpus(shape, hardware[item.node], item.after))
    while at and items[at - 1].end > time:
        item, at = items[at - 1], at - 1
        _apply(releases, chosen, item, nodes.usable_cpus(shape, hardware[item.node], item.before))
    releases.state.applied = at
    bitsets.intersect(chosen.candidates, releases.fitting, among)


@inlined
def _apply(releases: Releases, chosen: Selection, item: Any, cpus: int) -> None:
    bits = item.bits
    if not cpus:
        releases.fitting[item.word] &= ~bits
        return
    releases.fitting[item.word] |= bits
    while bits:
        chosen.usable[64 * item.word + bitsets.lowest(bits)] = cpus
        bits = bitsets.rest(bits)
