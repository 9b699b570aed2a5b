"""The table that both drivers yield, and from which all metrics come."""

from dataclasses import dataclass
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
    """Runs that an outage cut short. Their jobs were queued again."""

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

    def completed(self) -> pd.DataFrame:
        """The jobs that ran, with their `wait`, `run` and bounded slowdown `bsld`."""
        jobs = self.jobs[self.jobs["start"].notna()]
        wait, run = jobs["start"] - jobs["submit"], jobs["finish"] - jobs["start"]
        return jobs.assign(wait=wait, run=run, bsld=bounded_slowdown(wait, run))


def bounded_slowdown(wait: np.ndarray, run: np.ndarray) -> np.ndarray:
    return np.maximum(1.0, (wait + run) / np.maximum(run, SLOWDOWN_FLOOR))
