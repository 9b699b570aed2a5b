"""Rank a live queue with the very code that ranks it in the site's model."""

import numpy as np
import pandas as pd

from batwise.compiling.decorators import compiled
from batwise.compiling.native import layout, record
from batwise.files.plugins import blaming
from batwise.kernel import scoring
from batwise.kernel.views import ENTRY
from batwise.policies.policy import Policy
from batwise.sites.config.site import Site
from batwise.sites.kernel import site_factor
from batwise.sites.kernel.site_factor import Steering
from batwise.sites.model.model import SiteModel
from batwise.sites.model.rules import YEAR
from batwise.slurm import live
from batwise.slurm.steering.live_ledger import LiveLedger
from batwise.workloads.formats.slurm import with_submit_lines

_SPARE = 100_000
"""Jobs that the ledger has room for. When it is full, it starts again from the recent past."""
_set_factors = compiled(site_factor.set_factors)


class LiveRanking:
    def __init__(self, policy: Policy, steering: Steering, site: Site, days: float) -> None:
        """The order learns from `days` of past jobs."""
        self._policy, self._steering, self._scorer = policy, steering, policy.scorer()
        self._site, self._days = site, days
        self._history: LiveLedger | None = None
        self._scoring = scoring.new(0, self._scorer, False)

    def rank(self, queue: pd.DataFrame, now: float) -> pd.DataFrame:
        """For each row of the queue, the `procs` it would hold, its `wait` and the factor `wanted`.

        They are NaN if it does not wait. Of an array, only the first task that waits is ranked.
        """
        keys = _keys(queue)
        with blaming(self._policy.estimate):
            history, waiting = self._catch_up(queue.set_axis(keys), now)
        numbers = history.numbers[waiting.index].sort_values()
        arrays = waiting["array_id"][numbers.index]
        numbers = numbers[arrays.isna() | ~arrays.duplicated()]
        entries, jobs = np.zeros(len(numbers), ENTRY), history.ledger.jobs[numbers]
        # All are shown as new. An order that keeps count would not hear of a cancelled job.
        entries["job"], entries["count"], entries["priority"] = numbers, 1, np.nan
        entries["submit"], entries["procs"] = jobs["submit"], jobs["procs"]
        entries["estimate"] = entries["backfill_estimate"] = history.estimates[numbers]
        hosts = record(layout(free="i8", procs="i8"))
        held = queue["procs"][queue["state"] == "RUNNING"].sum()
        hosts["procs"], hosts["free"] = self._site.cpus, max(0, self._site.cpus - held)
        if self._scorer.labelled:
            self._scoring = scoring.labelled(self._scoring, history.labels, [*history.label_codes])
        guard = np.inf if self._policy.guard is None else self._policy.guard
        ranking = site_factor.new(len(entries), self._steering, self._model.spread, guard)
        _set_factors(ranking, self._scoring, entries, history.ledger, hosts, float(now))
        scoring.check(self._scoring, self._scorer, self._policy.name)
        ranked = pd.DataFrame(
            {"procs": jobs["procs"], "wait": now - jobs["submit"], "wanted": ranking.factors}
        )
        return ranked.set_axis(numbers.index).reindex(keys).set_axis(queue.index)

    def _catch_up(self, queue: pd.DataFrame, now: float) -> tuple[LiveLedger, pd.DataFrame]:
        """Bring the ledger up to date, and return it with the jobs that wait for resources."""
        history, jobs = self._history, queue
        if history is None or not history.has_room(len(queue)):
            if self._days:
                past = live.accounted_jobs(now - self._days * live.DAY, now, named=True)
                past = past[past["start"].notna() & past["end"].notna()]
                jobs = pd.concat([past.set_axis(_keys(past)), queue])
            history = self._start_again(len(jobs) + len(queue) + _SPARE)
        jobs = jobs[~jobs.index.duplicated(keep="last")]
        known = jobs.index.isin(history.numbers.index)
        # An array at its throttle loses its eligible time, but has not stopped waiting.
        ready = (jobs["eligible"] <= now) | (jobs["eligible"].isna() & known)
        ready |= jobs["reason"] == "JobArrayTaskLimit"
        waits = (jobs["state"] == "PENDING") & (jobs["priority"] > 0) & ready
        there = waits | jobs["start"].notna()
        new, shares = self._as_modelled(jobs[there & ~known])
        history.hear(jobs[there], new, now)
        if len(self._scoring.shares):
            self._scoring.shares[history.numbers[new.index]] = shares
        return history, jobs[waits]

    def _start_again(self, capacity: int) -> LiveLedger:
        self._model = SiteModel(self._site, span=0.0)
        self._scoring = scoring.new(capacity, self._scorer, False)
        self._history = LiveLedger(capacity, self._scorer.half_life, self._policy.predictor())
        return self._history

    def _as_modelled(self, jobs: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """The jobs with a time limit, and the CPUs that each would hold: a node's if exclusive.

        With them come their shares of the GPUs and of the memory.
        """
        if jobs.empty:
            return jobs, np.zeros((0, 2))
        longest = {part.name: part.max_time for part in self._site.partitions}
        walltime = jobs["walltime"].fillna(jobs["queue"].map(longest)).fillna(YEAR).clip(1, YEAR)
        submit = np.fmin(np.fmax(jobs["submit"], jobs["eligible"]), jobs["start"])
        jobs = jobs.assign(walltime=walltime, submit=submit, procs=jobs["procs"].fillna(1))
        submissions = self._model.submissions(with_submit_lines(jobs.reset_index(drop=True)))
        procs = np.where(submissions["alternatives"], submissions["procs"], jobs["procs"])
        return jobs.assign(procs=procs), site_factor.shares_of(self._model.tables(), submissions)


def _keys(jobs: pd.DataFrame) -> pd.Index:
    """What stays the same through one run of a job. A task's id does not, and a requeue's does."""
    whole = jobs["array_id"].fillna(pd.to_numeric(jobs["id"], errors="coerce"))
    parts = whole.tolist(), jobs["array_task"].tolist(), jobs["submit"].tolist()
    return pd.Index([f"{job}_{task}@{submit}" for job, task, submit in zip(*parts, strict=True)])
