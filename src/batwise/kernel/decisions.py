"""The scheduler: a job was submitted, a job finished, decide now.

Jobs are numbered in the order of their submission, which breaks every tie. Each start is written
to the ledger's journal, where a driver picks it up.
"""

import numpy as np

from batwise.kernel import ledger, placement, plan, queue, running, scoring, spans
from batwise.kernel.compiling import inlined, inner
from batwise.kernel.native import NONE
from batwise.kernel.placement import CONTIGUOUS
from batwise.kernel.state import CONSERVATIVE, EASY, NO_BACKFILL, Kernel


@inlined
def submit(
    kernel: Kernel, now: float, procs: int, walltime: float, estimate: float, user: int, kind: int
) -> None:
    """Queue a job, unless it is larger than the machine."""
    job = ledger.submitted(kernel.ledger, now, procs, walltime, user, kind)
    if procs > kernel.hosts.state.procs:
        return
    entry = queue.next_entry(kernel.queue, job)
    entry.job, entry.submit, entry.procs = job, now, procs
    entry.estimate = entry.backfill_estimate = estimate
    if kernel.scoring.state.kind == scoring.FIXED:
        scoring.score(kernel.scoring, entry, kernel.ledger.jobs, now)
    queue.add(kernel.queue, entry)


@inlined
def finish(kernel: Kernel, job: int, now: float) -> None:
    ledger.finished(kernel.ledger, job, now)
    running.remove(kernel.running, job)
    placement.release(kernel.hosts, kernel.cabinets, job, kernel.ledger.jobs[job].procs)


@inlined
def decide(kernel: Kernel, now: float) -> None:
    waiting, hosts = kernel.queue, kernel.hosts
    if not queue.may_fit(waiting, hosts.state.free):
        return
    running.correct_outlived(kernel.running, kernel.ledger.jobs, now)
    if kernel.scoring.state.kind != scoring.FIXED:
        entries = waiting.slots[: waiting.state.size]
        scoring.rescore(
            kernel.scoring, entries, kernel.ledger, hosts.state, now, kernel.settings.guard
        )
    if kernel.settings.backfill == CONSERVATIVE:
        _start_conservatively(kernel, now)
        return
    blocked = _start_in_order(kernel, now)
    if kernel.settings.backfill != NO_BACKFILL and queue.may_fit(waiting, hosts.state.free):
        _backfill(kernel, now, blocked)


@inlined
def _start_in_order(kernel: Kernel, now: float) -> int:
    """Start jobs while they fit. Returns the processors that the first to not fit needs."""
    while kernel.queue.state.size:
        slot = queue.head(kernel.queue, now - kernel.settings.guard)
        procs = kernel.queue.slots[slot].procs
        if procs > placement.room(kernel.hosts):
            return procs
        _start(kernel, slot, now, _block_for(kernel.hosts, procs, 0, 0))
    return 0


@inlined
def _backfill(kernel: Kernel, now: float, blocked: int) -> None:
    """Start later jobs. Under EASY, only those that do not delay the blocked one."""
    hosts = kernel.hosts
    contiguous = hosts.state.rule == CONTIGUOUS
    shadow, spare, held = np.inf, 0, 0
    if kernel.settings.backfill == EASY and contiguous:
        shadow, held = plan.shadow_block(kernel.plan.scratch, kernel.running, hosts, blocked)
    elif kernel.settings.backfill == EASY:
        shadow, spare = running.shadow(kernel.running, blocked - hosts.state.free)
    while hosts.state.free:
        if contiguous:
            spare = spans.longest(hosts.free, held, held + blocked)
        slot = queue.first_fitting(kernel.queue, placement.room(hosts), spare, shadow - now)
        if slot == NONE:
            return
        entry = kernel.queue.slots[slot]
        outlasts = entry.backfill_estimate > shadow - now
        spare -= outlasts * entry.procs
        _start(kernel, slot, now, _block_for(hosts, entry.procs, held, held + outlasts * blocked))


@inner
def _start_conservatively(kernel: Kernel, now: float) -> None:
    """Give each job in order its earliest reservation, and start those whose time is now."""
    slots, future = kernel.queue.slots, kernel.plan
    queue.sort(kernel.queue, now - kernel.settings.guard)
    plan.begin(future, kernel.running, kernel.hosts, now)
    # Reservations are made again at each decision, so those behind the last job that might still
    # start now would change nothing.
    slot = hopeful = 0
    while hopeful < kernel.queue.state.size:
        if not plan.fits_now(future, slots[hopeful].procs, slots[hopeful].estimate):
            hopeful += 1
            continue
        step, block = plan.earliest(future, slots[slot].procs, slots[slot].estimate)
        plan.reserve(future, step, block, slots[slot].procs, slots[slot].estimate)
        if slot == hopeful:
            _start(kernel, slot, now, block)
        else:
            slot += 1


@inlined
def _block_for(hosts: placement.Hosts, procs: int, avoid_first: int, avoid_stop: int) -> int:
    if hosts.state.rule != CONTIGUOUS:
        return NONE
    if avoid_first == avoid_stop:
        return spans.first_block(hosts.free, procs, 0, 0)
    return spans.first_block(hosts.free, procs, avoid_first, avoid_stop)


@inlined
def _start(kernel: Kernel, slot: int, now: float, block: int) -> None:
    entry = kernel.queue.slots[slot]
    job, procs, estimate = entry.job, entry.procs, entry.estimate
    queue.remove(kernel.queue, slot)
    ledger.started(kernel.ledger, job, now)
    running.add(kernel.running, job, procs, now, estimate)
    placement.allocate(kernel.hosts, kernel.cabinets, job, procs, block)
