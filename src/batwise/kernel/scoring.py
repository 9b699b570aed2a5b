"""How the kernel asks an order for priorities. The lowest goes first."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numba
import numpy as np

from batwise.kernel import ledger as ledgers
from batwise.kernel import queue as queues
from batwise.kernel.compiling import inlined
from batwise.kernel.ledger import Ledger
from batwise.kernel.native import call, layout, record

FIXED, AGEING, LEARNED = range(3)

REQUEST = layout(submit="f8", estimate="f8", walltime="f8", procs="f8")
"""All that a function order is shown of a job: a copy, so it can change nothing."""
_STATE = layout(kind="i8", address="i8", shortest_first="?", invalid="?")


class Situation(NamedTuple):
    """What a learned order is shown. It rewrites the priorities of the `waiting` entries."""

    now: float
    guard: float
    free: int
    procs: int
    waiting: np.ndarray
    ledger: Ledger
    parameters: np.ndarray
    memory: np.ndarray
    """The order's own, zero at first."""
    notes: np.ndarray
    """Likewise, with a row for each job."""


_request = numba.from_dtype(REQUEST)
_nothing = np.zeros(0)
_situation = Situation(
    0.0,
    0.0,
    0,
    0,
    queues.new(0, 0, True, True).slots,
    ledgers.new(1),
    _nothing,
    _nothing,
    np.zeros((2, 2)),
)
SIGNATURES = {
    FIXED: numba.float64(_request),
    AGEING: numba.float64(_request, numba.float64),
    LEARNED: numba.float64(numba.typeof(_situation)),
}


@dataclass(frozen=True)
class Scorer:
    """An order in the form that the kernel calls."""

    kind: int
    address: int
    owner: Any
    """Keeps the code at `address` alive."""
    parameters: np.ndarray = field(default_factory=lambda: np.zeros(0))
    memory: int = 0
    notes: int = 0
    failures: list[BaseException] = field(default_factory=list)
    """What an uncompiled function raised, since that cannot cross compiled code."""


class Scoring(NamedTuple):
    state: Any
    request: Any
    parameters: np.ndarray
    memory: np.ndarray
    notes: np.ndarray


def new(capacity: int, scorer: Scorer, shortest_first: bool) -> Scoring:
    state = record(_STATE)
    state["kind"], state["address"] = scorer.kind, scorer.address
    state["shortest_first"] = shortest_first
    memory, notes = np.zeros(scorer.memory), np.zeros((capacity, scorer.notes))
    return Scoring(state, record(REQUEST), scorer.parameters, memory, notes)


@inlined
def score(scoring: Scoring, entry: Any, jobs: np.ndarray, now: float) -> None:
    """Set an entry's priorities by a function order."""
    request, state = scoring.request, scoring.state
    request.submit = max(1.0, entry.submit - jobs[0].submit)
    request.estimate, request.procs = entry.estimate, entry.procs
    request.walltime = jobs[entry.job].walltime
    if state.kind == FIXED:
        priority = call(state.address, (request,))
    else:
        priority = call(state.address, (request, now - entry.submit))
    if np.isnan(priority):
        priority, state.invalid = np.inf, True
    entry.priority = priority
    entry.backfill_priority = entry.estimate if state.shortest_first else priority


@inlined
def rescore(
    scoring: Scoring, waiting: np.ndarray, ledger: Ledger, hosts: Any, now: float, guard: float
) -> None:
    if scoring.state.kind == AGEING:
        for slot in range(len(waiting)):
            score(scoring, waiting[slot], ledger.jobs, now)
    else:
        own = scoring.parameters, scoring.memory, scoring.notes
        situation = Situation(now, guard, hosts.free, hosts.procs, waiting, ledger, *own)
        call(scoring.state.address, (situation,))
