"""The jobs of one run at a site, in the order in which they reach the controller."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from batwise.drivers.embedded.loop import ARRIVAL, CANCELLATION
from batwise.errors import warn
from batwise.sites.config.site import SiteWorkload, counted
from batwise.sites.jobs.completing import together
from batwise.sites.jobs.requests import Requests, requests_of
from batwise.sites.jobs.requeues import RESTARTED
from batwise.sites.jobs.scripts import arrays_of
from batwise.sites.jobs.unfinished import whole_runtimes
from batwise.sites.kernel.dependencies import Dependencies
from batwise.sites.kernel.state import Present
from batwise.sites.model.dependencies import graph_of
from batwise.workloads.others import CANCELLED_AFTER
from batwise.workloads.schema import column

JITTER_SECONDS = 5.0
_LIMIT_CHECK = 30.0
"""Seconds between the controller's checks of time limits."""


class Stretch(NamedTuple):
    """Some of a site's counted jobs, by row, with the gaps between them divided by `load`."""

    first: int = 0
    stop: int | None = None
    load: float = 1.0


WHOLE = Stretch()


@dataclass(frozen=True, eq=False)
class Arrivals:
    rows: np.ndarray
    """Of `SiteJobs.table`."""
    jobs: np.ndarray
    submissions: np.ndarray
    dependencies: Dependencies
    cancellations: np.ndarray
    present: Present | None = None

    def jittered(self, seed: int) -> Self:
        """Each a few seconds later. Their order stays, and so do their ties."""
        times, jobs, cancellations = (
            self.jobs["submit"],
            self.jobs.copy(),
            self.cancellations.copy(),
        )
        new = np.r_[True, times[1:] != times[:-1]]
        delays = np.random.default_rng(seed).uniform(0, JITTER_SECONDS, new.sum())
        jobs["submit"] = np.sort(times[new] + delays).round(6)[new.cumsum() - 1]
        cancellations["time"] += JITTER_SECONDS
        return replace(self, jobs=jobs, cancellations=cancellations)


