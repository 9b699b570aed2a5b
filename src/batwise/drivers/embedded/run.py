"""Simulate a workload in this process."""

import time

import numpy as np
import pandas as pd

from batwise import progress
from batwise.drivers.embedded import loop
from batwise.drivers.handler import Estimates
from batwise.errors import BatwiseError
from batwise.kernel import state
from batwise.kernel.compiling import bound
from batwise.kernel.state import Kernel, Rules
from batwise.platforms.machine import Machine
from batwise.policies.policy import ORACLE, Policy
from batwise.prediction.runtime.replay import jobs_of
from batwise.prediction.runtime.scripts import blaming
from batwise.schedules.metrics import with_energy
from batwise.schedules.schedule import Allocations, Schedule
from batwise.workloads.workload import Workload

_INSTANTS = 20_000
"""Played between returns to Python, where progress shows and Ctrl-C is heard."""


def run_embedded(workload: Workload, policy: Policy, machine: Machine) -> Schedule:
    arrivals = arrivals_of(workload)
    if policy.estimate == ORACLE:
        arrivals["estimate"] = arrivals["runtime"]
    rules, predictor = policy.rules(machine), policy.predictor()
    kernel, world = state.new_kernel(rules, len(arrivals)), loop.new_world(arrivals)
    if predictor is not None:
        estimates, known = Estimates(predictor), jobs_of(workload)
        world.state["estimated"] = 0
    advance = bound(loop.advance, kernel, world, _INSTANTS)  # compiles before the clock starts
    with progress.bar(policy.name, len(arrivals)) as advance_bar, blaming(policy.estimate):
        began, shown = time.perf_counter(), 0
        while (outcome := advance(kernel, world, _INSTANTS)) != loop.DONE:
            number = int(kernel.ledger.state["jobs"])
            if outcome == loop.NEEDS_ESTIMATE:
                if known[number].procs <= machine.procs:
                    arrivals[number]["estimate"] = estimates.of(known[number], kernel)
                world.state["estimated"] = number + 1
            if outcome == loop.PAUSED or number % 1000 == 0:
                kernel = state.with_space_to_decide(kernel)
                state.check_scores(kernel, rules, policy.name)
                advance_bar(number - shown)
                shown = number
        seconds = time.perf_counter() - began
    state.check_scores(kernel, rules, policy.name)
    jobs, allocations = _jobs(workload, kernel), _allocations(kernel)
    return with_energy(Schedule(workload.name, policy.name, machine, jobs, allocations, seconds))


def start_times(arrivals: np.ndarray, rules: Rules) -> np.ndarray:
    """Only when each job starts, infinity if never: the short way, for training."""
    kernel, world = state.new_kernel(rules, len(arrivals)), loop.new_world(arrivals)
    while loop.advance(kernel, world, _INSTANTS) != loop.DONE:
        kernel = state.with_space_to_decide(kernel)
    return kernel.ledger.jobs["start"]


def arrivals_of(workload: Workload) -> np.ndarray:
    jobs = workload.jobs
    unknown = jobs["runtime"].isna()
    if unknown.any():
        job = jobs[unknown].iloc[0]
        profile = (workload.profiles or {}).get(job.get("profile"), {})
        raise BatwiseError(
            f"{workload.source or workload.name}: job {job['id']} has a {profile.get('type')} "
            "profile, and the embedded engine simulates only delays; use --engine batsim"
        )
    arrivals = np.zeros(len(jobs), loop.ARRIVAL)
    arrivals["submit"] = jobs["submit"]
    arrivals["procs"] = jobs["procs"].clip(upper=np.iinfo(np.int32).max)
    arrivals["walltime"] = arrivals["estimate"] = jobs["walltime"]
    arrivals["runtime"] = np.minimum(jobs["runtime"], jobs["walltime"])
    arrivals["user"] = pd.factorize(jobs["user"])[0]
    requests = [arrivals["user"], arrivals["procs"], arrivals["walltime"]]
    arrivals["kind"] = jobs.groupby(requests, sort=False).ngroup()
    return arrivals


def _jobs(workload: Workload, kernel: Kernel) -> pd.DataFrame:
    log, ledger = workload.jobs, kernel.ledger.jobs
    ran = np.isfinite(ledger["start"])
    return log.filter(["id", "user", "submit", "procs", "walltime", "profile"]).assign(
        start=np.where(ran, ledger["start"], np.nan),
        finish=np.where(ran, ledger["end"], np.nan),
        killed=ran & (log["runtime"] >= log["walltime"]),
    )


def _allocations(kernel: Kernel) -> Allocations:
    grants = kernel.hosts.grants[: kernel.hosts.state["grants"]]
    grants = grants[np.argsort(grants["job"], kind="stable")]
    return Allocations(grants["job"], grants["first"], grants["stop"] - 1)
