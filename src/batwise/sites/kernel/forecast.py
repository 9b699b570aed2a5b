"""When a job could start on some nodes, and on which, if running jobs end at their time limits.

Those that it can preempt count as gone already. For each need of the waiting jobs, the time from
which each node has room for it is kept. Only the nodes that have changed are looked at again, so a
pass reads few of the running jobs. A need's memory is rounded down, so that time may be too early.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE, layout, record
from batwise.sites.kernel import bitsets, gres, nodes, selection
from batwise.sites.kernel.tables import CPUS, GPUS, MEMORY, Tables, int64

if TYPE_CHECKING:
    from batwise.sites.kernel.state import Kernel

NOW = -np.inf
"""The time of what is free already."""

_FIRST_SPAN = 30.0
_FEW_NODES = 12
_CELLS = 1 << 18
_ROW = layout(need="i8", changes="i8", used="i8")
_RANGE = layout(first="f8", last="f8")


class Forecast(NamedTuple):
    state: Any
    ready: np.ndarray
    """For the needs that were last asked about, from when each node has room."""
    ranges: np.ndarray
    """For each word of `ready`, its first and last time, which for whole nodes are often equal.
    For other needs the first is NaN."""
    rows: np.ndarray
    row_of: np.ndarray
    """By need."""
    spare: np.ndarray
    """One column, of the generic resources that would be free on a node."""
    own: np.ndarray
    """Room for the jobs that run on a few nodes."""


def new(tables: Tables) -> Forecast:
    needs, width = len(tables.gres), tables.capacity.shape[1]
    rows = np.zeros(max(1, min(needs, max(8, _CELLS // width))), _ROW)
    rows["need"] = NONE
    state = record(layout(uses="i8"))
    ready, spare = np.zeros((len(rows), width)), np.zeros((len(tables.capacity), 1), np.int32)
    ranges = np.zeros((len(rows), width // 64), _RANGE)
    own = np.zeros(tables.settings["holdings"], nodes.RUNNING)
    return Forecast(state, ready, ranges, rows, np.zeros(needs + 1, np.int32), spare, own)


@inner
def row_for(kernel: "Kernel", shape: Any) -> int:
    """The shape's row of `ready`, brought up to date."""
    forecast, changed, changes = kernel.forecast, kernel.nodes.changed, kernel.nodes.state.changes
    number, members = int64(forecast.row_of[shape.need]), kernel.tables.sets[shape.nodes]
    if forecast.rows[number].need != shape.need:
        for other in range(len(forecast.rows)):
            number = other if forecast.rows[other].used < forecast.rows[number].used else number
        forecast.row_of[shape.need], forecast.rows[number].need = number, shape.need
        forecast.rows[number].changes = -len(changed)
    row, ready, ranges = forecast.rows[number], forecast.ready[number], forecast.ranges[number]
    if changes - row.changes < len(kernel.tables.nodes):
        for change in range(row.changes, changes):
            node = changed[change & (len(changed) - 1)]
            if bitsets.has(members, node) & (kernel.nodes.last_change[node] == change):
                ready[node], ranges[node >> 6].first = _ready(kernel, shape, node), np.nan
    else:
        for word in range(len(members)):
            bits, ranges[word].first = members[word], np.nan
            while bits:
                node, bits = 64 * word + bitsets.lowest(bits), bitsets.rest(bits)
                ready[node] = _ready(kernel, shape, node)
    for word in range(len(ranges) * (shape.whole and row.changes != changes)):
        if np.isnan(ranges[word].first):
            first, last = np.inf, NOW
            for time in ready[64 * word : 64 * word + 64]:
                first, last = time if time < first else first, time if time > last else last
            ranges[word].first, ranges[word].last = first, last
    forecast.state.uses += 1
    row.changes, row.used = changes, forecast.state.uses
    return number


@inlined
def _ready(kernel: "Kernel", shape: Any, node: int) -> float:
    state, hardware, spare = kernel.nodes, kernel.tables.nodes[node], kernel.forecast.spare
    first, stop = hardware.first_holding, hardware.first_holding + state.jobs[node]
    if shape.whole:
        while stop > first and _yields(kernel, shape, state.holdings[stop - 1].preemptee):
            stop -= 1
        return state.holdings[stop - 1].end if stop > first else NOW
    cpus = int64(state.free[CPUS, node]) + shape.rows * hardware.cpus
    memory, ready = int64(state.free[MEMORY, node]) + shape.spared_memory, NOW
    for resource in range(GPUS, len(spare) * shape.has_gres):
        spare[resource, 0] = state.free[resource, node]
    for yielding in range(shape.preemptor != NONE, -1, -1):  # first the jobs that it can preempt
        for place in range(first, stop):
            holding = state.holdings[place]
            if _yields(kernel, shape, holding.preemptee) != yielding:
                continue
            if not yielding:
                if _has_room(kernel, shape, node, cpus, memory):
                    return ready
                ready = holding.end
            cpus, memory = cpus + holding.cpus, memory + holding.memory
            for resource in range(GPUS, len(spare) * shape.has_gres):
                spare[resource, 0] += state.held_gres[place, resource]
    return ready if _has_room(kernel, shape, node, cpus, memory) else np.inf