class SiteJobs:
    """All that follows from a site's log, whatever is changed at the site.

    `table` has the counted jobs and then the others. Their times here count from `origin`.
    """

    def __init__(self, workload: SiteWorkload) -> None:
        self.table = table = together(workload)
        self.counted, self._recorded = len(workload.jobs), workload.recorded
        submitted = column(table, "submitted").to_numpy()
        first = max(workload.begins, min(submitted.min(), table["submit"].min()))
        self.origin = min(0.0, first // 3600 * 3600) if workload.begins == -np.inf else first // 1
        self.begins = workload.begins - self.origin
        self.submit, self._submitted = (
            times - self.origin if self.origin else times  # which shares the table's memory
            for times in (table["submit"].to_numpy(), submitted)
        )
        value, self.graph = workload.recorded.settings.value, graph_of(table)
        # A job may outlive its limit by as long as the site takes to end it.
        longest = table["walltime"] + value("OverTimeLimit") + _LIMIT_CHECK + value("KillWait")
        self.runtime = np.minimum(
            whole_runtimes(table, workload.recorded.preempts()), longest.to_numpy()
        )

    @cached_property
    def requests(self) -> Requests:
        return requests_of(self.table, self._recorded, inferred=True)

    @cached_property
    def _users(self) -> np.ndarray:
        return pd.factorize(self.table["user"])[0].astype(np.int32)

    def warn_of_dependencies(self, name: str) -> None:
        graph, conditions = self.graph, self.graph.conditions[: self.counted]
        faults = {"on a job that is not in the log": graph.incomplete, "in a cycle": graph.circular}
        for fault, which in faults.items():
            if count := which[conditions[conditions >= 0]].sum():
                jobs = counted(count, "job")
                warn(f"{name}: {jobs} with a dependency {fault}; the logged eligible time is used")

    def logged_runs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each job's last start and its end. A log without waits is taken to have had none."""
        table = self.table
        waits = table["wait"].fillna(table["runtime"] * 0) + table.get(RESTARTED, 0)
        start = self.submit + waits.fillna(np.inf).to_numpy()
        return start, start + table["runtime"].fillna(np.inf).to_numpy()

    def begin_of(self, stretch: Stretch) -> float:
        """From when on it is simulated."""
        return max(self.begins, self.submit[stretch.first]) if stretch.first else self.begins

    def arrivals(
        self, stretch: Stretch, submissions: np.ndarray, walltimes: np.ndarray
    ) -> Arrivals:
        """Of those jobs, with the others that were there meanwhile. The arrays are by request.

        Their `kind` is left to the caller, who may yet change their processors.
        """
        begins, stop = self.begin_of(stretch), min(stretch.stop or self.counted, self.counted)
        cancelled = self.submit + np.asarray(self.table.get(CANCELLED_AFTER, np.nan))
        present = ~(cancelled <= np.maximum(self.submit, begins))
        if stop < self.counted:
            present &= self.submit < self.submit[stop]
            present[stop : self.counted], present[stretch.first : stop] = False, True
        time, running = self.submit.copy(), np.zeros(len(present), bool)
        if begins > -np.inf:
            # Those that ran then start when they did, and those that waited arrive with their age.
            start, end = self.logged_runs()
            earlier = self.submit < begins
            present &= (end > begins) | ~earlier
            present[stretch.first : stop], running = True, earlier & (start < begins)
            time = np.where(running, start, np.maximum(time, begins))
        aged = time - self.submit
        if len(self.graph.triggers):
            depends = self.graph.decided_by(present) & (aged == 0)
            time[depends] = np.maximum(self._submitted[depends], begins)
        rows = np.flatnonzero(present)
        rows = rows[self._order(rows, time[rows])]
        rows = rows.astype(np.int32)
        asked = self.requests.numbers[rows]
        jobs, submissions = np.zeros(len(rows), ARRIVAL), submissions.take(asked)
        submissions["array"], submissions["throttle"] = (its[rows] for its in arrays_of(self.table))
        submissions["held"], submissions["aged"] = (
            (time - self._submitted)[rows].clip(0),
            aged[rows],
        )
        jobs["runtime"], jobs["walltime"] = self.runtime[rows], walltimes[asked]
        anchor = max(begins, self.submit[stretch.first]) if stretch.load != 1 else 0.0
        jobs["submit"] = _pressed(time[rows], anchor, stretch.load)
        if running.any():  # they are there from the beginning, with what is left of them
            done = (begins - time[rows]) * running[rows]
            jobs["runtime"], jobs["walltime"] = (
                np.maximum(jobs[n] - done, 1) for n in ("runtime", "walltime")
            )
            jobs["submit"] = np.maximum(jobs["submit"], begins)
        jobs["estimate"], jobs["procs"], jobs["array"] = jobs["walltime"], submissions["procs"], -1
        jobs["user"] = pd.factorize(self._users[rows])[0]
        numbers = np.flatnonzero(np.isfinite(cancelled[rows]))
        cancellations = np.zeros(len(numbers), CANCELLATION)
        cancellations["time"], cancellations["job"] = (
            _pressed(cancelled[rows[numbers]], anchor, stretch.load),
            numbers,
        )
        cancellations.sort(order=["time", "job"])
        return Arrivals(rows, jobs, submissions, self.graph.among(rows, submissions), cancellations)

    def _order(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """By time. An array's tasks stay together, though some are counted and some not."""
        if len(self.table) == self.counted or "array_id" not in self.table:
            return np.argsort(times, kind="stable")
        arrays = self.table["array_id"].to_numpy()[rows]
        firsts = pd.Series(rows).groupby(arrays).transform("min").fillna(pd.Series(rows))
        return np.lexsort((firsts, times))


def _pressed(times: np.ndarray, anchor: float, load: float) -> np.ndarray:
    if load == 1:
        return times
    return np.where(times > anchor, anchor + (times - anchor) / load, times).round(6)
