"""Choose a job's nodes, as select/cons_tres does.

Without a topology, the candidates fall into runs of consecutive nodes of equal weight. The lightest
go first, and of those the tightest run that suffices, else the largest.
"""

from typing import Any, NamedTuple

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE, layout, record
from batwise.sites.kernel import bitsets, gres, nodes, picking, topology
from batwise.sites.kernel.nodes import PICK, Nodes
from batwise.sites.kernel.tables import (
    BEST_FIT,
    CPUS,
    GPUS,
    LEAST_LOADED,
    MEMORY,
    TREE,
    Tables,
    int64,
)

_RUN = layout(first="i4", stop="i4", cpus="i8", weight="i8")
NO_CAP = 2**31 - 1
_NODE_BITS = 24
_NODE, _NO_RUN = 2**_NODE_BITS - 1, 2**63 - 1
WHERE, WHETHER = np.True_, np.False_
"""Numba would compile a function once for each of Python's own True and False."""
_STATE = layout(
    picks="i8", nodes="i8", runs="i8", count="i8", cpus_left="i8", nodes_left="i8", most_leaves="i8"
)


class Selection(NamedTuple):
    state: Any
    candidates: np.ndarray
    usable: np.ndarray
    """The CPUs that the job could have on each candidate."""
    caps: np.ndarray
    """The most CPUs that reservations of cores leave it on each node."""
    weights: np.ndarray
    runs: np.ndarray
    picks: np.ndarray
    below: np.ndarray
    """This and the two sets are the topology's scratch."""
    pool: np.ndarray
    lighter: np.ndarray


def new(tables: Tables, weights: np.ndarray) -> Selection:
    count, words = len(weights), np.zeros(bitsets.words_for(len(weights)), np.int64)
    return Selection(
        record(_STATE),
        words.copy(),
        np.zeros(count, np.int32),
        np.full(count, NO_CAP, np.int32),
        weights,
        np.zeros(count, _RUN),
        np.zeros(count, PICK),
        np.zeros(len(tables.switches), topology.BELOW),
        words.copy(),
        words,
    )


@inlined
def lift_caps(selection: Selection) -> None:
    for node in range(len(selection.caps)):
        selection.caps[node] = NO_CAP


@inner
def fits_now(
    selection: Selection, state: Nodes, tables: Tables, shape: Any, among: np.ndarray, pick: Any
) -> bool:
    """Whether a job fits in what is free on some nodes. With `pick`, also where.

    The choice is greedy, so it may fail where it would not among fewer nodes. Without `pick`, the
    answer is yes if any choice would do. A job that may share cores shares as few as it can.
    """
    if shape.least_free > state.state.free:
        return False
    if shape.gets_free_cpus and not tables.settings.shares_cores:
        for word in range(len(among)):
            bits = among[word] and with_room(state, tables, shape, word, among[word], int64(0))
            if bits and not pick:
                return True
            selection.candidates[word] = bits
        return pick and _choose_node(selection, tables, shape, state.free[CPUS])
    # Then candidates with enough CPUs between them are sure to be few enough.
    hasty = not pick and shape.most_nodes * shape.least_node_cpus >= shape.cpus
    for rows in range(shape.rows + 1):
        count = total = 0
        for word in range(len(among)):
            kept = bits = among[word] and with_room(state, tables, shape, word, among[word], rows)
            if shape.even_cpus:
                total, bits = total + shape.even_cpus * bitsets.ones(bits), 0
            while bits:
                node, bits = 64 * word + bitsets.lowest(bits), bitsets.rest(bits)
                selection.usable[node] = cpus = _usable(selection, state, tables, shape, node, rows)
                kept, total = kept ^ (cpus == 0) << (node & 63), total + cpus
            selection.candidates[word], count = kept, count + bitsets.ones(kept)
            if hasty and count >= shape.least_nodes and total >= shape.cpus:
                return True
        enough = count >= shape.least_nodes and total >= shape.cpus
        if enough and (
            choose(selection, tables, shape) if pick else _best_suffice(selection, shape)
        ):
            return True
    return False


