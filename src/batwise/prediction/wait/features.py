"""The features of one request, read off the tracker."""

import math

import numpy as np

from batwise.kernel.compiling import inner
from batwise.prediction.wait.plays import PLAYS
from batwise.prediction.wait.tracker import (
    ALL,
    CIRCLES,
    DAY,
    HOUR,
    PEERS,
    USER,
    WEEK,
    Tracker,
    expected_remainder,
    expected_runtime,
    faded,
)

_OF_REQUEST = (
    *("procs", "walltime", "area", "memory", "runtime", "hour", "weekday"),
    *("spare", "user_spare", "blocked_age", "blocked_jobs", "easier_age", "easier_jobs"),
)
_MOST = "all queue user size shape twin"
# The circles whose figure the models get. The others mostly let a model recognise the date.
_OF_PEERS = {
    "waiting_jobs": _MOST,
    "waiting_area": "all user",
    "oldest_age": "user twin",
    "newest_age": _MOST,
    "running_procs": "all queue user twin",
    "running_area": "all user",
    "next_end": "all user twin",
    "last_wait": _MOST,
    "recent_wait": f"{_MOST} group",
    "usual_wait": "queue user shape twin",
    "since_start": _MOST,
    "start_rate": "all user twin",
    "usage": "user",
}
ROW = np.dtype(
    [(name, "f8") for name in _OF_REQUEST]
    + [(name, "f8", (CIRCLES,)) for name in _OF_PEERS]
    + [("played", "f8", (len(PLAYS),))]
)
_CELLS = (
    *((name, True) for name in _OF_REQUEST),
    *((f"{who}_{name}", who in kept.split()) for name, kept in _OF_PEERS.items() for who in PEERS),
    *((f"played_{name}", True) for name in PLAYS),
)
NAMES = tuple(name for name, kept in _CELLS if kept)
"""The columns of a feature matrix. The plays come last, and only `lookahead` reads them."""
PLAIN = len(NAMES) - len(PLAYS)
_UNKNOWN = -1.0


def as_matrix(rows: np.ndarray) -> np.ndarray:
    cells = rows.view(np.float64).reshape(len(rows), len(_CELLS))
    return cells[:, [kept for _, kept in _CELLS]].astype(np.float32, order="C")


def column(matrix: np.ndarray, name: str) -> np.ndarray:
    return matrix[:, NAMES.index(name)]


@inner
def _describe_request(tracker: Tracker, request: np.record, row: np.record) -> None:
    row.procs = request.procs
    row.walltime = request.walltime
    row.area = request.procs * request.walltime
    row.memory = request.memory
    row.runtime = expected_runtime(tracker, request)
    row.hour = request.clock % DAY / HOUR
    row.weekday = (request.clock + 3 * DAY) % WEEK / DAY  # 1970 began on a Thursday
    everyone, user = tracker.tallies[request.peers[ALL]], tracker.tallies[request.peers[USER]]
    row.spare = everyone.peak_busy - everyone.busy - request.procs
    row.user_spare = user.peak_busy - user.busy - request.procs


@inner
def _describe_waiting(tracker: Tracker, request: np.record, row: np.record) -> None:
    everyone = tracker.tallies[request.peers[ALL]]
    free = everyone.peak_busy - everyone.busy
    for number in tracker.waiting[: tracker.counts[0].waiting]:
        job = tracker.jobs[number]
        age, area = request.submit - job.submit, job.procs * expected_runtime(tracker, job)
        for circle in range(CIRCLES):
            if job.peers[circle] == request.peers[circle]:
                row.waiting_jobs[circle] += 1
                row.waiting_area[circle] += area
                row.oldest_age[circle] = max(row.oldest_age[circle], age)
                row.newest_age[circle] = age
        if job.procs <= request.procs and job.walltime <= request.walltime:
            row.easier_jobs += 1
            row.easier_age = max(row.easier_age, age)
        # Jobs that would fit and still wait betray a reservation, a limit or an outage.
        if job.procs <= free:
            row.blocked_jobs += 1
            row.blocked_age = age


@inner
def _describe_running(tracker: Tracker, request: np.record, row: np.record) -> None:
    for number in tracker.running[: tracker.counts[0].running]:
        job = tracker.jobs[number]
        remainder = expected_remainder(tracker, job, request.submit)
        for circle in range(CIRCLES):
            if job.peers[circle] == request.peers[circle]:
                first = row.running_procs[circle] == 0
                row.next_end[circle] = remainder if first else min(row.next_end[circle], remainder)
                row.running_procs[circle] += job.procs
                row.running_area[circle] += job.procs * remainder


@inner
def _describe_past(tracker: Tracker, request: np.record, row: np.record) -> None:
    for circle in range(CIRCLES):
        tally = tracker.tallies[request.peers[circle]]
        age = request.submit - tally.last_start if tally.starts else math.inf
        row.last_wait[circle] = tally.last_wait if tally.starts else _UNKNOWN
        row.recent_wait[circle] = tally.recent_wait if tally.starts else _UNKNOWN
        row.usual_wait[circle] = tally.usual_wait if tally.starts else _UNKNOWN
        row.since_start[circle] = min(age, 10 * WEEK)
        row.start_rate[circle] = faded(tally.start_rate, age, HOUR)
        row.usage[circle] = faded(tally.usage, request.submit - tally.last_end, WEEK)


@inner
def describe(tracker: Tracker, request: np.record, row: np.record) -> None:
    """Fill a zeroed row of `ROW` for a request made now, at its submit time."""
    _describe_request(tracker, request, row)
    _describe_waiting(tracker, request, row)
    _describe_running(tracker, request, row)
    _describe_past(tracker, request, row)
