"""The whole state of a scheduler, and how Python makes and enlarges it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from batwise.errors import BatwiseError
from batwise.kernel import cabinets, ledger, placement, plan, queue, running, scoring
from batwise.kernel.native import layout, record
from batwise.platforms.machine import Machine

NO_BACKFILL, EASY, CONSERVATIVE, GREEDY = range(4)
BACKFILLS = {"none": NO_BACKFILL, "easy": EASY, "conservative": CONSERVATIVE, "greedy": GREEDY}

State = TypeVar("State", bound=tuple)


@dataclass(frozen=True)
class Rules:
    machine: Machine
    scorer: scoring.Scorer
    backfill: int = EASY
    placement: int = placement.ANY
    guard: float = np.inf
    backfill_shortest_first: bool = False


class Kernel(NamedTuple):
    """It holds no runtime of any unfinished job, so no decision can depend on one."""

    settings: Any
    ledger: ledger.Ledger
    scoring: scoring.Scoring
    queue: queue.Queue
    running: running.Running
    hosts: placement.Hosts
    cabinets: cabinets.Cabinets
    plan: plan.Plan


def new_kernel(rules: Rules, capacity: int) -> Kernel:
    """A kernel with space for `capacity` jobs."""
    procs = rules.machine.procs
    settings = record(layout(backfill="i8", guard="f8"))
    settings["backfill"], settings["guard"] = rules.backfill, rules.guard
    listed = rules.scorer.kind != scoring.FIXED or rules.backfill == CONSERVATIVE
    return Kernel(
        settings,
        ledger.new(capacity),
        scoring.new(capacity, rules.scorer, rules.backfill_shortest_first),
        queue.new(capacity, procs, listed, backfilled=rules.backfill != NO_BACKFILL),
        running.new(capacity),
        placement.new(capacity, 4 * capacity + procs, rules.machine, rules.placement),
        cabinets.new(rules.machine.cabinets or (0,), rules.backfill in (NO_BACKFILL, GREEDY)),
        plan.new(capacity, procs),
    )


def carried_over(old: State, larger: State) -> State:
    """Copy a state into a new one with longer arrays."""

    def carry(source: Any, target: Any) -> Any:
        if isinstance(source, tuple):
            return carried_over(source, target)
        if isinstance(source, np.ndarray) and len(target) > len(source):
            target[: len(source)] = source
            return target
        return source

    return type(old)(*map(carry, old, larger))


def with_space_to_decide(kernel: Kernel) -> Kernel:
    """Compiled code cannot allocate, so the record of granted hosts grows here."""
    hosts = kernel.hosts
    if hosts.state["grants"] + hosts.state["procs"] <= len(hosts.grants):
        return kernel
    return kernel._replace(hosts=hosts._replace(grants=np.tile(hosts.grants, 2)))


def check_scores(kernel: Kernel, rules: Rules, name: str) -> None:
    if rules.scorer.failures:
        failure = rules.scorer.failures[0]
        if not isinstance(failure, Exception):
            raise failure
        raise BatwiseError(f"{name}: the order raised {failure!r}") from failure
    if kernel.scoring.state["invalid"]:
        raise BatwiseError(
            f"{name}: the order raised an exception or returned NaN; every job needs a number"
        )
