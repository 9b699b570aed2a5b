"""What is free on each node, and what each running job holds there."""

from typing import Any, NamedTuple

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE, layout, move, record
from batwise.sites.kernel import bitsets, gres
from batwise.sites.kernel.tables import ALL_MEMORY, CPUS, GPUS, MEMORY, Tables

PICK = layout(first="i4", stop="i4", cpus="i4")
"""So many CPUs on each of a range of nodes."""
GRANT = layout(bits="i8", word="i4", cpus="i4")
"""So many CPUs on each of the nodes `bits` of one word."""
TIE, _NEAR = 1e-6, 0.01

_HOLDING = layout(end="f8", job="i4", cpus="i4", memory="i4", preemptee="i4")
_RUNNING = layout(end="f8", job="i4", node="i4")  # NONE for a job on several nodes
_STATE = layout(
    free="i8", procs="i8", first="i8", running="i8", grants="i8", changes="i8", device="i8"
)


class Nodes(NamedTuple):
    """An `end` here is that of a job's time limit, moved by a TIE if another's is the same.

    A holding's `preemptee` is its job's class, or NONE while that cannot be preempted.
    """

    state: Any
    """Its `device` is the GPU that the next job is to have shares of, or NONE for the first."""
    free: np.ndarray
    """Of each resource on each node. CPUs fall below 0 where they are oversubscribed."""
    jobs: np.ndarray
    """How many run on each node."""
    holdings: np.ndarray
    """From each node's `first_holding` on, its jobs by their ends."""
    held_gres: np.ndarray
    """For each holding, its amount of each generic resource."""
    by_end: np.ndarray
    """From the state's `first` on, all running jobs by their ends."""
    grants: np.ndarray
    """Every run's nodes, in the order of the starts."""
    changed: np.ndarray
    """The node of each of the latest changes, at the change's number modulo the length."""
    last_change: np.ndarray
    """The number of each node's."""


def new(tables: Tables, jobs: int, grants: int) -> Nodes:
    state, hardware = record(_STATE), tables.nodes
    state["free"] = state["procs"] = hardware["cpus"].sum()
    state["device"], state["first"] = NONE, jobs + 1
    holdings = int(tables.settings["holdings"])
    return Nodes(
        state,
        tables.capacity.copy(),
        np.zeros(len(hardware), np.int32),
        np.zeros(holdings, _HOLDING),
        np.zeros((holdings if hardware["has_gres"].any() else 1, len(tables.capacity)), np.int32),
        np.zeros(2 * jobs + 3, _RUNNING),
        np.zeros(grants, GRANT),
        np.zeros(1 << len(hardware).bit_length(), np.int32),
        np.zeros(len(hardware), np.int64),
    )


@inlined
def usable_cpus(shape: Any, node: Any, cpus: int, memory: int) -> Any:
    """How many CPUs a job could have on a node with so much free, and its GRES. 0 if none."""
    if cpus < shape.least_node_cpus:
        return 0
    if shape.whole:
        return cpus if cpus == node.cpus else 0
    if memory < (node.memory if shape.node_memory == ALL_MEMORY else shape.node_memory):
        return 0
    cpus = min(cpus, node.cpus)
    if cpus * shape.cpu_memory > memory:
        cpus = memory // (shape.cpu_memory * node.unit) * node.unit
    if cpus >= shape.most_node_cpus:
        return shape.most_node_cpus
    if shape.task_cpus > 1:
        cpus -= cpus % shape.task_cpus
    return cpus if cpus >= shape.least_node_cpus else 0


@inlined
def memory_for(shape: Any, node: Any, cpus: int) -> int:
    if shape.node_memory == ALL_MEMORY:
        return node.memory
    return min(node.memory, shape.node_memory + cpus * shape.cpu_memory)


@inner
def take(
    nodes: Nodes, tables: Tables, shape: Any, picks: np.ndarray, job: int, limit: float
) -> float:
    """Give a job the picked CPUs, with their memory and generic resources. Returns its `end`."""
    state, first, running = nodes.state, nodes.state.grants, nodes.by_end[nodes.state.first :]
    place, end = ending_by(running, state.running, limit + _NEAR), limit
    if place and running[place - 1].end >= limit:
        end = min(running[place - 1].end + TIE, limit + _NEAR)
    if state.first and (2 * place < state.running or state.running + 1 >= len(running)):
        move(nodes.by_end, state.first, state.first - 1, place)  # the shorter side
        state.first -= 1
    else:
        move(running, place, place + 1, state.running - place)
    alone = len(picks) == 1 and picks[0].stop == picks[0].first + 1
    entry, state.running = nodes.by_end[state.first + place], state.running + 1
    entry.end, entry.job, entry.node = end, job, picks[0].first if alone else NONE
    for index in range(len(picks)):
        pick = picks[index]
        for node in range(pick.first, pick.stop):
            _hold(nodes, tables, shape, node, pick.cpus, job, end)
        state.free -= pick.cpus * (pick.stop - pick.first)
        for word in range(pick.first >> 6, (pick.stop + 63) >> 6):
            grant = nodes.grants[max(first, state.grants - 1)]
            if state.grants == first or grant.cpus != pick.cpus or grant.word != word:
                grant = nodes.grants[state.grants]
                grant.word, grant.cpus, state.grants = word, pick.cpus, state.grants + 1
            grant.bits |= bitsets.span(word, pick.first, pick.stop)
    return end


