"""Fit the runtime network that a tuned policy carries."""

from collections.abc import Sequence

import numpy as np

from batwise.kernel import ledger as ledgers
from batwise.kernel.compiling import compiled
from batwise.kernel.ledger import Ledger
from batwise.prediction.runtime.forecast import evidence, network

_LESSONS = 80_000
"""The most that one log gives, so that a long log does not drown a short one."""
_PASSES = 4
_FINISH, _SUBMIT, _START = range(3)


def fit_forecaster(
    schedules: Sequence[tuple[np.ndarray, np.ndarray]], seed: int, start: np.ndarray | None = None
) -> np.ndarray:
    """Learn from each log's arrivals and their start times in some schedule.

    A policy forecasts a job again while it waits, so jobs are asked about as they start, too.
    """
    random = np.random.default_rng(seed)
    lessons = [_lessons(arrivals, starts, random) for arrivals, starts in schedules]
    sheets, runtimes = (np.concatenate(part) for part in zip(*lessons, strict=True))
    learner = network.new_learner()
    if start is not None:
        learner.weights[:] = start
        learner.state["steps"] = _PASSES * _LESSONS  # small steps, to keep what it knows
        learner.scale[:] = 1e-2
    order = np.concatenate([random.permutation(len(sheets)) for _ in range(_PASSES)])
    _study(learner, np.zeros(network.WORK, np.float32), sheets, runtimes, order)
    return learner.weights


def _lessons(
    arrivals: np.ndarray, starts: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    count = len(arrivals)
    times = np.concatenate([starts + arrivals["runtime"], arrivals["submit"], starts])
    events = np.argsort(times, kind="stable")
    asked = np.zeros(3 * count, bool)
    asked[count + random.permutation(2 * count)[:_LESSONS]] = True
    sheets = np.zeros((asked.sum(), evidence.SHEET), np.float32)
    _replay(ledgers.new(count), arrivals, times, events, asked, sheets)
    return sheets, arrivals["runtime"][events[asked[events]] % count]


@compiled
def _replay(
    ledger: Ledger,
    arrivals: np.ndarray,
    times: np.ndarray,
    events: np.ndarray,
    asked: np.ndarray,
    sheets: np.ndarray,
) -> None:
    filled = 0
    for position in range(len(events)):
        event = events[position]
        kind, number = divmod(event, len(arrivals))
        job, now = arrivals[number], times[event]
        if kind == _SUBMIT:
            ledgers.submitted(ledger, now, job.procs, job.walltime, job.user, job.kind)
        if asked[event]:
            evidence.gather(sheets[filled], ledger, ledger.jobs[number], now)
            filled += 1
        if kind == _START:
            ledgers.started(ledger, number, now)
        elif kind == _FINISH:
            ledgers.finished(ledger, number, now)


@compiled
def _study(
    learner: network.Learner,
    work: np.ndarray,
    sheets: np.ndarray,
    runtimes: np.ndarray,
    order: np.ndarray,
) -> None:
    for position in range(len(order)):
        network.learn(learner, work, sheets[order[position]], runtimes[order[position]])
