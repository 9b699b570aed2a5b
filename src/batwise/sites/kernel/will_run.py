"""When a job could start on some nodes, and on which, as select/cons_tres's will-run test finds.

Slurm releases the running jobs in batches over a span that doubles, and tests a job after each. So
a far start is late, and that leaves the holes that later jobs fill. The jobs that are in its way,
on `sets.among`, are called its `own` here.
"""

from typing import Any

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE
from batwise.sites.kernel import bitsets, nodes, selection
from batwise.sites.kernel.forecast import NOW, count_ready, yields
from batwise.sites.kernel.state import Kernel
from batwise.sites.kernel.tables import CPUS, MEMORY, int64

_FIRST_SPAN = 30.0
_FEW_NODES = 12
"""On no more, it is quicker to list their jobs than to look through all that run."""


@inner
def earliest(
    kernel: Kernel, shape: Any, row: int, first: float, latest: float, cuts: bool, grants: int
) -> float:
    """The first time from `first` on at which a job is found to fit on `sets.among`. Those that it
    gets are picked. Jobs that started after so many `grants` were made are not seen.

    It is infinity if there is none by `latest`. With `cuts`, a batch stops there.
    """
    among, settings = kernel.sets.among, kernel.tables.settings
    soonest = _soonest(kernel, shape, row, latest)
    if soonest > latest:
        return np.inf
    if soonest <= first and _fits(kernel, shape, row, among, first):
        return first
    running = kernel.nodes.by_end[kernel.nodes.state.first :][: kernel.nodes.state.running]
    own = running
    if bitsets.size(among) <= _FEW_NODES:
        own = kernel.forecast.own[: _list_own(kernel, first)]
    stop = nodes.ending_by(own, len(own), latest)
    at = _next_on(kernel, shape, own, nodes.ending_by(own, stop, first), stop)
    if at == stop:
        return np.inf
    span = _FIRST_SPAN
    anchor = (np.floor((own[at].end + settings.epoch) / span) + 1) * span - settings.epoch
    # A batch's span follows from the job before it alone, so those that are too early are skipped.
    before, early = NONE, soonest - nodes.TIE / 2
    if own[at].end <= early:
        before = _last_on(kernel, shape, own, at + nodes.ending_by(own[at:], stop - at, early))
    while True:
        if before != NONE:
            at = _next_on(kernel, shape, own, before + 1, stop)
        if at == stop:
            return np.inf
        if at < stop - 1 or not cuts:
            reach = NOW if before == NONE else _next_end(kernel, own, before, grants)
            while anchor + span < reach:
                span += settings.window_step or span
            at = _next_on(kernel, shape, own, _edge(kernel, own, at, anchor + span, grants), stop)
        if at >= stop:
            if not cuts and _next_on(kernel, shape, own, stop, len(own)) < len(own):
                return np.inf
            at = _last_on(kernel, shape, own, stop)
        if _fits(kernel, shape, row, among, own[at].end):
            return own[at].end
        before = at


@inlined
def _next_end(kernel: Kernel, own: np.ndarray, at: int, grants: int) -> float:
    """Of any job on any node, after that one's. There is one."""
    running, size = kernel.nodes.by_end[kernel.nodes.state.first :], kernel.nodes.state.running
    after = at + 1 if len(own) == size else nodes.ending_by(running, size, own[at].end)
    while after < size - 1 and _is_unseen(kernel, running[after], grants):
        after += 1
    return running[min(after, size - 1)].end


@inlined
def _edge(kernel: Kernel, own: np.ndarray, at: int, until: float, grants: int) -> int:
    """A batch runs on to the first job, from `at` on, behind which no other ends by `until`."""
    running, size = kernel.nodes.by_end[kernel.nodes.state.first :], kernel.nodes.state.running
    edge = nodes.ending_by(running, size, until) - 1
    while running[edge].end > own[at].end and _is_unseen(kernel, running[edge], grants):
        edge -= 1
    if len(own) == size:
        return max(at, edge)
    while at < len(own) and own[at].end < running[edge].end:
        at += 1
    return at