@inlined
def _has_room(kernel: "Kernel", shape: Any, node: int, cpus: int, memory: int) -> bool:
    if not nodes.usable_cpus(shape, kernel.tables.nodes[node], cpus, memory):
        return False
    return not shape.has_gres or gres.suffice(kernel.forecast.spare, 0, kernel.tables, shape, node)


@inlined
def _yields(kernel: "Kernel", shape: Any, preemptee: int) -> bool:
    return shape.preemptor != NONE and kernel.tables.preempts[shape.preemptor, preemptee + 1]


@inner
def earliest(
    kernel: "Kernel", shape: Any, row: int, first: float, latest: float, cuts: bool, grants: int
) -> float:
    """The first time from `first` on at which a job is found to fit on `sets.among`. Those that it
    gets are picked. Jobs that started after so many `grants` were made are not seen.

    It is infinity if there is none by `latest`. Slurm releases the running jobs in batches over a
    span that doubles, and tests a job after each. So a far start is late, and that leaves the
    holes that later jobs fill. With `cuts`, a batch stops at `latest`.
    """
    among, settings = kernel.sets.among, kernel.tables.settings
    soonest = _soonest(kernel, shape, row, latest)
    if soonest > latest:
        return np.inf
    if soonest <= first and _fits(kernel, shape, row, among, first):
        return first
    running = kernel.nodes.by_end[kernel.nodes.state.first :][: kernel.nodes.state.running]
    own, size = running, len(running)
    if bitsets.size(among) <= _FEW_NODES:
        own, size = kernel.forecast.own, _list_own(kernel, first)
    stop = nodes.ending_by(own, size, latest)
    at = _next_on(kernel, shape, own, nodes.ending_by(own, stop, first), stop)
    if at == stop:
        return np.inf
    span = _FIRST_SPAN
    anchor = (np.floor((own[at].end + settings.epoch) / span) + 1) * span - settings.epoch
    while at < stop:
        if at < stop - 1 or not cuts:
            # A batch runs on to the first job on these nodes with no other behind it in the span.
            edge = nodes.ending_by(running, len(running), anchor + span) - 1
            while running[edge].end > own[at].end and _is_unseen(kernel, running[edge], grants):
                edge -= 1
            if size < len(running):
                while at < stop and own[at].end < running[edge].end:
                    at += 1
            else:
                at = min(max(at, edge), stop)
            at = _next_on(kernel, shape, own, at, stop)
        if at == stop:
            if not cuts and _next_on(kernel, shape, own, stop, size) < size:
                break
            at -= 1
            while not _is_on(kernel, shape, own[at]):
                at -= 1
        if soonest <= own[at].end and _fits(kernel, shape, row, among, own[at].end):
            return own[at].end
        after = (
            at + 1 if size == len(running) else nodes.ending_by(running, len(running), own[at].end)
        )
        while after < len(running) and _is_unseen(kernel, running[after], grants):
            after += 1
        span += settings.window_step or span
        while after < len(running) and running[after].end > anchor + span:
            span += settings.window_step or span
        at = _next_on(kernel, shape, own, at + 1, stop)
    return np.inf


@inlined
def _list_own(kernel: "Kernel", first: float) -> int:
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
def _soonest(kernel: "Kernel", shape: Any, row: int, latest: float) -> float:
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
def _is_unseen(kernel: "Kernel", entry: Any, grants: int) -> bool:
    return grants < kernel.nodes.state.grants and kernel.jobs[entry.job].first_grant >= grants


@inlined
def count_ready(kernel: "Kernel", row: int, among: np.ndarray, time: float) -> int:
    """Of these nodes, those with room by then become the selection's candidates."""
    candidates, count = kernel.selection.candidates, 0
    for word in range(len(among)):
        known = kernel.forecast.ranges[row, word]
        bits = among[word] * (not time < known.first)
        if bits and not (known.first <= time and known.last <= time):
            bits &= bitsets.at_most(kernel.forecast.ready, row, word, time)
        candidates[word], count = bits, count + bitsets.ones(bits)
    return count


@inner
def _fits(kernel: "Kernel", shape: Any, row: int, among: np.ndarray, time: float) -> bool:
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
                if holding.end <= time or _yields(kernel, shape, holding.preemptee):
                    cpus, memory = cpus + holding.cpus, memory + holding.memory
                elif shape.preemptor == NONE:
                    break
            cpus = nodes.usable_cpus(shape, hardware, min(cpus, chosen.caps[node]), memory)
            chosen.usable[node] = cpus
            chosen.candidates[word] ^= (cpus == 0) << (node & 63)
    return selection.choose(chosen, kernel.tables, shape)


@inlined
def _next_on(kernel: "Kernel", shape: Any, running: np.ndarray, at: int, stop: int) -> int:
    """The first running job from that place on that is in the way on one of `sets.among`."""
    while at < stop and not _is_on(kernel, shape, running[at]):
        at += 1
    return at


@inlined
def _is_on(kernel: "Kernel", shape: Any, entry: Any) -> bool:
    among = kernel.sets.among
    if shape.preemptor != NONE and _yields(kernel, shape, kernel.jobs[entry.job].preemptee):
        return False
    if entry.node != NONE:
        return bitsets.has(among, entry.node)
    job, grants = kernel.jobs[entry.job], kernel.nodes.grants
    for index in range(job.first_grant, job.first_grant + job.grants):
        if grants[index].bits & among[grants[index].word]:
            return True
    return False
