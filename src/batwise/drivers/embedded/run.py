"""Simulate a workload in this process, under a policy that the kernel runs."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from batwise.drivers.embedded import loop
from batwise.drivers.embedded.engine import Engine
from batwise.drivers.estimates import LogEstimates
from batwise.drivers.picker import picker_for
from batwise.errors import BatwiseError
from batwise.kernel import scoring
from batwise.kernel.ledger import NEVER, Ledger
from batwise.kernel.processors import decisions, state
from batwise.kernel.processors.state import Kernel, Rules
from batwise.platforms.machine import Machine
from batwise.platforms.outages import Outages
from batwise.policies.policy import ORACLE, Policy
from batwise.prediction.runtime.forecast import codes
from batwise.schedules.energy import with_energy
from batwise.schedules.schedule import Allocations, Attempts, Schedule
from batwise.workloads.alike import numbered
from batwise.workloads.schema import column
from batwise.workloads.workload import Workload


def run_embedded(
    workload: Workload, policy: Policy, machine: Machine, outages: Outages | None = None
) -> Schedule:
    rules = policy.rules(machine, outages)
    engine = new_engine(workload, policy, rules, outages)
    picker = picker_for(rules, engine.kernel)

    def attend(kernel: Kernel) -> Kernel:
        scoring.check(kernel.scoring, rules.scorer, policy.name)
        if picker:
            picker.finish_turn(kernel)
        return state.with_space(kernel, rules)

    seconds = engine.run(attend, policy.name)
    scoring.check(engine.kernel.scoring, rules.scorer, policy.name)
    ledger, grants = engine.kernel.ledger, grants_of(engine.kernel)
    del engine  # its arrivals and its queue, which for a large log take gigabytes
    return schedule_of(workload, policy, machine, outages, ledger, grants, seconds)


def grants_of(kernel: Kernel) -> np.ndarray:
    return kernel.hosts.grants[: kernel.hosts.state["grants"]]


def new_engine(workload: Workload, policy: Policy, rules: Rules, outages: Outages | None) -> Engine:
    arrivals = arrivals_of(workload)
    if policy.estimate == ORACLE:
        arrivals["estimate"] = arrivals["runtime"]
    if rules.scorer.reads_scripts:
        arrivals["script"] = codes.script_codes(workload)
        arrivals["array"] = codes.array_codes(workload)
    kernel, predictor = state.new_kernel(rules, len(arrivals)), policy.predictor()
    if rules.scorer.labelled:
        kernel = kernel._replace(scoring=labelled(kernel.scoring, workload.jobs))
    estimates = None if predictor is None else LogEstimates(predictor, workload)
    return Engine(decisions, kernel, loop.new_world(arrivals, rules.machine, outages), estimates)


def labelled(shown: scoring.Scoring, jobs: pd.DataFrame, *more: str) -> scoring.Scoring:
    """Let an order read each job's user and queue, and some more columns."""
    columns = [jobs["user"], column(jobs, "queue"), *(jobs[name] for name in more)]
    labels, names = pd.MultiIndex.from_arrays(columns).factorize()
    return scoring.labelled(shown, labels, names.tolist(), ("user", "queue", *more))


def start_times(arrivals: np.ndarray, rules: Rules) -> np.ndarray:
    """Simulate, and return only when each job starts, or infinity: the short way, for training."""
    engine = Engine(decisions, state.new_kernel(rules, len(arrivals)), loop.new_world(arrivals))
    engine.run(lambda kernel: state.with_space(kernel, rules))
    return engine.kernel.ledger.jobs["start"]


