"""The server's slow work, which runs in workers."""

import time
from pathlib import Path

from batwise.prediction.wait import slurm
from batwise.prediction.wait.cluster import Cluster
from batwise.prediction.wait.model import Recipe, WaitModel
from batwise.slurm.server.store import Store

_OVERLAP = 900
"""Seconds of accounting that are read again, since records reach slurmdbd a little out of order."""


def poll(store: Store, days: float, queue: str | None) -> tuple[Cluster, int]:
    """Bring the store up to date. Return the cluster, and how many started jobs it knows."""
    now = time.time()
    oldest, partitions = now - days * 86400, slurm.read_partitions()
    # Going by the last record, not the last poll, catches up on what an outage delayed.
    since = max(oldest, min(store.last_end() or oldest, now) - _OVERLAP)
    for reading in slurm.read_jobs(since, now, partitions):
        store.add(reading, forget_before=oldest)
    timeline = store.timeline().of_queue(queue)
    return Cluster.of(timeline, time.time(), partitions), int(timeline.jobs["start"].count())


def train(store: Store, recipe: Recipe, queue: str | None, path: Path) -> None:
    """Replace the model file, unless anything goes wrong."""
    WaitModel.train(recipe, store.timeline().of_queue(queue)).save(path)
