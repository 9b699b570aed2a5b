"""The earliest start that a backfill pass finds for a job, beside its plan so far."""

from typing import Any

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE
from batwise.sites.kernel import (
    bitsets,
    fitting,
    forecast,
    licences,
    nodes,
    plan,
    selection,
    will_run,
)
from batwise.sites.kernel.state import Kernel
from batwise.sites.kernel.tables import int64

_FEW_SLOTS = 6
"""In so short a plan, there are too few trials to save any."""


@inner
def start(kernel: Kernel, test: Any, alternative: Any, now: float, last: float) -> float:
    """By `last`, on the nodes `sets.allowed`, which are picked: NOW, or `now` if it must preempt.

    A job is tried from now, and then from each time at which planned or reserved nodes come free.
    """
    tables, settings, chosen = kernel.tables, kernel.tables.settings, kernel.selection
    job, among, part = int64(test.job), kernel.sets.among, alternative.component
    shape, walltime = tables.shapes[alternative.shape], kernel.ledger.jobs[job].walltime
    trial, row, licensed = now, NONE, settings.plans_licences and shape.has_licences
    fitting.keep_near(kernel, job, shape, now)
    skips = not (test.fits or licensed) and shape.fewest_nodes <= len(kernel.plan.chances)
    if skips and kernel.plan.parts[part].size > _FEW_SLOTS:
        row = forecast.row_for(kernel, shape)
        trial = _first_useful_trial(kernel, alternative, row, walltime, now)
    while trial <= last:
        kernel.state.work += 1
        if licensed:
            enough = licences.short_until(kernel, alternative.shape, trial, trial + walltime)
            if enough > trial:
                trial = enough
                continue
        bitsets.copy(among, kernel.sets.allowed)
        reserved_until = fitting.keep_unreserved(kernel, among, job, alternative, trial)
        plan.keep_free(kernel.plan, part, among, trial, trial + walltime)
        if trial == now and test.fits:
            if selection.fits_now(chosen, kernel.nodes, tables, shape, among, selection.WHERE):
                return forecast.NOW
            if last == now and shape.preemptor == NONE:
                break
        row = forecast.row_for(kernel, shape) if row == NONE else row
        later = plan.next_freed(kernel.plan, part, tables.sets[alternative.partition], trial)
        later = min(later, reserved_until)
        first = trial if settings.since_24_11 and trial > now else forecast.NOW
        latest, cuts = min(later, last), settings.since_24_11 and later <= last
        free = will_run.earliest(kernel, shape, row, first, latest, cuts, test.grants)
        if free == first:
            return trial
        found = max(trial, free, now + 1)  # a job that is past its limit may end at any moment
        if found > latest:
            trial = later
            continue
        begin, end = plan.span(settings, found, walltime)
        if found == trial or not (
            plan.clashes(kernel.plan, part, chosen.picks[: chosen.state.picks], begin, end)
            or (licensed and licences.short_until(kernel, alternative.shape, found, end) > found)
        ):
            return found
        trial = found
    return np.inf


@inner
def _first_useful_trial(
    kernel: Kernel, alternative: Any, row: int, walltime: float, now: float
) -> float:
    """Trials from earlier times would all fail.

    A node's chance is a time from which it has room and is unplanned for long enough. A job cannot
    start before there have been as many chances as it needs nodes.
    """
    the_plan, part, allowed = kernel.plan, alternative.component, kernel.sets.allowed
    chances = the_plan.chances[: kernel.tables.shapes[alternative.shape].fewest_nodes]
    ready, lasting = kernel.forecast.ready, walltime - kernel.tables.settings.resolution
    for place in range(len(chances)):
        chances[place] = np.inf
    for word in range(len(allowed)):  # before its first reservation
        bits = allowed[word] and allowed[word] & bitsets.at_most(ready, row, word, chances[0])
        if bits & the_plan.ever[word]:
            bits &= bitsets.ahead_by(ready, row, word, the_plan.begins, now, lasting)
        while bits:
            time = bitsets.earliest(ready, row, word, bits)
            if time >= chances[0]:
                break
            first = bits & bitsets.at_most(ready, row, word, time) if len(chances) > 1 else bits
            for _ in range(min(bitsets.ones(first), len(chances))):
                _offer(chances, time)
            bits ^= first
    slots = the_plan.slots[part]
    for slot in range(1, the_plan.parts[part].size):  # after any
        freed_at, words = slots[slot - 1].end, slots[slot].closes
        if freed_at >= chances[0]:
            break
        while words:
            word, words = bitsets.lowest(words), bitsets.rest(words)
            while word < len(allowed):
                bits = plan.freed(the_plan, part, slot, word) & allowed[word]
                while bits:
                    node, bits = 64 * word + bitsets.lowest(bits), bitsets.rest(bits)
                    time = max(freed_at, ready[row, node])
                    until = time + lasting
                    if time < chances[0] and plan.stays_free(the_plan, part, slot, node, until):
                        _offer(chances, time)
                word += 64
    bound = chances[0]
    if bound == np.inf or bound <= now + 1:
        return bound if bound == np.inf else now
    # A trial reaches up to the very time of the next one, if a job ends then.
    running = kernel.nodes.by_end[kernel.nodes.state.first :]
    ending = nodes.ending_by(running, kernel.nodes.state.running, bound)
    bound -= ending > 0 and running[ending - 1].end == bound
    return max(
        now, plan.last_freed(the_plan, part, kernel.tables.sets[alternative.partition], bound)
    )


@inlined
def _offer(chances: np.ndarray, time: float) -> None:
    """Keep the earliest so many, the last of them first."""
    if time < chances[0]:
        place = 1
        while place < len(chances) and chances[place] > time:
            chances[place - 1], place = chances[place], place + 1
        chances[place - 1] = time