def arrivals_of(workload: Workload) -> np.ndarray:
    jobs = workload.jobs
    unknown = jobs["runtime"].isna()
    if unknown.any():
        job = jobs[unknown].iloc[0]
        profile = (workload.profiles or {}).get(job.get("profile"), {})
        raise BatwiseError(
            f"{workload.where}: job {job['id']} has a {profile.get('type')} "
            "profile, and the embedded engine simulates only delays; use --engine batsim"
        )
    arrivals = np.zeros(len(jobs), loop.ARRIVAL)
    arrivals["submit"] = jobs["submit"]
    arrivals["procs"] = jobs["procs"].clip(upper=np.iinfo(np.int32).max)
    arrivals["walltime"] = arrivals["estimate"] = jobs["walltime"]
    arrivals["runtime"] = np.minimum(jobs["runtime"], jobs["walltime"])
    arrivals["user"], arrivals["array"] = pd.factorize(jobs["user"])[0], -1
    arrivals["kind"] = kinds_of(arrivals)
    return arrivals


def kinds_of(arrivals: np.ndarray) -> np.ndarray:
    """A code for each user, processors and walltime, from 0 as they first appear."""
    names = "user", "procs", "walltime"
    return numbered([pd.Series(arrivals[name], copy=False) for name in names])[0]


def schedule_of(
    workload: Workload,
    policy: Policy,
    machine: Machine,
    outages: Outages | None,
    ledger: Ledger,
    grants: np.ndarray,
    seconds: float | None,
    preempted: Sequence[int] = (),
) -> Schedule:
    """The schedule of a finished run. `grants` are ranges of hosts: `job`, `first`, `stop`.

    `preempted` are those of the ledger's interruptions that were not for an outage.
    """
    held = _by_job(grants)
    log, ran = workload.jobs, np.isfinite(ledger.jobs["start"])
    jobs = log.filter(["id", "user", "submit", "procs", "walltime", "profile"]).assign(
        start=np.where(ran, ledger.jobs["start"], np.nan),
        finish=np.where(ran, ledger.jobs["end"], np.nan),
        killed=ran & (log["runtime"] >= log["walltime"]),
    )
    attempts, switches = None, None
    if ledger.state["interruptions"]:
        held, attempts = _without_attempts(held, ledger)
    if len(preempted):
        cut = ledger.interruptions[preempted]
        lost = (cut["end"] - cut["start"] - cut["kept"]) * ledger.jobs["procs"][cut["job"]]
        sums = partial(np.bincount, cut["job"], minlength=len(jobs))
        jobs = jobs.assign(
            kept=sums(cut["kept"]), preemptions=sums(), lost_work=sums(lost), cancelled=False
        )
    if ledger.state["switches"]:
        table = pd.DataFrame(ledger.switches[: ledger.state["switches"]])
        switches = table.assign(last=table["stop"] - 1)[["time", "first", "last", "on"]]
    named = workload.name, policy.name, machine
    schedule = Schedule(*named, jobs, held, seconds, None, outages, attempts, switches)
    return with_energy(schedule)


def _by_job(grants: np.ndarray) -> Allocations:
    """The ranges of hosts by job. They may take a gigabyte, so they are sorted where they are."""
    order = np.argsort(grants["job"], kind="stable")
    for name in ("job", "first", "stop"):
        grants[name] = grants[name][order]
    del order
    return Allocations(grants["job"], grants["first"], grants["stop"] - 1)


def _without_attempts(held: Allocations, ledger: Ledger) -> tuple[Allocations, Attempts]:
    """Part the hosts of each job's last attempt from those of the attempts that were cut short."""
    runs = pd.DataFrame(ledger.interruptions[: ledger.state["interruptions"]])
    runs = runs[["job", "start", "end"]].set_axis(["row", "start", "finish"], axis=1)
    nth = pd.MultiIndex.from_arrays([runs["row"], runs.groupby("row").cumcount()])
    so_far = pd.Series(held.last - held.first + 1).groupby(held.row).cumsum().to_numpy()
    attempt = nth.get_indexer(
        pd.MultiIndex.from_arrays([held.row, (so_far - 1) // ledger.jobs["procs"][held.row]])
    )
    launched = (runs["start"] != NEVER).to_numpy()
    cut = (attempt >= 0) & launched[attempt]
    lost = Allocations((launched.cumsum() - 1)[attempt[cut]], held.first[cut], held.last[cut])
    own = Allocations(*(part[attempt < 0] for part in held))
    return own, Attempts(runs[launched].reset_index(drop=True), lost)
