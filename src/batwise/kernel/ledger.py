"""All that is known about the jobs so far. A job's end is written only when it happens."""

from typing import Any, NamedTuple

import numpy as np

from batwise.kernel.compiling import inlined
from batwise.kernel.native import NONE, layout, record

NEVER = np.inf
"""The start or end of a job that has not had it yet."""

_JOB = layout(
    submit="f8",
    walltime="f8",
    start="f8",
    end="f8",
    procs="i4",
    user="i4",
    kind="i4",  # shared by the jobs with the same user, processors and walltime
    # Links into the past, for forecasts: the user's previous submission, and the job that had
    # started last before this one, of the user and of the kind.
    previous="i4",
    previous_start="i4",
    previous_of_kind="i4",
)
_USER = layout(submitted="i4", started="i4", finished="i4")


class Ledger(NamedTuple):
    state: Any
    jobs: np.ndarray
    users: np.ndarray
    """Each user's latest job to be submitted, to start and to finish."""
    kinds: np.ndarray
    """Each kind's latest job to start."""
    journal: np.ndarray
    """Events in time order: a job's number for its start, `~number` for its end."""


def new(capacity: int) -> Ledger:
    return Ledger(
        record(layout(jobs="i8", events="i8")),
        np.zeros(capacity, _JOB),
        np.full(3 * capacity, NONE, np.int32).view(_USER),
        np.full(capacity, NONE, np.int32),
        np.zeros(2 * capacity, np.int32),
    )


@inlined
def submitted(ledger: Ledger, now: float, procs: int, walltime: float, user: int, kind: int) -> int:
    """Users and kinds are numbered from 0 as they first appear. Returns the job's number."""
    number = ledger.state.jobs
    ledger.state.jobs += 1
    job = ledger.jobs[number]
    job.submit, job.walltime, job.start, job.end = now, walltime, NEVER, NEVER
    job.procs, job.user, job.kind = procs, user, kind
    job.previous = ledger.users[user].submitted
    ledger.users[user].submitted = number
    return number


@inlined
def started(ledger: Ledger, number: int, now: float) -> None:
    job = ledger.jobs[number]
    job.start = now
    job.previous_start = ledger.users[job.user].started
    job.previous_of_kind = ledger.kinds[job.kind]
    ledger.users[job.user].started = ledger.kinds[job.kind] = number
    _log(ledger, number)


@inlined
def finished(ledger: Ledger, number: int, now: float) -> None:
    job = ledger.jobs[number]
    job.end = now
    ledger.users[job.user].finished = number
    _log(ledger, ~number)


@inlined
def _log(ledger: Ledger, event: int) -> None:
    ledger.journal[ledger.state.events] = event
    ledger.state.events += 1
