"""Gather the runtimes that a job might have, and what speaks for each.

Runtimes are multimodal: a crash in seconds, the usual length, or the limit. So a forecast is a
mixture of *guesses*: the runtimes of the user's latest jobs, those of older jobs with the same
request, and a few defaults. A *sheet* has one column for each guess and one row for each clue.
"""

from typing import Any

import numpy as np

from batwise.kernel.compiling import inlined, inner
from batwise.kernel.ledger import NEVER, Ledger
from batwise.kernel.native import NONE
from batwise.prediction.runtime.forecast.quick import f32, log2

GUESSES = 32
(
    AGE,  # since the earlier job ended, or started if it still runs
    APART,  # between the two submissions
    THINKING,  # from the earlier job's end to this one's submission
    RANK,  # among the user's jobs, latest first
    RANK_IN_KIND,
    WALLTIME_RATIO,
    PROCS_RATIO,
    LENGTH,
    SHARE,  # of this job's walltime
    OUTLIVED,  # running jobs of this kind that have already run longer than the guess
    SAME_KIND,
    SAME_WALLTIME,
    SAME_PROCS,
    HIT_LIMIT,
    RUNNING,
    DEFAULT,
    SAME_LEAD,  # both jobs followed a submission of the same kind
    LEAD_LIKENESS,  # how alike those two submissions' runtimes were
    LIKE_LATEST,  # how close the guess is to the best-placed earlier runtime
    AGREEMENT,  # with the other earlier runtimes
    SECONDS,  # the guess itself; 0 in an unused column
    CONTEXT,  # facts about the job, not about any one guess
) = range(22)
CLUES = SECONDS
SHEET = (CONTEXT + 1) * GUESSES
FACTS = 8

_LOGGED = OUTLIVED + 1  # the rows up to here are gathered as they are, then turned to logarithms
_DEFAULT_SECONDS = (4.0, 15.0, 60.0, 300.0)
_DEFAULT_SHARES = (0.04, 0.15, 0.5, 1.0)
DEFAULTS = len(_DEFAULT_SECONDS) + len(_DEFAULT_SHARES)
_OF_USER = 16
_MOST_RUNNING = 3
_MOST_STEPS = 48  # back through the ledger, so that a user's thousand running jobs cost no more


@inlined
def at(row: int, column: int) -> np.uint64:
    """Sheets are flat, because constant strides let the compiler vectorise across guesses."""
    return np.uint64(row * GUESSES + column)


@inner
def gather(sheet: np.ndarray, ledger: Ledger, job: Any, now: float) -> None:
    """Fill a sheet for a record like the ledger's, with what is known at `now`."""
    for position in range(SHEET):
        sheet[position] = 0
    for column in range(len(_DEFAULT_SECONDS)):
        sheet[at(SECONDS, column)] = min(_DEFAULT_SECONDS[column], job.walltime)
        sheet[at(SECONDS, DEFAULTS - 1 - column)] = _DEFAULT_SHARES[-1 - column] * job.walltime
    for column in range(DEFAULTS):
        sheet[at(DEFAULT, column)] = 1
    used = _add_earlier_jobs(sheet, ledger, job, now)
    _count_outliving(sheet, ledger, job, now)
    _compare(sheet, used)
    for column in range(GUESSES):
        sheet[at(LENGTH, column)] = sheet[at(SECONDS, column)]
        sheet[at(SHARE, column)] = f32(job.walltime) / max(
            sheet[at(SECONDS, column)], f32(1)
        ) - f32(1)
    for position in range(_LOGGED * GUESSES):
        sheet[position] = f32(0.125) * log2(f32(1) + max(sheet[position], f32(0)))
    _add_facts(sheet, ledger.jobs, job, now, used)


@inlined
def _add_earlier_jobs(sheet: np.ndarray, ledger: Ledger, job: Any, now: float) -> int:
    jobs, column, running, of_kind, rank = ledger.jobs, DEFAULTS, 0, 0, 0
    number, next_of_kind = ledger.users[job.user].started, ledger.kinds[job.kind]
    while rank < _MOST_STEPS and column < GUESSES:
        if number == NONE or column >= DEFAULTS + _OF_USER:
            number = next_of_kind
        if number == NONE:
            break
        earlier = jobs[number]
        running += earlier.end == NEVER
        if earlier.end != NEVER or running <= _MOST_RUNNING:
            _add(sheet, column, jobs, job, earlier, now)
            sheet[at(RANK, column)] = 4 * rank
            sheet[at(RANK_IN_KIND, column)] = 4 * of_kind
            column += 1
        if earlier.kind == job.kind:
            next_of_kind = earlier.previous_of_kind
            of_kind += earlier.end != NEVER
        number, rank = earlier.previous_start, rank + 1
    return column


