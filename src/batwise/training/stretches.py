"""Pieces of a log to try policies on. Each generation gets new ones, so none is learned."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from batwise.drivers.embedded.run import arrivals_of
from batwise.errors import BatwiseError
from batwise.policies.presets import resolve_policy
from batwise.training.objective import Outcome, outcome_of, waits_under
from batwise.workloads.workload import Workload

JOBS = 6000
"""Weeks to months of a typical log: long enough for a starved job to show."""


@dataclass(frozen=True, eq=False)
class Site:
    """A training log, with each job's wait under FCFS with EASY."""

    arrivals: np.ndarray
    procs: int
    waits: np.ndarray

    @classmethod
    def of(cls, workload: Workload) -> Self:
        arrivals, procs = arrivals_of(workload), workload.machine_size()
        arrivals = _renumbered(arrivals[arrivals["procs"] <= procs])
        waits = waits_under(resolve_policy("fcfs"), arrivals, procs)
        if not waits.any():
            raise BatwiseError(f"{workload.name}: no job ever waits, so there is nothing to tune")
        return cls(arrivals, procs, waits)

    def easy(self) -> Outcome:
        return outcome_of(self.arrivals, self.waits)

    def congested(self, random: np.random.Generator) -> tuple[np.ndarray, int]:
        """A stretch as it was, around a job drawn in proportion to its wait.

        A log's mean slowdown and its worst wait are both made in a few such periods.
        """
        waited = np.cumsum(self.waits + 1)
        around = np.searchsorted(waited, random.random() * waited[-1])
        first = around - int(random.uniform(0.2, 0.9) * JOBS)
        first = max(0, min(first, len(self.arrivals) - JOBS))
        return _renumbered(self.arrivals[first : first + JOBS].copy()), self.procs

    def varied(self, random: np.random.Generator) -> tuple[np.ndarray, int]:
        """A made-up site: stretches laid over each other on a larger machine, at another load."""
        layers, load = int(random.choice([1, 2, 4])), random.uniform(0.75, 1.1)
        count, parts = min(JOBS // layers, len(self.arrivals)), []
        for layer in range(layers):
            first = random.integers(len(self.arrivals) - count + 1)
            part = self.arrivals[first : first + count].copy()
            part["submit"] = np.floor((part["submit"] - part["submit"][0]) / load)
            for column in ("user", "kind"):
                part[column] = part[column] * layers + layer
            parts.append(part)
        jobs = np.concatenate(parts)
        return _renumbered(jobs[np.argsort(jobs["submit"], kind="stable")]), self.procs * layers


def _renumbered(arrivals: np.ndarray) -> np.ndarray:
    for column in ("user", "kind"):
        arrivals[column] = pd.factorize(arrivals[column])[0]
    return arrivals
