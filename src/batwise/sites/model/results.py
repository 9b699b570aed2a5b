"""What one run at a site came to, for the jobs that are counted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from batwise.errors import warn
from batwise.platforms.machine import Machine
from batwise.schedules.schedule import Allocations, Attempts, Schedule
from batwise.sites.config.site import SiteWorkload, counted
from batwise.sites.kernel.jobs import MOST_PREEMPTIONS
from batwise.sites.kernel.state import REASONS, Kernel
from batwise.sites.kernel.tables import GPUS
from batwise.sites.kernel.timers import REACTION
from batwise.sites.model.arrivals import Arrivals, SiteJobs, Stretch
from batwise.sites.model.cpu_numbers import RUN, allocations_of
from batwise.workloads.allocator import release_memory
from batwise.workloads.schema import column


@dataclass(frozen=True, eq=False)
class Run:
    workload: SiteWorkload
    site_jobs: SiteJobs
    stretch: Stretch
    arrivals: Arrivals
    kernel: Kernel
    policy: str
    seconds: float

    @property
    def rows(self) -> slice:
        """Of the workload's jobs."""
        return slice(*slice(*self.stretch[:2]).indices(self.site_jobs.counted)[:2])

    @cached_property
    def numbers(self) -> np.ndarray:
        """The kernel's number of each of those jobs."""
        numbers = np.zeros(len(self.site_jobs.table), np.int32)
        numbers[self.arrivals.rows] = np.arange(len(self.arrivals.rows))
        return numbers[self.rows]

    @cached_property
    def interruptions(self) -> pd.DataFrame:
        """The runs that were cut short, by the kernel's numbers. `last` ones ended their job."""
        count, ledger = self.kernel.ledger.state["interruptions"], self.kernel.ledger
        runs = pd.DataFrame(ledger.interruptions[:count]).join(
            pd.DataFrame(self.kernel.attempts[:count])
        )
        never_again = np.isinf(ledger.jobs["start"][runs["job"]])
        return runs.assign(last=never_again & ~runs["job"].duplicated(keep="last"))

    @cached_property
    def times(self) -> dict[str, np.ndarray]:
        """When each job was eligible (`submit`), and its last run's `start` and `finish`.

        They are on the workload's clock. Where runs can be cut short, also what came of those.
        """
        numbers, ledger, origin = self.numbers, self.kernel.ledger.jobs, self.site_jobs.origin
        start, finish, found = ledger["start"], ledger["end"], {}
        if self.kernel.state["interrupts"] or self.workload.site.preempts():
            runs, start, finish = self.interruptions, start.copy(), finish.copy()
            last, preempted = runs[runs["last"]], runs[runs["preempted"]]
            start[last["job"]], finish[last["job"]] = last["start"], last["end"]
            lost = (preempted["end"] - preempted["start"] - preempted["kept"]) * preempted["cpus"]
            found = {
                "kept": np.bincount(runs["job"], runs["kept"], len(start))[numbers].astype(float),
                "preemptions": np.bincount(preempted["job"], minlength=len(start))[numbers],
                "lost_work": np.bincount(preempted["job"], lost, len(start))[numbers].astype(float),
                "cancelled": np.isin(numbers, last["job"]),
            }
        start, finish, arrived = start[numbers], finish[numbers], ledger["submit"][numbers]
        never, submit = np.isinf(start), self.kernel.jobs["eligible"][numbers]
        # Slurm dates a dependent job's or a throttled task's wait from the pass that finds it free.
        noticed = (submit > arrived) | (self.arrivals.submissions["throttle"][numbers] > 0)
        submit[noticed] += REACTION
        np.minimum(submit, start, out=submit)
        submit[never], start[never], finish[never] = arrived[never], np.nan, np.nan
        # One that was running when the simulation began had been at it for so long.
        earlier = self.site_jobs.runtime[self.rows] - self.arrivals.jobs["runtime"][numbers]
        submit += origin - earlier
        start += origin - earlier
        finish += origin
        return {"submit": submit, "start": start, "finish": finish, **found}

    def waits(self) -> np.ndarray:
        """NaN for a job that never starts."""
        return self.times["start"] - self.times["submit"] - self.times.get("kept", 0.0)

    def dropped_work(self) -> float:
        """The CPU-seconds left undone of the jobs that no figure counts.

        Those are the jobs that the log does not see to their end. The later one starts, the less it
        has done when its user cancels it, and the less work the counted jobs compete with.
        """
        numbers = np.flatnonzero(self.arrivals.rows >= self.site_jobs.counted)
        jobs = self.kernel.ledger.jobs[numbers]
        ran, left = np.isfinite(jobs["end"]), self.arrivals.jobs["runtime"][numbers]
        left[ran] -= (jobs["end"][ran] - jobs["start"][ran]).clip(0, left[ran])
        return float(left @ self.site_jobs.table["procs"].to_numpy()[self.arrivals.rows[numbers]])

    def waited_for(self) -> pd.DataFrame:
        """Each job's seconds of waiting by reason, if the run was asked to explain."""
        return pd.DataFrame(self.kernel.waited[self.numbers], columns=list(REASONS), dtype=float)

    def jobs(self) -> pd.DataFrame:
        """The Schedule's table, with where each job ran and what it held. Memory is KiB."""
        log, held = self.workload.jobs[self.rows].reset_index(drop=True), self.kernel.jobs
        ran, numbers = ~np.isnan(self.times["start"]), self.numbers
        names = pd.array([part.name for part in self.workload.site.partitions], str)
        places = self.kernel.tables.alternatives["partition"][held["alternative"][numbers]]
        partitions, logged = pd.Series(names.take(places)), column(log, "queue")
        # Most often it is the log's own column, which then takes no more memory.
        moved = ran & (partitions != logged)
        partitions = logged.mask(moved, partitions) if moved.any() else logged
        columns: dict[str, Any] = {
            name: log[name] for name in ("id", "user", "submit", "procs", "walltime")
        }
        columns |= {
            "procs": np.where(ran, held["cpus"][numbers], log["procs"]).astype(
                np.int64, copy=False
            ),
            **self.times,
            "killed": ran & (log["runtime"] >= log["walltime"]),
            "partition": partitions,
            "account": column(log, "group"),
            "nodes": held["nodes"][numbers].astype(float),
            "memory": 1024 * held["memory"][numbers].astype(float),
            "gpus": held["gpus"][numbers].astype(float),
        }
        return pd.DataFrame(columns, copy=False)

    def warn(self) -> None:
        """Of the jobs that came to no proper end."""
        name, held = self.workload.name, self.kernel.jobs
        admitted = self.arrivals.submissions["alternatives"][self.numbers] > 0
        if stuck := (np.isnan(self.times["start"]) & admitted).sum():
            count = f"{stuck:,} jobs never start" if stuck > 1 else "1 job never starts"
            warn(f"{name}: {count}, for a limit or nodes that stay down")
        if hounded := (held["preemptions"][self.numbers] == MOST_PREEMPTIONS).sum():
            often = f"being preempted {MOST_PREEMPTIONS} times"
            warn(f"{name}: {counted(hounded, 'job')} cancelled after {often}")

    def schedule(self, numbered: bool = True) -> Schedule:
        """Unless the CPUs are `numbered`, it has no allocations, which no figure needs."""
        runs, rows = self.interruptions, np.full(len(self.kernel.jobs), -1, np.int32)
        rows[self.numbers] = np.arange(len(self.numbers))
        runs = runs.assign(row=rows[runs["job"]], finish=runs["end"])
        earlier = runs[(runs["row"] >= 0) & ~runs["last"]]
        # The runs that were cut short are numbered after the counted jobs.
        places = pd.Series(np.arange(len(earlier)) + len(self.numbers), earlier.index)
        runs["row"] = places.reindex(runs.index).fillna(runs["row"]).astype(int)
        held = Allocations(*np.zeros((3, 0), np.int32))
        if numbered:
            held = allocations_of(self.kernel, self._every_run(rows, runs))
        own, attempts = held.row < len(self.numbers), None
        if len(earlier):
            spans = earlier[["start", "finish"]] + self.site_jobs.origin
            table = spans.assign(row=earlier["row"]).reset_index(drop=True)
            theirs = Allocations(
                held.row[~own] - len(self.numbers), held.first[~own], held.last[~own]
            )
            attempts, held = Attempts(table, theirs), Allocations(*(part[own] for part in held))
        release_memory(len(self.numbers))
        self.warn()
        named = self.workload.name, self.policy, Machine(self.workload.site.cpus)
        gpus = int(self.kernel.tables.capacity[GPUS].sum())
        return Schedule(*named, self.jobs(), held, self.seconds, interrupted=attempts, gpus=gpus)

    def _every_run(self, rows: np.ndarray, cut_short: pd.DataFrame) -> np.ndarray:
        ledger, count = self.kernel.ledger.jobs, len(rows)
        every = np.zeros(count + len(cut_short), RUN)
        given = {"row": rows, "start": ledger["start"], "end": ledger["end"]}
        for name in RUN.names or ():
            every[name][:count] = given[name] if name in given else self.kernel.jobs[name]
            every[name][count:] = cut_short[name]
        kept = (every["row"] >= 0) & (every["start"] < np.inf)
        return every if kept.all() else every[kept]