@inlined
def _best_suffice(selection: Selection, shape: Any) -> bool:
    """Whether the job's CPUs are on the emptiest candidates, of which it may have so many."""
    nodes_left, cpus_left, above = int64(shape.most_nodes), int64(shape.cpus), NO_CAP
    while nodes_left > 0 and 0 < cpus_left <= nodes_left * above:
        most = count = 0
        for word in range(len(selection.candidates)):
            bits = selection.candidates[word]
            while bits:
                node, bits = 64 * word + bitsets.lowest(bits), bitsets.rest(bits)
                cpus = shape.even_cpus or selection.usable[node]
                if most <= cpus < above:
                    most, count = cpus, count * (cpus == most) + 1
        nodes_left, cpus_left, above = (
            nodes_left - count,
            cpus_left - most * min(count, nodes_left),
            most,
        )
    return cpus_left <= 0


@inlined
def with_room(state: Nodes, tables: Tables, shape: Any, word: int, bits: int, rows: int) -> int:
    """Of some nodes in a word, those that have the least that the job needs of each resource."""
    if not rows:
        bits &= bitsets.at_least(state.free, CPUS, word, shape.least_node_cpus)
    if bits and not shape.fills:
        memory = max(shape.node_memory, min(shape.cpu_memory * shape.least_node_cpus, 2**31 - 1))
        bits &= bitsets.at_least(state.free, MEMORY, word, memory)
        for resource in range(GPUS, tables.settings.first_device * shape.has_gres):
            if tables.gres[shape.need, resource]:
                bits &= bitsets.at_least(
                    state.free, resource, word, tables.gres[shape.need, resource]
                )
    return bits


@inlined
def _usable(
    selection: Selection, state: Nodes, tables: Tables, shape: Any, node: int, rows: int
) -> int:
    hardware = tables.nodes[node]
    each = hardware.device_shares * shape.has_gres
    if each and not gres.devices_suffice(state.free, node, tables, shape, each):
        return 0
    cpus = min(int64(state.free[CPUS, node]) + rows * hardware.cpus, selection.caps[node])
    return nodes.usable_cpus(shape, hardware, cpus, int64(state.free[MEMORY, node]))


@inner
def choose(selection: Selection, tables: Tables, shape: Any) -> bool:
    """Pick among the candidates. If the best choice needs too many nodes, drop the fullest."""
    if shape.fits_one_node:
        return _choose_node(selection, tables, shape, selection.usable)
    while True:
        if shape.even_cpus:
            fewest = _find_even_runs(selection, shape)
        else:
            fewest = _find_runs(selection, tables.nodes, shape)
        if fewest == NONE:
            return False
        if shape.rule == TREE:
            if topology.choose(selection, tables, shape):
                return topology.is_near_enough(selection, tables)
        elif _choose_runs(selection, tables, shape):
            return True
        for word in range(len(selection.candidates)):
            bits = selection.candidates[word]
            while bits:
                low, bits = bitsets.lowest(bits), bitsets.rest(bits)
                if shape.even_cpus or selection.usable[64 * word + low] <= fewest:
                    selection.candidates[word] &= ~(1 << low)


@inner
def _choose_node(selection: Selection, tables: Tables, shape: Any, usable: np.ndarray) -> bool:
    """For a job on one node every run suffices, so it gets the tightest node of the tightest."""
    # A run's CPUs and first node, and a node's CPUs and number, are each one number to compare.
    best, run, stop = _NO_RUN, _NO_RUN, NONE
    for word in range(len(selection.candidates)):
        bits = selection.candidates[word]
        while bits:
            node, bits = 64 * word + bitsets.lowest(bits), bitsets.rest(bits)
            best = min(best, run if node != stop else _NO_RUN)
            cpus = int64(min(usable[node], shape.most_node_cpus))
            run, stop = (run if node == stop else node) + (cpus << _NODE_BITS), node + 1
    if stop == NONE:
        return False
    node, best = min(best, run) & _NODE, _NO_RUN
    while node < stop and bitsets.has(selection.candidates, node):
        best = min(best, int64(min(usable[node], shape.most_node_cpus)) << _NODE_BITS | node)
        node += 1
    picking.begin(selection, shape, int64(1))
    picking.add_node(selection, tables.nodes, shape, best & _NODE, best >> _NODE_BITS)
    return True