@inlined
def _soonest(kernel: Kernel, shape: Any, row: int, latest: float) -> float:
    """A time before which a job has too few nodes. Infinity if it has too few at `latest`."""
    among, ready, soonest = kernel.sets.among, kernel.forecast.ready, np.inf
    if shape.fewest_nodes > 1:
        few = bitsets.size(among) < shape.fewest_nodes
        return (
            np.inf if few or count_ready(kernel, row, among, latest) < shape.fewest_nodes else NOW
        )
    for word in range(len(among)):
        if among[word]:
            soonest = min(soonest, bitsets.earliest(ready, row, word, among[word]))
    return soonest


@inlined
def _list_own(kernel: Kernel, first: float) -> int:
    """Put in `own` the jobs on `sets.among` that end after some time. Returns how many."""
    state, own, among, size = kernel.nodes, kernel.forecast.own, kernel.sets.among, 0
    for word in range(len(among)):
        bits = among[word]
        while bits:
            node, bits = 64 * word + bitsets.lowest(bits), bitsets.rest(bits)
            begin = kernel.tables.nodes[node].first_holding
            for index in range(begin + state.jobs[node] - 1, begin - 1, -1):
                holding = state.holdings[index]
                if holding.end <= first:
                    break
                place = nodes.ending_by(own, size, holding.end)
                if place == 0 or own[place - 1].job != holding.job:
                    for later in range(size, place, -1):
                        own[later] = own[later - 1]
                    entry, size = own[place], size + 1
                    entry.end, entry.job, entry.node = holding.end, holding.job, node
    return size


@inlined
def _is_unseen(kernel: Kernel, entry: Any, grants: int) -> bool:
    return grants < kernel.nodes.state.grants and kernel.jobs[entry.job].first_grant >= grants


@inner
def _fits(kernel: Kernel, shape: Any, row: int, among: np.ndarray, time: float) -> bool:
    if count_ready(kernel, row, among, time) < shape.fewest_nodes:
        return False
    state, chosen = kernel.nodes, kernel.selection
    for word in range(len(among) * (not shape.even_cpus)):
        bits = chosen.candidates[word]
        while bits:
            node, bits = 64 * word + bitsets.lowest(bits), bitsets.rest(bits)
            hardware = kernel.tables.nodes[node]
            cpus = int64(state.free[CPUS, node]) + shape.rows * hardware.cpus
            memory = int64(state.free[MEMORY, node])
            for place in range(hardware.first_holding, hardware.first_holding + state.jobs[node]):
                holding = state.holdings[place]
                if holding.end <= time or yields(kernel, shape, holding.preemptee):
                    cpus, memory = cpus + holding.cpus, memory + holding.memory
                elif shape.preemptor == NONE:
                    break
            cpus = nodes.usable_cpus(shape, hardware, min(cpus, chosen.caps[node]), memory)
            chosen.usable[node] = cpus
            chosen.candidates[word] ^= (cpus == 0) << (node & 63)
    return selection.choose(chosen, kernel.tables, shape)


@inlined
def _next_on(kernel: Kernel, shape: Any, running: np.ndarray, at: int, stop: int) -> int:
    """The first running job from that place on that is in the way on one of `sets.among`."""
    while at < stop and not _is_on(kernel, shape, running[at]):
        at += 1
    return at


@inlined
def _last_on(kernel: Kernel, shape: Any, running: np.ndarray, stop: int) -> int:
    """Likewise the last before that place. There is one."""
    at = stop - 1
    while not _is_on(kernel, shape, running[at]):
        at -= 1
    return at


@inlined
def _is_on(kernel: Kernel, shape: Any, entry: Any) -> bool:
    among = kernel.sets.among
    if shape.preemptor != NONE and yields(kernel, shape, kernel.jobs[entry.job].preemptee):
        return False
    if entry.node != NONE:
        return bitsets.has(among, entry.node)
    job, grants = kernel.jobs[entry.job], kernel.nodes.grants
    for index in range(job.first_grant, job.first_grant + job.grants):
        if grants[index].bits & among[grants[index].word]:
            return True
    return False