@inlined
def _hold(
    nodes: Nodes, tables: Tables, shape: Any, node: int, cpus: int, job: int, end: float
) -> None:
    hardware = tables.nodes[node]
    place = hardware.first_holding + nodes.jobs[node]
    while place > hardware.first_holding and nodes.holdings[place - 1].end > end:
        _move_holding(nodes, hardware, place - 1, place)
        place -= 1
    holding = nodes.holdings[place]
    holding.end, holding.job, holding.cpus, holding.preemptee = end, job, cpus, NONE
    holding.memory = min(nodes.free[MEMORY, node], memory_for(shape, hardware, cpus))
    if hardware.has_gres:
        gres.share_out(nodes.held_gres[place], nodes.free, tables, shape, node, nodes.state.device)
    count(nodes, hardware, node, place, 1)
    nodes.jobs[node] += 1
    _mark(nodes, node)


@inner
def release(nodes: Nodes, tables: Tables, grants: np.ndarray, job: int, end: float) -> None:
    state, running = nodes.state, nodes.by_end[nodes.state.first :]
    place = ending_by(running, state.running, end) - 1
    while running[place].job != job:
        place -= 1
    state.running -= 1
    if 2 * place < state.running:
        move(running, 0, 1, place)
        state.first += 1
    else:
        move(running, place + 1, place, state.running - place)
    for index in range(len(grants)):
        bits = grants[index].bits
        state.free += grants[index].cpus * bitsets.ones(bits)
        while bits:
            node, bits = 64 * grants[index].word + bitsets.lowest(bits), bitsets.rest(bits)
            hardware = tables.nodes[node]
            place = holding_of(nodes, hardware, job)
            count(nodes, hardware, node, place, -1)
            nodes.jobs[node] -= 1
            _mark(nodes, node)
            for later in range(place, hardware.first_holding + nodes.jobs[node]):
                _move_holding(nodes, hardware, later + 1, later)


@inner
def expose(nodes: Nodes, tables: Tables, grants: np.ndarray, job: int, preemptee: int) -> None:
    """From now on the job may be preempted, as one of that class."""
    for index in range(len(grants)):
        bits = grants[index].bits
        while bits:
            node, bits = 64 * grants[index].word + bitsets.lowest(bits), bitsets.rest(bits)
            nodes.holdings[holding_of(nodes, tables.nodes[node], job)].preemptee = preemptee
            _mark(nodes, node)


@inlined
def running_job(nodes: Nodes, place: int) -> int:
    """In the order of their ends."""
    return nodes.by_end[nodes.state.first + place].job


@inlined
def holding_of(nodes: Nodes, hardware: Any, job: int) -> int:
    place = hardware.first_holding
    while nodes.holdings[place].job != job:
        place += 1
    return place


@inlined
def _move_holding(nodes: Nodes, hardware: Any, source: int, target: int) -> None:
    nodes.holdings[target] = nodes.holdings[source]
    if hardware.has_gres:
        for resource in range(GPUS, len(nodes.free)):
            nodes.held_gres[target, resource] = nodes.held_gres[source, resource]


@inlined
def count(nodes: Nodes, hardware: Any, node: int, place: int, sign: int) -> None:
    """Take the holding at that place from what is free (`sign` 1), or give it back (-1)."""
    nodes.free[CPUS, node] -= sign * nodes.holdings[place].cpus
    nodes.free[MEMORY, node] -= sign * nodes.holdings[place].memory
    if hardware.has_gres:
        for resource in range(GPUS, len(nodes.free)):
            nodes.free[resource, node] -= sign * nodes.held_gres[place, resource]


@inlined
def _mark(nodes: Nodes, node: int) -> None:
    nodes.changed[nodes.state.changes & (len(nodes.changed) - 1)] = node
    nodes.last_change[node] = nodes.state.changes
    nodes.state.changes += 1


@inlined
def ending_by(items: np.ndarray, size: int, time: float) -> int:
    """How many of the first `size` items, which are in order of `end`, end by that time."""
    low = 0
    while size > 1:
        half = size >> 1
        low, size = low + half * (items[low + half - 1].end <= time), size - half
    return low + (size == 1 and items[low].end <= time)
