"""The server's slow work, which runs in workers: polling Slurm, and training."""

import time
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from batwise.durations import DAY
from batwise.prediction.timeline import Timeline
from batwise.prediction.wait.model import Recipe, WaitModel
from batwise.sites.waits import why
from batwise.sites.waits.cluster import SiteCluster
from batwise.sites.waits.pending import explain_job
from batwise.slurm.server import polling
from batwise.slurm.server.privacy import Privacy
from batwise.slurm.server.store import Store

_OVERLAP = 900
"""Seconds of accounting that are read again, since records reach slurmdbd a little out of order."""


class PollSettings(NamedTuple):
    store: Store
    days: float
    queue: str | None = None
    jobcomp: Path | None = None


class Found(NamedTuple):
    """What a reading of Slurm tells beside the jobs, which are in the store."""

    controller: polling.Controller
    listed: pd.DataFrame


class Poll(NamedTuple):
    cluster: SiteCluster
    reasons: dict[str, str]
    """Why each job is pending, in Slurm's word."""
    requeued: dict[str, str]
    """For each pending job that has run before, the state in which it last ended, if known."""
    started: int
    """Jobs in the history that a model could learn from."""
    privacy: Privacy
    hidden: frozenset[str]
    """The partitions with Hidden=YES."""
    listed: pd.DataFrame
    """Every job in the queue, as `polling.listing` gives them."""

    def explain(self, job: str, model: WaitModel | None, now: float) -> dict[str, Any]:
        return explain_job(self.cluster, self.reasons, model, job, now, self.requeued, self.hidden)

    def why(
        self, job: str, model: WaitModel | None, now: float, privacy: Privacy
    ) -> dict[str, Any]:
        """`privacy` is what the asker may not see, of all that this poll has seen."""
        job = why.waiting_job(self.listed, job)
        return why.from_the_queue(self.listed, job, now) or why.from_the_model(
            self.cluster, self.listed, self.explain(job, model, now), now, privacy.kinds
        )


def poll(source: PollSettings) -> Poll:
    """Bring the store up to date, and return the cluster as it is now."""
    return modelled(source, read(source))


def read(source: PollSettings) -> Found:
    store, now = source.store, time.time()
    oldest, controller = now - source.days * DAY, polling.read_controller(source.jobcomp)
    # Going by the last record, not the last poll, catches up on what an outage delayed.
    since = max(oldest, min(store.last_end() or oldest, now) - _OVERLAP)
    for reading in polling.read_jobs(controller, since, now, store.position()):
        store.add(reading, forget_before=oldest)
    assert reading.listed is not None
    return Found(controller, reading.listed)


def modelled(source: PollSettings, found: Found) -> Poll:
    (site, _, privacy, hidden), listed = found
    pending = listed[listed["state"] == "PENDING"]
    now, timeline = time.time(), source.store.timeline(site)
    jobs, details = timeline.jobs, timeline.details
    assert details is not None
    started = jobs["start"][(jobs["queue"] == source.queue) | (source.queue is None)].count()
    again = pd.to_numeric(pending["id"][pending["restarts"] > 0])
    runs = details[details["id"].isin(again) & details["end"].notna()]
    states = dict(zip(runs["id"], runs["state"], strict=True))
    requeued = {str(name): states.get(number, "") for name, number in again.items()}
    reasons = dict(zip(pending.index, pending["reason"], strict=True))
    cluster = SiteCluster(timeline, now, source.queue, live=True)
    # The store has no --nodelist or --exclude. They count for the job that is asked about.
    for name, named, excluded in pending[["named_nodes", "excluded_nodes"]].itertuples():
        if (named or excluded) and (place := cluster.places.get(str(name))) is not None:
            request = cluster.requests[place]
            cluster.requests[place] = request._replace(named_nodes=named, excluded_nodes=excluded)
    return Poll(cluster, reasons, requeued, int(started), privacy, hidden, listed)


def history(source: PollSettings) -> Timeline:
    """What the store holds, on the site with its past outages and reservations."""
    site = polling.read_controller(source.jobcomp, time.time() - source.days * DAY).site
    return source.store.timeline(site).of_queue(source.queue)


def train(source: PollSettings, recipe: Recipe, path: Path) -> None:
    """Replace the model file, unless anything goes wrong."""
    WaitModel.train(recipe, history(source)).save(path)
