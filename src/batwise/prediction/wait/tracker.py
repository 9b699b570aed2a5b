"""What is known about a cluster at one instant, kept up by events in time order.

The tracker is told of a start or an end only when it happens, and holds no other trace of one.
Features read nothing but the tracker, so they cannot see the future.
"""

import math
from typing import NamedTuple

import numpy as np

from batwise.kernel.compiling import inlined, inner

PEERS = ("all", "queue", "user", "group", "size", "shape", "twin")
"""The circles that a job belongs to. `size` shares its power of two of processors; `shape` also
its queue and rough walltime; a `twin` is the same request by the same user."""
ALL, QUEUE, USER, GROUP, SIZE, SHAPE, TWIN = range(len(PEERS))
CIRCLES = len(PEERS)

HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY

JOB = np.dtype(
    [
        ("submit", "f8"),
        ("clock", "f8"),
        ("procs", "f8"),
        ("walltime", "f8"),
        ("memory", "f8"),
        ("start", "f8"),  # NaN until the tracker hears of it
        ("peers", "i8", (CIRCLES,)),  # rows of the tallies
    ]
)
TALLY = np.dtype(
    [
        ("starts", "f8"),
        ("last_start", "f8"),
        ("last_wait", "f8"),  # this and the next two in log-minutes
        ("recent_wait", "f8"),
        ("usual_wait", "f8"),
        ("start_rate", "f8"),  # starts, fading over an hour from last_start
        ("ends", "f8"),
        ("last_end", "f8"),
        ("used_share", "f8"),  # of the walltime, by the latest jobs
        ("usage", "f8"),  # processor-seconds, fading over a week from last_end
        ("busy", "f8"),
        ("peak_busy", "f8"),  # fading over 100 weeks, as machines shrink rarely
    ]
)
EVENT = np.dtype([("time", "f8"), ("kind", "i8"), ("job", "i8")])
ENDED, SUBMITTED, STARTED = range(3)
COUNTS = np.dtype([("waiting", "i8"), ("running", "i8")])


class Tracker(NamedTuple):
    jobs: np.ndarray
    tallies: np.ndarray
    waiting: np.ndarray
    """Job numbers in submit order; `counts` says how many are in use."""
    running: np.ndarray
    counts: np.ndarray


def new_tracker(jobs: np.ndarray, tallies: int) -> Tracker:
    waiting, running = np.zeros((2, len(jobs)), np.int64)
    return Tracker(jobs, np.zeros(tallies, TALLY), waiting, running, np.zeros(1, COUNTS))


@inlined
def log_minutes(seconds: float) -> float:
    return math.log1p(seconds / 60.0)


@inlined
def faded(amount: float, age: float, lifetime: float) -> float:
    return amount * math.exp(-age / lifetime) if amount > 0 else 0.0


@inlined
def expected_runtime(tracker: Tracker, job: np.record) -> float:
    """The walltime, times the share of it that the closest finished peers used."""
    for circle in (TWIN, USER, ALL):
        tally = tracker.tallies[job.peers[circle]]
        if tally.ends > 0:
            return max(1.0, tally.used_share * job.walltime)
    return job.walltime


@inlined
def expected_remainder(tracker: Tracker, job: np.record, now: float) -> float:
    """Seconds left to a running job. The longer it has lasted, the longer it is likely to."""
    elapsed = now - job.start
    likely = max(expected_runtime(tracker, job) - elapsed, 0.5 * elapsed)
    return max(1.0, min(likely, job.walltime - elapsed))


@inner
def _remove(numbers: np.ndarray, count: int, number: int) -> None:
    position = 0
    while numbers[position] != number:
        position += 1
    for later in range(position + 1, count):
        numbers[later - 1] = numbers[later]


@inner
def _start(tracker: Tracker, job: np.record, now: float) -> None:
    job.start = now
    wait = log_minutes(now - job.submit)
    for circle in range(CIRCLES):
        tally = tracker.tallies[job.peers[circle]]
        tally.starts += 1
        tally.last_wait = wait
        tally.recent_wait += (wait - tally.recent_wait) / min(tally.starts, 5)
        tally.usual_wait += (wait - tally.usual_wait) / min(tally.starts, 100)
        age = now - tally.last_start
        tally.start_rate = faded(tally.start_rate, age, HOUR) + 1
        tally.busy += job.procs
        tally.peak_busy = max(tally.busy, faded(tally.peak_busy, age, 100 * WEEK))
        tally.last_start = now


@inner
def _finish(tracker: Tracker, job: np.record, now: float) -> None:
    runtime = now - job.start
    share = min(1.0, runtime / job.walltime)
    for circle in range(CIRCLES):
        tally = tracker.tallies[job.peers[circle]]
        tally.ends += 1
        tally.used_share += (share - tally.used_share) / min(tally.ends, 3)
        tally.usage = faded(tally.usage, now - tally.last_end, WEEK) + runtime * job.procs
        tally.busy -= job.procs
        tally.last_end = now


@inner
def hear(tracker: Tracker, event: np.record) -> None:
    job, counts = tracker.jobs[event.job], tracker.counts[0]
    if event.kind == SUBMITTED:
        tracker.waiting[counts.waiting] = event.job
        counts.waiting += 1
    elif math.isnan(job.start):
        # It starts, or is cancelled before it could.
        _remove(tracker.waiting, counts.waiting, event.job)
        counts.waiting -= 1
        if event.kind == STARTED:
            tracker.running[counts.running] = event.job
            counts.running += 1
            _start(tracker, job, event.time)
    else:
        _remove(tracker.running, counts.running, event.job)
        counts.running -= 1
        _finish(tracker, job, event.time)
