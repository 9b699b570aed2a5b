"""Whether a job may start now, and on which nodes. Both passes and users' schedulers ask this."""

from typing import Any

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE
from batwise.sites.kernel import bitsets, limits, reservations, selection
from batwise.sites.kernel.state import Kernel

FITS, AT_LIMIT, NO_LICENCE, TOO_FEW_NODES, KEPT_OUT, BUSY = range(6)
"""A job is KEPT_OUT where its own features or a reservation leave it too few of the nodes."""


@inner
def fits(kernel: Kernel, job: int, alternative: Any, nodes: np.ndarray, now: float) -> int:
    """Whether it fits on some of these nodes, and if not, why. If it does, they are picked."""
    tables, shape, among = kernel.tables, kernel.tables.shapes[alternative.shape], kernel.sets.among
    kernel.state.work += 1
    limit = limit_exceeded(kernel, job, alternative, now)
    if limit != NONE:
        return NO_LICENCE if is_licence(kernel, limit) else AT_LIMIT
    if bitsets.shared(nodes, tables.sets[alternative.partition]) < shape.least_nodes:
        return TOO_FEW_NODES
    bitsets.intersect(among, tables.sets[shape.nodes], nodes)
    keep_unreserved(kernel, among, job, alternative, now)
    if bitsets.size(among) < shape.fewest_nodes:
        return KEPT_OUT
    keep_near(kernel, job, shape, now)
    confined = limits.confine(kernel.limits, alternative, among)
    if not selection.fits_now(
        kernel.selection, kernel.nodes, tables, shape, among, selection.WHERE
    ):
        return AT_LIMIT if confined else BUSY
    return AT_LIMIT if picks_exceed_a_limit(kernel, job, alternative, now) else FITS


@inlined
def keep_near(kernel: Kernel, job: int, shape: Any, now: float) -> None:
    """Until it has waited long enough, a job with `--switches` takes nodes below only so many."""
    patient = now - kernel.jobs[job].queued < shape.leaves_wait
    kernel.selection.state.most_leaves = shape.most_leaves * patient


@inlined
def is_licence(kernel: Kernel, resource: int) -> bool:
    return resource >= len(kernel.nodes.free)


@inlined
def throttled(kernel: Kernel, job: int) -> bool:
    submission = kernel.submissions[job]
    return submission.throttle > 0 and kernel.tasks[submission.array] >= submission.throttle


@inlined
def limit_exceeded(kernel: Kernel, job: int, alternative: Any, now: float) -> int:
    """The resource of a limit that the job would exceed with what it asks for; else NONE."""
    if alternative.first_limit == alternative.first_tally:
        return NONE
    asked, whole = kernel.tables.asked[alternative.shape], _is_whole(kernel, alternative)
    picks, walltime = kernel.selection.picks[:0], kernel.ledger.jobs[job].walltime
    return limits.exceeded(kernel.limits, alternative, asked, whole, picks, walltime, now)


@inner
def picks_exceed_a_limit(kernel: Kernel, job: int, alternative: Any, now: float) -> bool:
    """Whole cores and nodes can bring a job more than it asked for."""
    if alternative.first_limit == alternative.first_tally:
        return False
    amounts, whole = kernel.limits.amounts, _is_whole(kernel, alternative)
    picks = kernel.selection.picks[: kernel.selection.state.picks]
    walltime = kernel.ledger.jobs[job].walltime
    limits.measure(kernel.limits, amounts, kernel.nodes, kernel.tables, alternative, picks)
    return limits.exceeded(kernel.limits, alternative, amounts, whole, picks, walltime, now) != NONE


@inlined
def _is_whole(kernel: Kernel, alternative: Any) -> bool:
    return kernel.tables.shapes[alternative.shape].whole


@inlined
def keep_unreserved(
    kernel: Kernel, among: np.ndarray, job: int, alternative: Any, start: float
) -> float:
    """As `reservations.keep_out`, for a job that starts then."""
    calendar = kernel.calendar
    if calendar.state.first == len(calendar.items) and not kernel.tables.settings.shares_cores:
        return np.inf
    mine = reservations.own(calendar, kernel.submissions[job].reservation, start)
    end = start + kernel.ledger.jobs[job].walltime
    if kernel.tables.settings.shares_cores:
        _cap_cores(kernel, among, alternative, mine, start, end)
    return reservations.keep_out(calendar, among, alternative.partition, mine, start, end)


@inner
def _cap_cores(
    kernel: Kernel, among: np.ndarray, alternative: Any, mine: int, start: float, end: float
) -> None:
    """Leave a job only the cores of its own reservation, or only those outside all others."""
    items, caps, state = kernel.calendar.items, kernel.selection.caps, kernel.nodes
    shape = kernel.tables.shapes[alternative.shape]
    selection.lift_caps(kernel.selection)
    for index in range(kernel.calendar.state.first, len(items)):
        item = items[index]
        inside = mine != NONE and item.name == items[mine].name
        if not item.cpus or item.end <= start or item.start >= end or (inside and item.flexible):
            continue
        for node in range(len(caps)):
            if not bitsets.has(kernel.tables.sets[item.nodes], node):
                continue
            hardware = kernel.tables.nodes[node]
            left = item.cpus if inside else hardware.cpus - item.cpus
            if shape.whole or left < shape.least_node_cpus:
                bitsets.put(among, node, False)
            for place in range(hardware.first_holding, hardware.first_holding + state.jobs[node]):
                holding = state.holdings[place]
                alike = inside == (kernel.submissions[holding.job].reservation == item.name)
                left -= holding.cpus * (alike and holding.end > max(start, item.start))
            caps[node] = min(caps[node], left)


@inlined
def may_reserve(kernel: Kernel, entry: Any, now: float) -> bool:
    """A job that is too young or too low holds up no other."""
    settings = kernel.tables.settings
    old_enough = now - kernel.jobs[entry.job].queued >= settings.least_age
    return old_enough and entry.rank & 0xFFFFFFFF >= settings.least_priority
