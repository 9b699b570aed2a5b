"""The table that both drivers yield, and from which all metrics come."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from batwise.platforms.machine import Machine
from batwise.platforms.outages import Outages

SLOWDOWN_FLOOR = 10.0
"""Seconds. A shorter job counts as this long, so that tiny jobs do not swamp the mean."""


class Allocations(NamedTuple):
    """One entry for each run of consecutive hosts that a job held, a job's runs in rising order."""

    row: np.ndarray
    """The job's position in `Schedule.jobs`."""
    first: np.ndarray
    last: np.ndarray


class Attempts(NamedTuple):
    """Runs that an outage or preemption cut short. Their jobs were queued again."""

    runs: pd.DataFrame
    """`row` (the job's position in `Schedule.jobs`), `start` and `finish`."""
    allocations: Allocations
    """Its rows are positions in `runs`."""


@dataclass(frozen=True, eq=False)
class Schedule:
    """When and where each job ran.

    `jobs` is in submit order, with `id`, `user`, `submit`, `procs`, `walltime`, `start`, `finish`
    and `killed` (it reached its walltime). A rejected job's start and finish are NaN. It also has
    `profile` if the workload names profiles, and `energy` (joules) if that is known.

    Where jobs can be preempted it has their `preemptions`, the processor-seconds of `lost_work`,
    whether preemption `cancelled` them, and the seconds `kept` of their earlier runs.
    """

    workload: str
    policy: str
    machine: Machine
    jobs: pd.DataFrame
    allocations: Allocations
    engine_seconds: float | None = None
    joules: float | None = None
    """The whole machine's energy, idle hosts included."""
    outages: Outages | None = None
    interrupted: Attempts | None = None
    """A job's own start and finish are those of its last attempt."""
    switches: pd.DataFrame | None = None
    """Hosts `first` to `last` began at `time` to be switched `on`, or else off; in time order."""
    gpus: int = 0
    """The machine's, if `jobs` says how many `gpus` each held."""
    fragmentation: float | None = None
    """Of a GPU cluster, whose hosts are its GPUs: the mean share that was free but of no use."""

    def completed(self) -> pd.DataFrame:
        """The jobs that ran, with their `wait`, `run` and bounded slowdown `bsld`."""
        ran = self.jobs["start"].notna()
        jobs = self.jobs if ran.all() else self.jobs[ran]
        wait, run = jobs["start"] - jobs["submit"], jobs["finish"] - jobs["start"]
        if "kept" in jobs:
            wait, run = wait - jobs["kept"], run + jobs["kept"]
        return jobs.assign(wait=wait, run=run, bsld=bounded_slowdown(wait, run))


def bounded_slowdown(wait: np.ndarray, run: np.ndarray) -> np.ndarray:
    return np.maximum(1.0, (wait + run) / np.maximum(run, SLOWDOWN_FLOOR))


def attempts_as_jobs(schedule: Schedule) -> Schedule:
    """With a row after the jobs for each run that was cut short: job 12's first is `12#1`."""
    if schedule.interrupted is None or schedule.interrupted.runs.empty:
        return schedule
    runs, held = schedule.interrupted
    jobs = schedule.jobs.astype({"id": str})
    extra = jobs.iloc[runs["row"]].drop(columns="energy", errors="ignore")
    numbers = runs.groupby("row")["start"].rank(method="first").astype(int).astype(str)
    extra = extra.assign(
        id=extra["id"] + "#" + numbers.to_numpy(),
        start=runs["start"].to_numpy(),
        finish=runs["finish"].to_numpy(),
        killed=False,
        **dict.fromkeys(extra.columns.intersection(["kept", "preemptions", "lost_work"]), 0),
        interrupted=True,
    )
    held = held._replace(row=held.row + len(jobs))
    return replace(
        schedule,
        jobs=pd.concat([jobs.assign(interrupted=False), extra], ignore_index=True),
        allocations=Allocations(*map(np.concatenate, zip(schedule.allocations, held, strict=True))),
        interrupted=None,
    )


def attempts_of(ids: pd.Series, cut_short: pd.DataFrame, held: Allocations) -> Attempts:
    """From rows such as `12#1` that were read. A row is -1 where the job itself is not in `ids`."""
    rows = pd.Index(ids.astype(str)).get_indexer(cut_short["id"].str.rpartition("#")[0])
    return Attempts(cut_short[["start", "finish"]].reset_index(drop=True).assign(row=rows), held)
