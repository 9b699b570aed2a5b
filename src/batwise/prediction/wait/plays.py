"""Play the present queue forward in the engine, and see when a new request would start.

A log does not say how its scheduler ranks jobs or what it limits, so the queue is played under
several guesses, and the model learns which of them to believe.
"""

import math

import numpy as np

from batwise.drivers.embedded import forward
from batwise.kernel.compiling import inlined, inner
from batwise.prediction.wait.tracker import (
    ALL,
    QUEUE,
    USER,
    Tracker,
    expected_remainder,
    expected_runtime,
)

PLAYS = ("fcfs", "requested", "small_first", "fair_share", "queue", "user")
_FCFS, _REQUESTED, _SMALL_FIRST, _FAIR_SHARE, _QUEUE, _USER = range(len(PLAYS))
_COUNT = len(PLAYS)
_MOST_JOBS = 200
"""Of the running jobs and of the waiting ones. More are merged, which bounds a play's time."""


def new_player(procs: int) -> forward.Player:
    return forward.new_player(2 * _MOST_JOBS + 1, procs)


@inlined
def _circle(play: int) -> int:
    return QUEUE if play == _QUEUE else USER if play == _USER else ALL


@inlined
def _is_ahead(tracker: Tracker, job: np.record, request: np.record, play: int) -> bool:
    if play == _SMALL_FIRST and job.peers[USER] != request.peers[USER]:
        return job.procs * job.walltime <= request.procs * request.walltime
    if play == _FAIR_SHARE:
        return tracker.tallies[job.peers[USER]].usage <= tracker.tallies[request.peers[USER]].usage
    return job.peers[_circle(play)] == request.peers[_circle(play)]


@inner
def _add_running(tracker: Tracker, request: np.record, play: int, player: forward.Player) -> None:
    running, circle = tracker.running[: tracker.counts[0].running], _circle(play)
    count = 0
    for number in running:
        count += tracker.jobs[number].peers[circle] == request.peers[circle]
    merged, procs = math.ceil(count / _MOST_JOBS), 0.0
    for number in running:
        job = tracker.jobs[number]
        if job.peers[circle] != request.peers[circle]:
            continue
        procs += job.procs
        count -= 1
        if count % merged == 0:
            limit = job.start + job.walltime - request.submit
            left = limit if play == _REQUESTED else expected_remainder(tracker, job, request.submit)
            forward.add(player, int(procs), left, limit)
            procs = 0.0


@inner
def _add_waiting(tracker: Tracker, request: np.record, play: int, player: forward.Player) -> None:
    waiting = tracker.waiting[: tracker.counts[0].waiting]
    count = 0
    for number in waiting:
        count += _is_ahead(tracker, tracker.jobs[number], request, play)
    merged, area, limit_area = math.ceil(count / _MOST_JOBS), 0.0, 0.0
    for number in waiting:
        job = tracker.jobs[number]
        if not _is_ahead(tracker, job, request, play):
            continue
        area += job.procs * (job.walltime if play == _REQUESTED else expected_runtime(tracker, job))
        limit_area += job.procs * job.walltime
        count -= 1
        if count % merged == 0:
            forward.add(player, int(job.procs), area / job.procs, limit_area / job.procs)
            area = limit_area = 0.0


@inner
def play_all(
    tracker: Tracker, request: np.record, player: forward.Player, starts: np.ndarray
) -> None:
    """Write the request's wait under each of `PLAYS`."""
    for play in range(_COUNT):
        tally = tracker.tallies[request.peers[_circle(play)]]
        # The most that has been in use stands for the size of the machine or the queue. A user is
        # held to what they hold now, as if a limit stopped them there.
        procs = tally.busy if play == _USER else math.ceil(tally.peak_busy)
        forward.begin(player, int(max(procs, request.procs)))
        _add_running(tracker, request, play, player)
        _add_waiting(tracker, request, play, player)
        forward.add(player, int(request.procs), request.walltime, request.walltime)
        starts[play] = forward.play(player)
