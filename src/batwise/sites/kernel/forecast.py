"""From when each node has room for a need, if running jobs end at their time limits.

Those that it can preempt count as gone already. Only the nodes that have changed are looked at
again, so a pass reads few of the running jobs. A need's memory is rounded down, so the time may be
too early.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE, layout, record
from batwise.sites.kernel import bitsets, gres, nodes
from batwise.sites.kernel.tables import CPUS, GPUS, MEMORY, Tables, int64

if TYPE_CHECKING:
    from batwise.sites.kernel.state import Kernel

NOW = -np.inf
"""The time of what is free already."""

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


def new(tables: Tables) -> Forecast:
    needs, width = len(tables.gres), tables.capacity.shape[1]
    rows = np.zeros(max(1, min(needs, max(8, _CELLS // width))), _ROW)
    rows["need"] = NONE
    state = record(layout(uses="i8"))
    ready, spare = np.zeros((len(rows), width)), np.zeros((len(tables.capacity), 1), np.int32)
    ranges = np.zeros((len(rows), width // 64), _RANGE)
    return Forecast(state, ready, ranges, rows, np.zeros(needs + 1, np.int32), spare)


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
    for word in range(len(ranges) * (shape.fills and row.changes != changes)):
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
    if shape.fills:
        while stop > first and yields(kernel, shape, state.holdings[stop - 1].preemptee):
            stop -= 1
        return state.holdings[stop - 1].end if stop > first else NOW
    cpus = int64(state.free[CPUS, node]) + shape.rows * hardware.cpus
    memory, ready = int64(state.free[MEMORY, node]) + shape.spared_memory, NOW
    for resource in range(GPUS, len(spare) * shape.has_gres):
        spare[resource, 0] = state.free[resource, node]
    for yielding in range(shape.preemptor != NONE, -1, -1):  # first the jobs that it can preempt
        for place in range(first, stop):
            holding = state.holdings[place]
            if yields(kernel, shape, holding.preemptee) != yielding:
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
def yields(kernel: "Kernel", shape: Any, preemptee: int) -> bool:
    return shape.preemptor != NONE and kernel.tables.preempts[shape.preemptor, preemptee + 1]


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
