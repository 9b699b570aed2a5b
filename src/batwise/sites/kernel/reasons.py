"""Why a job waits: what would stop it even if it were first, or else its priority."""

from typing import Any

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE
from batwise.sites.kernel import bitsets, fitting, queue, selection
from batwise.sites.kernel.state import (
    CPUS,
    GPUS,
    LICENCES,
    LIMIT,
    MEMORY,
    NODES_DOWN,
    OTHER_GRES,
    PRIORITY,
    RESERVATION,
    Kernel,
)
from batwise.sites.kernel.tables import GPUS as GPU_RESOURCE


@inner
def explain(kernel: Kernel, now: float, everyone: bool) -> None:
    """Find anew the reason of each waiting job, or only of those that have just become eligible."""
    for place in range(kernel.queue.state.size):
        entry = kernel.queue.entries[place]
        number = queue.waiting_job(entry, kernel.jobs)
        if number == NONE or entry.alternative != kernel.submissions[number].first_alternative:
            continue
        if not everyone and kernel.jobs[number].reason_since < now:
            continue
        if kernel.state.awaited not in (NONE, number) and kernel.jobs[number].next_task == NONE:
            continue
        job = kernel.jobs[number]
        kernel.waited[number, job.reason] += now - job.reason_since
        job.reason_since = now
        for other in range(kernel.submissions[number].alternatives - 1, -1, -1):
            job.reason = _reason(
                kernel, number, kernel.tables.alternatives[entry.alternative + other], now
            )
            if job.reason == PRIORITY:
                break


@inlined
def _reason(kernel: Kernel, job: int, alternative: Any, now: float) -> int:
    tables, among, shape = kernel.tables, kernel.sets.among, kernel.tables.shapes[alternative.shape]
    limit = fitting.limit_exceeded(kernel, job, alternative, now)
    if limit != NONE or fitting.throttled(kernel, job):
        return LICENCES if fitting.is_licence(kernel, limit) else LIMIT
    bitsets.intersect(among, tables.sets[shape.nodes], kernel.sets.up)
    if bitsets.size(among) < shape.fewest_nodes:
        return NODES_DOWN
    kernel.selection.state.most_leaves = 0
    if tables.settings.shares_cores:  # those of the last job that was tested
        selection.lift_caps(kernel.selection)
    fits = _fits(kernel, shape)
    fitting.keep_unreserved(kernel, among, job, alternative, now)
    if bitsets.size(among) < shape.fewest_nodes or (fits and not _fits(kernel, shape)):
        return RESERVATION
    if fits:
        return PRIORITY
    kernel.relaxed[0] = shape
    relaxed = kernel.relaxed[0]
    relaxed.node_memory = relaxed.cpu_memory = 0
    if _fits(kernel, relaxed):
        return MEMORY
    relaxed.has_gres = False
    if not (shape.has_gres and _fits(kernel, relaxed)):
        return CPUS
    wanted = tables.gres[shape.need]
    return GPUS if wanted[GPU_RESOURCE] or wanted[tables.settings.shares] else OTHER_GRES


@inner
def _fits(kernel: Kernel, shape: Any) -> bool:
    tables, among = kernel.tables, kernel.sets.among
    return selection.fits_now(
        kernel.selection, kernel.nodes, tables, shape, among, selection.WHETHER
    )