@inlined
def _choose_runs(selection: Selection, tables: Tables, shape: Any) -> bool:
    picking.begin(selection, shape, selection.state.count)
    while selection.state.nodes < shape.most_nodes:
        best = _best_run(selection, shape)
        if best == NONE:
            break
        _pick_from(selection, tables.nodes, shape, selection.runs[best])
        if picking.is_enough(selection):
            return True
        selection.runs[best].cpus = 0
    return False


@inlined
def _find_runs(selection: Selection, hardware: np.ndarray, shape: Any) -> int:
    """Returns the fewest CPUs of any candidate, or NONE if all together do not suffice."""
    runs = count = total = 0
    run, fewest = selection.runs[0], 1 << 30
    for word in range(len(selection.candidates)):
        bits = selection.candidates[word]
        while bits:
            node, bits = 64 * word + bitsets.lowest(bits), bitsets.rest(bits)
            cpus, weight = selection.usable[node], selection.weights[node]
            if runs == 0 or run.stop != node or run.weight != weight or shape.rule != BEST_FIT:
                run, runs = selection.runs[runs], runs + 1
                run.first, run.cpus, run.weight = node, 0, weight
            run.stop, run.cpus = node + 1, run.cpus + cpus
            if shape.rule != BEST_FIT:  # each node is a run, and `cpus` is its merit
                spare = 1 + (cpus << 20) // hardware[node].cpus
                run.cpus = spare if shape.rule == LEAST_LOADED else 1 + node
            count, total, fewest = count + 1, total + cpus, min(fewest, cpus)
    selection.state.runs, selection.state.count = runs, count
    return fewest if count >= shape.least_nodes and total >= shape.cpus else NONE


@inlined
def _find_even_runs(selection: Selection, shape: Any) -> int:
    """The same for whole nodes that are all alike, without looking at each."""
    runs = count = 0
    run = selection.runs[0]
    for word in range(len(selection.candidates)):
        bits = selection.candidates[word]
        while bits:
            low = bitsets.lowest(bits)
            length = min(bitsets.lowest(~(bits >> low)), 64 - low)
            first = 64 * word + low
            if runs == 0 or run.stop != first:
                run, runs = selection.runs[runs], runs + 1
                run.first, run.cpus, run.weight = first, 0, 0
            run.stop, run.cpus = first + length, run.cpus + length * shape.even_cpus
            bits, count = bits & ~bitsets.span(word, first, first + length), count + length
    selection.state.runs, selection.state.count = runs, count
    enough = count >= shape.least_nodes and count * shape.even_cpus >= shape.cpus
    return shape.even_cpus if enough else NONE


@inlined
def _best_run(selection: Selection, shape: Any) -> int:
    state, best, least_weight, least_cost = selection.state, NONE, 0, 0
    for index in range(state.runs):
        run = selection.runs[index]
        if run.cpus == 0:
            continue
        enough = run.cpus >= state.cpus_left and run.stop - run.first >= state.nodes_left
        cost = run.cpus - (1 << 40) if enough and shape.rule == BEST_FIT else -run.cpus
        lighter = best == NONE or run.weight < least_weight
        if lighter or (run.weight == least_weight and cost < least_cost):
            best, least_weight, least_cost = index, run.weight, cost
    return best


@inlined
def _pick_from(selection: Selection, hardware: np.ndarray, shape: Any, run: Any) -> None:
    state, usable = selection.state, selection.usable
    first, stop = int64(run.first), int64(run.stop)
    if shape.even_cpus:
        wanted = max(state.nodes_left, -(-state.cpus_left // shape.even_cpus))
        count = min(wanted, stop - first, shape.most_nodes - state.nodes)
        picking.add(selection, first, count, shape.even_cpus, shape.even_cpus)
        return
    if state.nodes_left <= 1:
        tightest = 1 << 30
        for node in range(run.first, run.stop):
            if state.cpus_left <= usable[node] < tightest:
                first, stop, tightest = node, node + 1, usable[node]
    for node in range(first, stop):
        room = shape.most_nodes - state.nodes
        if room == 0 or picking.is_enough(selection):
            return
        if room > 1 or usable[node] >= state.cpus_left:
            picking.add_node(selection, hardware, shape, node, int64(usable[node]))