@inlined
def _add(
    sheet: np.ndarray, column: int, jobs: np.ndarray, job: Any, earlier: Any, now: float
) -> None:
    if earlier.end == NEVER:
        elapsed = max(now - earlier.start, 1.0)
        seconds = np.sqrt(elapsed * job.walltime)
        sheet[at(RUNNING, column)], sheet[at(AGE, column)] = 1, elapsed
    else:
        seconds = earlier.end - earlier.start
        sheet[at(AGE, column)] = now - earlier.end
        sheet[at(THINKING, column)] = job.submit - earlier.end
        if seconds >= 0.97 * earlier.walltime:  # then it is the limit that repeats, not the time
            seconds *= job.walltime / earlier.walltime
            sheet[at(HIT_LIMIT, column)] = 1
    sheet[at(SECONDS, column)] = min(max(seconds, 1.0), job.walltime)
    sheet[at(APART, column)] = abs(job.submit - earlier.submit)
    sheet[at(WALLTIME_RATIO, column)] = f32(15) * f32(job.walltime) / f32(earlier.walltime)
    sheet[at(PROCS_RATIO, column)] = f32(15) * f32(job.procs) / f32(earlier.procs)
    sheet[at(SAME_KIND, column)] = earlier.kind == job.kind
    sheet[at(SAME_WALLTIME, column)] = earlier.walltime == job.walltime
    sheet[at(SAME_PROCS, column)] = earlier.procs == job.procs
    if job.previous != NONE and earlier.previous != NONE:
        lead, earlier_lead = jobs[job.previous], jobs[earlier.previous]
        sheet[at(SAME_LEAD, column)] = lead.kind == earlier_lead.kind
        if lead.end != NEVER and earlier_lead.end != NEVER:
            lengths = f32(lead.end - lead.start + 1), f32(earlier_lead.end - earlier_lead.start + 1)
            sheet[at(LEAD_LIKENESS, column)] = likeness(*lengths)


@inlined
def _count_outliving(sheet: np.ndarray, ledger: Ledger, job: Any, now: float) -> None:
    number = ledger.kinds[job.kind]
    for _ in range(_OF_USER):
        if number == NONE:
            break
        earlier = ledger.jobs[number]
        if earlier.end == NEVER:
            elapsed = f32(now - earlier.start)
            for column in range(GUESSES):
                sheet[at(OUTLIVED, column)] += f32(15) * f32(elapsed > sheet[at(SECONDS, column)])
        number = earlier.previous_of_kind


@inlined
def _compare(sheet: np.ndarray, used: int) -> None:
    latest = NONE
    for other in range(DEFAULTS, used):
        if sheet[at(RUNNING, other)]:
            continue
        seconds, same = sheet[at(SECONDS, other)], sheet[at(SAME_KIND, other)]
        if latest == NONE or same > sheet[at(SAME_KIND, latest)]:
            latest = other
        weight = (f32(1) + f32(2) * same) / f32(other - DEFAULTS + 4)
        for column in range(GUESSES):
            alike = likeness(sheet[at(SECONDS, column)], seconds)
            sheet[at(AGREEMENT, column)] += f32(0.3) * weight * (alike * alike) * (alike * alike)
    if latest != NONE:
        seconds = sheet[at(SECONDS, latest)]
        for column in range(GUESSES):
            sheet[at(LIKE_LATEST, column)] = likeness(sheet[at(SECONDS, column)], seconds)


@inlined
def _add_facts(sheet: np.ndarray, jobs: np.ndarray, job: Any, now: float, used: int) -> None:
    facts = sheet[at(CONTEXT, 0) :]
    facts[0] = 1
    facts[1] = log2(job.walltime) / 8 - 1.5
    facts[2] = log2(job.procs) / 8
    facts[3] = (used - DEFAULTS) / GUESSES
    facts[4] = log2(1 + now - job.submit) / 16
    if job.previous != NONE:
        lead = jobs[job.previous]
        facts[5] = log2(1 + max(job.submit - lead.submit, 0)) / 8 - 1
        facts[6] = lead.kind == job.kind
        facts[7] = (lead.start == NEVER) - (lead.end != NEVER)


@inlined
def likeness(a: float, b: float) -> float:
    """The smaller over the larger: the accuracy of one as a prediction of the other."""
    return min(a, b) / max(a, b)
