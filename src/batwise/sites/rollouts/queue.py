"""A site's queue at one instant, and its rollouts in the site's own model.

A rollout simulates the queue until one job starts. Each has its own draw of the runtimes and of
the jobs that will arrive meanwhile, so together they give a distribution of that job's wait.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from batwise.drivers.embedded.loop import ARRIVAL
from batwise.sites.kernel.state import REASONS, Present
from batwise.sites.kernel.tables import SUBMISSION
from batwise.sites.model.model import SiteModel
from batwise.sites.model.run import run_arrivals
from batwise.sites.model.submissions import Submission

ROLLOUTS = 15
_WORK, _SIZE_PER_WORK = 400_000, 75
"""For all the rollouts of one job, in the kernel's own count. It bounds the time of an answer."""
_MOST_JOBS = 30_000
"""Setting up rollouts of so many jobs in all takes as long as that work."""
_DEEP = 1000
"""With more jobs waiting, tracking why one of them waits would take longer than the rollout."""
_PROMPT = 5.0
"""Seconds. Once n rollouts have all started the job within n times this, no more are run."""
_THINNING = 0.02
PLACEMENT = ("first_alternative", "alternatives", "association", "procs")
"""The fields of a submission that follow from the partitions that a job may use."""
SITE_FEATURES = ("site_low", "site_median", "site_high", "site_unfinished")


class Jobs(NamedTuple):
    """In order of arrival. A running job arrives at its start."""

    submissions: np.ndarray
    arrivals: np.ndarray


class Rollouts(NamedTuple):
    """What one job's rollouts came to."""

    waits: np.ndarray
    """Seconds from the question. Infinite if nothing that is known will let it start."""
    unfinished: bool
    """Whether even the first ran out of work, so that the job waits longer than it says."""
    reason: str
    """What it waited for longest: one of the kernel's `REASONS`."""
    partition: str
    """Where it started most often, if it did."""

    def features(self) -> np.ndarray:
        """As `SITE_FEATURES` names them."""
        waits = np.quantile(np.minimum(self.waits, 1e9), (0.1, 0.5, 0.9), method="hazen")
        return np.array([*waits, self.unfinished], np.float32)


class Plan(NamedTuple):
    """How a job would start as the only one that waits, if all others ran to their time limits."""

    start: float
    """Unix time. Infinite if that is not known."""
    nodes: np.ndarray
    """As a row of `Tables.sets`."""
    reasons: list[str]
    """The kernel's, by the time that each would keep it waiting."""


