"""Number the CPUs that each job held. The kernel only counts them, but a Gantt chart needs more."""

import numpy as np

from batwise.compiling.decorators import compiled, inlined
from batwise.compiling.native import TICK, layout
from batwise.schedules.schedule import Allocations
from batwise.sites.kernel import bitsets
from batwise.sites.kernel.state import Kernel

RUN = layout(start="f8", end="f8", first_grant="i4", grants="i4", row="i4")
_RANGE = layout(row="i4", first="i4", last="i4")


def allocations_of(kernel: Kernel, runs: np.ndarray) -> Allocations:
    """CPUs are numbered node after node, and a run gets the lowest that are free on each.

    One that shares cores has only those that no other has.
    """
    firsts = np.r_[0, np.cumsum(kernel.tables.nodes["cpus"], dtype=np.int64)]
    given = _events(runs), runs, kernel.nodes.grants, firsts
    ranges = np.zeros(int(runs["grants"].sum()) * 4, _RANGE)  # what is not written costs nothing
    while (count := _number(*given, np.zeros(firsts[-1], np.int32), ranges)) > len(ranges):
        ranges = np.zeros(count, _RANGE)
    del given
    # No two of a run's ranges overlap, so their firsts and their lasts are in the same order.
    rows = ranges["row"][:count].astype(np.int64) << 32
    first, last = (
        np.sort(rows | ranges[end][:count]).astype(np.int32) for end in ("first", "last")
    )
    return Allocations(np.sort(ranges["row"][:count]), first, last)


def _events(runs: np.ndarray) -> np.ndarray:
    times = np.r_[np.maximum(runs["end"], runs["start"] + TICK), runs["start"]]
    return np.argsort(times, kind="stable").astype(np.int32)


@compiled
def _number(
    events: np.ndarray,
    runs: np.ndarray,
    grants: np.ndarray,
    firsts: np.ndarray,
    owners: np.ndarray,
    ranges: np.ndarray,
) -> int:
    """Fill in as many ranges as there is room for, and return how many there are.

    `events` are in order of time: a run's number for its end, and that plus all runs for its start.
    """
    count = 0
    for event in events:
        starts, run, last = event >= len(runs), runs[event % len(runs)], -2
        job = run.row
        for index in range(run.first_grant, run.first_grant + run.grants):
            bits, wanted = grants[index].bits, grants[index].cpus
            while bits:
                node, bits = 64 * grants[index].word + bitsets.lowest(bits), bitsets.rest(bits)
                first, stop, left = firsts[node], firsts[node + 1], wanted
                if wanted == stop - first:  # nobody else is on it, so it needs no marks
                    if starts:
                        count, last = _extend(ranges, count, job, last, first, stop - 1), stop - 1
                    continue
                for cpu in range(first, stop):
                    if not starts:
                        owners[cpu] *= owners[cpu] != job + 1
                    elif not left:
                        break
                    elif not owners[cpu]:
                        owners[cpu], left = job + 1, left - 1
                        count, last = _extend(ranges, count, job, last, cpu, cpu), cpu
    return count


@inlined
def _extend(ranges: np.ndarray, count: int, job: int, before: int, first: int, last: int) -> int:
    if first != before + 1:
        count += 1
        if count <= len(ranges):
            ranges[count - 1].row, ranges[count - 1].first = job, first
    if count <= len(ranges):
        ranges[count - 1].last = last
    return count
