"""Run one policy on one log, on either driver."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from batwise.drivers.embedded.run import run_embedded
from batwise.errors import BatwiseError, warn
from batwise.files.outputs import StrPath
from batwise.platforms.machine import Machine
from batwise.platforms.simgrid import read_platform
from batwise.policies.learned import LearnedOrder
from batwise.policies.policy import Policy
from batwise.policies.presets import PolicyLike, resolve_policy
from batwise.prediction.runtime.catalog import warn_if_fitted_on
from batwise.schedules.schedule import Schedule
from batwise.workloads.read import Log, read_log
from batwise.workloads.workload import Workload

ENGINES = ("embedded", "batsim")
MOST_PROCS = 50_000_000


def simulate(
    log: Log,
    policy: PolicyLike = "fcfs",
    *,
    backfill: str | None = None,
    estimate: Any = None,
    placement: str | None = None,
    guard: float | str | None = None,
    procs: int | None = None,
    platform: StrPath | None = None,
    engine: str = "embedded",
) -> Schedule:
    """Schedule a log's jobs. Options that are left out are the policy's own.

    The machine is the SimGrid `platform`, else `procs` processors, else the log's own size.
    """
    if engine not in ENGINES:
        raise BatwiseError(f"unknown engine {engine!r}; choose from {', '.join(ENGINES)}")
    resolved = resolve_policy(
        policy, backfill=backfill, estimate=estimate, placement=placement, guard=guard
    )
    workload = read_log(log, procs=procs)
    machine = _machine(workload, procs, platform)
    _check(workload, resolved, machine)
    if engine == "embedded":
        return run_embedded(workload, resolved, machine)
    from batwise.drivers.batsim.launch import run_batsim  # pybatsim is slow to import

    return run_batsim(
        replace(workload, procs=machine.procs),
        resolved,
        machine,
        platform=None if platform is None else Path(platform),
        energy=machine.idle_watts is not None,
    )


def _machine(workload: Workload, procs: int | None, platform: StrPath | None) -> Machine:
    if platform is None:
        return Machine(workload.machine_size())
    machine = read_platform(platform)
    if procs not in (None, machine.procs):
        raise BatwiseError(f"{platform} has {machine.procs} hosts, but --procs says {procs}")
    return machine


def _check(workload: Workload, policy: Policy, machine: Machine) -> None:
    if machine.procs > MOST_PROCS:
        raise BatwiseError(f"{machine.procs:,} processors are more than the {MOST_PROCS:,} allowed")
    if workload.jobs["procs"].min() > machine.procs:
        raise BatwiseError(f"{workload.name}: no job fits in {machine.procs} processors")
    if policy.placement == "cabinet" and not machine.cabinets:
        warn("the machine has no cabinets, so `cabinet` places as `any` does; give --platform")
    if isinstance(policy.order, LearnedOrder):
        policy.order.warn_if_trained_on(workload)
    if (predictor := policy.predictor()) is not None:
        warn_if_fitted_on(predictor, workload)