@dataclass(frozen=True, eq=False)
class SiteQueue:
    model: SiteModel
    present: Present
    jobs: Jobs
    """Those in the system, and any whose begin time is still to come."""
    runtimes: np.ndarray
    """A row for each rollout."""
    newcomers: list[Jobs] = field(repr=False)
    """For each rollout, the jobs that are submitted after `present.now`."""

    @property
    def now(self) -> float:
        return self.present.now + self.model.epoch

    def arrival(self, place: int) -> float:
        return float(self.jobs.arrivals["submit"][place]) + self.model.epoch

    def rollouts_of_new(self, submission: Submission, walltime: float, now: float) -> Rollouts:
        submit = max(now - self.model.epoch, self.present.now)
        arrival = np.zeros(1, ARRIVAL)
        arrival["submit"], arrival["walltime"], arrival["runtime"] = submit, walltime, walltime
        jobs = _joined(self.jobs, Jobs(np.array([submission], SUBMISSION), arrival))
        runtimes = np.column_stack([self.runtimes, np.full(ROLLOUTS, walltime)])
        return replace(self, jobs=jobs, runtimes=runtimes).rollouts_of(
            len(jobs.submissions) - 1, now
        )

    def changed(self, place: int, submission: Submission, walltime: float) -> "SiteQueue":
        """With another request for one waiting job, which keeps its age."""
        submissions, arrivals = (each.copy() for each in self.jobs)
        for name in (*PLACEMENT, "nice"):
            submissions[name][place] = getattr(submission, name)
        arrivals["walltime"][place] = walltime
        return replace(self, jobs=Jobs(submissions, arrivals))

    def rollouts_of(self, place: int, now: float) -> Rollouts:
        """Of the waiting job at that place. A deep queue gets fewer rollouts, or part of one."""
        asked, left = max(now - self.model.epoch, self.present.now), self._work()
        done: list[_Rollout] = []
        while len(done) < ROLLOUTS and left > 0:
            rollout = self._rollout(len(done), place, left)
            left -= rollout.work
            latest = max((each.start for each in done), default=-np.inf)
            # Dropping one that was cut short would favour short waits, if it outlasted the others.
            if not rollout.is_cut or rollout.start > latest:
                done.append(rollout)
            if len(done) > 1 and max(latest, rollout.start) - asked <= _PROMPT * len(done):
                break
        waits = np.maximum([each.start - asked for each in done], 0)
        waited, is_cut = np.sum([each.waited for each in done], axis=0), done[0].is_cut
        if self._is_deep():
            # What holds it up even as the only job in the queue also bounds its wait.
            alone = self._alone(place)
            waited = alone.waited
            if is_cut:
                waits, is_cut = np.maximum(waits, alone.start - asked), alone.start < np.inf
            if alone.start - asked < np.median(waits) / 2:
                waited = np.zeros(len(REASONS))  # the first of which is priority
        partition = Counter(each.partition for each in done if each.partition).most_common(1)
        return Rollouts(
            waits, is_cut, REASONS[waited.argmax()], partition[0][0] if partition else ""
        )

    def plan_of(self, place: int) -> Plan:
        """For the waiting job at that place."""
        arrivals = self.jobs.arrivals
        limits = np.maximum(arrivals["walltime"], self.present.now - arrivals["submit"] + 1)
        alone = replace(self, runtimes=limits[None])._alone(place)
        bits = np.zeros(self.model.tables().sets.shape[1], np.int64)
        np.bitwise_or.at(bits, alone.grants["word"], alone.grants["bits"])
        reasons = [REASONS[at] for at in np.argsort(-alone.waited) if alone.waited[at] > 0]
        return Plan(np.inf if alone.is_cut else alone.start + self.model.epoch, bits, reasons)

    def _is_deep(self) -> bool:
        return len(self.jobs.submissions) - len(self.present.running) > _DEEP

    def _alone(self, place: int) -> "_Rollout":
        running = self.present.running
        places = sorted([*running, place])
        placed = {new: running[old] for new, old in enumerate(places) if old != place}
        jobs = Jobs(*(each.take(places) for each in self.jobs))
        nobody = [Jobs(*(each[:0] for each in jobs))]
        present = replace(self.present, running=placed)
        queue = SiteQueue(self.model, present, jobs, self.runtimes[:1, places], nobody)
        return queue._rollout(0, places.index(place), self._work() // 8)

    def _work(self) -> int:
        """A test of a job takes longer with more nodes, and more jobs running on them.

        A deep queue leaves half for the rollout of the job alone, and for the learned model.
        """
        size = len(self.model.site.nodes) + len(self.present.running)
        return int(_WORK / (1 + size / _SIZE_PER_WORK) / (1 + self._is_deep()))

    def _rollout(self, number: int, place: int, most_work: int) -> "_Rollout":
        jobs = _joined(self.jobs, self.newcomers[number])
        jobs.arrivals["runtime"][: self.runtimes.shape[1]] = self.runtimes[number]
        # Those that have arrived stay first, so the running ones keep their numbers.
        order = np.argsort(jobs.arrivals["submit"], kind="stable")
        awaited = int(np.flatnonzero(order == place)[0])
        present = replace(self.present, awaited=awaited, most_work=most_work, thinning=_THINNING)
        submissions, arrivals = (each.take(order) for each in jobs)
        kernel = run_arrivals(
            self.model,
            submissions,
            arrivals,
            seed=1 + number,
            present=present,
            explain=not self._is_deep(),
        )
        job, has_arrived = kernel.jobs[awaited], awaited < kernel.ledger.state["jobs"]
        start = float(kernel.ledger.jobs["start"][awaited]) if has_arrived else np.inf
        waited, partition = kernel.waited[0 if self._is_deep() else awaited].copy(), ""
        is_cut = start == np.inf and kernel.state["work"] >= most_work
        if start < np.inf:
            where = kernel.tables.alternatives["partition"][job["alternative"]]
            partition = self.model.site.partitions[where].name
        else:
            start = float(kernel.state["now"]) if is_cut else start
            waited[job["reason"]] += start - job["reason_since"]
        work = int(kernel.state["work"]) + int(self._work() * len(order) / _MOST_JOBS)
        grants = kernel.nodes.grants[job["first_grant"] :][: job["grants"] * bool(partition)]
        return _Rollout(start, bool(is_cut), waited, partition, work, grants)


class _Rollout(NamedTuple):
    start: float
    """If it was cut short, the time that it reached."""
    is_cut: bool
    waited: np.ndarray
    partition: str
    work: int
    grants: np.ndarray
    """Its nodes."""


def _joined(first: Jobs, second: Jobs) -> Jobs:
    # As bytes, since NumPy joins records field by field.
    submissions, arrivals = (
        np.concatenate([one.view(np.uint8), other.view(np.uint8)]).view(one.dtype)
        for one, other in zip(first, second, strict=True)
    )
    return Jobs(submissions, arrivals)
