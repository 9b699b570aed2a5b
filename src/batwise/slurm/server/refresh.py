"""The server's slow work, which runs in workers: polling Slurm, and training."""

import time
from pathlib import Path
from typing import NamedTuple

from batwise.durations import DAY
from batwise.prediction.wait.model import Recipe, WaitModel
from batwise.prediction.wait.site_cluster import SiteCluster
from batwise.prediction.wait.timeline import Timeline
from batwise.slurm.server import polling
from batwise.slurm.server.store import Store

_OVERLAP = 900
"""Seconds of accounting that are read again, since records reach slurmdbd a little out of order."""


class Source(NamedTuple):
    store: Store
    days: float
    queue: str | None = None
    jobcomp: Path | None = None


class Poll(NamedTuple):
    cluster: SiteCluster
    reasons: dict[str, str]
    """Why each job is pending, in Slurm's word."""
    started: int
    """Jobs in the history that a model could learn from."""
    hides_jobs: bool


def poll(source: Source) -> Poll:
    """Bring the store up to date, and return the cluster as it is now."""
    store, now = source.store, time.time()
    oldest, controller = now - source.days * DAY, polling.read_controller(source.jobcomp)
    # Going by the last record, not the last poll, catches up on what an outage delayed.
    since = max(oldest, min(store.last_end() or oldest, now) - _OVERLAP)
    for reading in polling.read_jobs(controller, since, now, store.position()):
        store.add(reading, forget_before=oldest)
    now, timeline = time.time(), store.timeline(controller.site)
    jobs = timeline.jobs
    started = jobs["start"][(jobs["queue"] == source.queue) | (source.queue is None)].count()
    cluster = SiteCluster(timeline, now, source.queue, live=True)
    return Poll(cluster, reading.reasons or {}, int(started), controller.hides_jobs)


def history(source: Source) -> Timeline:
    """What the store holds, on the site with its past outages and reservations."""
    site = polling.read_controller(source.jobcomp, time.time() - source.days * DAY).site
    return source.store.timeline(site).of_queue(source.queue)


def train(source: Source, recipe: Recipe, path: Path) -> None:
    """Replace the model file, unless anything goes wrong."""
    WaitModel.train(recipe, history(source)).save(path)
