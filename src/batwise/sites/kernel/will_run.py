"""When a job could start on some nodes, and on which, as select/cons_tres's will-run test finds.

Slurm releases the running jobs in batches over a span that doubles, and tests a job after each. So
a far start is late, and that leaves the holes that later jobs fill.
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
    size, stop = len(running), nodes.ending_by(running, len(running), latest)
    at = _next_on(kernel, shape, running, nodes.ending_by(running, stop, first), stop)
    if at == stop:
        return np.inf
    span = _FIRST_SPAN
    anchor = (np.floor((running[at].end + settings.epoch) / span) + 1) * span - settings.epoch
    # A batch's span follows from the job before it alone, so those that are too early are skipped.
    before, early = NONE, soonest - nodes.TIE / 2
    if running[at].end <= early:
        before = _last_on(
            kernel, shape, running, at + nodes.ending_by(running[at:], stop - at, early)
        )
    while True:
        if before != NONE:
            at, after = _next_on(kernel, shape, running, before + 1, stop), before + 1
            if at == stop:
                return np.inf
            while after < at and _is_unseen(kernel, running[after], grants):
                after += 1
            while anchor + span < running[after].end:
                span += settings.window_step or span
        # A batch runs on to the first job on these nodes that has no other behind it in the span.
        edge = at + nodes.ending_by(running[at:], size - at, anchor + span) - 1
        while edge > at and _is_unseen(kernel, running[edge], grants):
            edge -= 1
        at = _next_on(kernel, shape, running, min(max(at, edge), stop), stop)
        if at == stop:
            if not cuts and _next_on(kernel, shape, running, stop, size) < size:
                return np.inf
            at = _last_on(kernel, shape, running, stop)
        if _fits(kernel, shape, row, among, running[at].end):
            return running[at].end
        before = at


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
