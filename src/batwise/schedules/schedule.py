"""The table that both drivers yield, and from which all metrics come."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from batwise.platforms.machine import Machine

SLOWDOWN_FLOOR = 10.0
"""Seconds. A shorter job counts as this long, so that tiny jobs do not swamp the mean."""


class Allocations(NamedTuple):
    """One entry for each run of consecutive hosts that a job held, a job's runs in rising order."""

    row: np.ndarray
    """The job's position in `Schedule.jobs`."""
    first: np.ndarray
    last: np.ndarray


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

    def completed(self) -> pd.DataFrame:
        """The jobs that ran, with their `wait`, `run` and bounded slowdown `bsld`."""
        jobs = self.jobs[self.jobs["start"].notna()]
        wait, run = jobs["start"] - jobs["submit"], jobs["finish"] - jobs["start"]
        return jobs.assign(wait=wait, run=run, bsld=bounded_slowdown(wait, run))


def bounded_slowdown(wait: np.ndarray, run: np.ndarray) -> np.ndarray:
    return np.maximum(1.0, (wait + run) / np.maximum(run, SLOWDOWN_FLOOR))
