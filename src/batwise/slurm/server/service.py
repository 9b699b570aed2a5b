"""Answer from the latest cluster and model, while background threads replace them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from batwise.errors import BatwiseError
from batwise.prediction.wait.cluster import Cluster
from batwise.prediction.wait.model import FEWEST_JOBS, Recipe, WaitModel
from batwise.prediction.wait.question import Question
from batwise.slurm.server import refresh
from batwise.slurm.server.metrics import Metrics
from batwise.slurm.server.store import Store
from batwise.slurm.server.worker import Worker

_log = logging.getLogger("batwise")
_LONGEST_REFRESH = 2 * 3600
_RETRY = 600
"""Seconds before a failed training is tried again."""


class NotReady(Exception):
    """No honest answer can be given yet."""


class Service:
    """Answers about one fixed moment, such as the end of a log."""

    def __init__(self, cluster: Cluster | None, model: WaitModel | None) -> None:
        # Each is replaced whole and never changed, so an answer needs no lock.
        self.cluster, self.model = cluster, model
        self.metrics = Metrics()

    def ready(self) -> tuple[Cluster, WaitModel]:
        assert self.cluster is not None and self.model is not None
        return self.cluster, self.model

    def answer(self, question: Question) -> dict[str, Any]:
        cluster, model = self.ready()
        return cluster.answer(model, question, self._now(cluster))

    def _now(self, cluster: Cluster) -> float:
        return cluster.state.time

    @contextmanager
    def running(self) -> Iterator[None]:
        yield


@dataclass(frozen=True)
class Settings:
    state: Path
    recipe: Recipe
    queue: str | None
    days: float
    poll: float
    retrain: float


class LiveService(Service):
    """Follows this host's Slurm. A `model` that is given is kept, and never retrained."""

    def __init__(self, settings: Settings, model: WaitModel | None) -> None:
        super().__init__(None, model)
        self._settings, self._trains = settings, model is None
        settings.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._store = Store(settings.state / "history.sqlite")
        self._model_file = settings.state / "model.json"
        self._poller, self._trainer = Worker(niceness=0), Worker(niceness=5)
        self._stopping = threading.Event()
        self._history = 0
        self._next_training = 0.0
        self._failures: set[str] = set()
        if self._trains and self._model_file.exists():
            self._resume()

    def _resume(self) -> None:
        try:
            model = WaitModel.load(self._model_file)
        except BatwiseError as error:
            return _log.warning("a new model will be trained: %s", error)
        if (model.recipe, model.trained_on["queue"]) == (
            self._settings.recipe,
            self._settings.queue,
        ):
            self._adopt(model)

    def _adopt(self, model: WaitModel) -> None:
        trained = self._model_file.stat().st_mtime
        self.model, self._next_training = model, trained + self._settings.retrain
        self.metrics.trained.set(trained)

    def ready(self) -> tuple[Cluster, WaitModel]:
        cluster, model = self.cluster, self.model
        if cluster is None:
            failed = "poll" in self._failures
            raise NotReady("Slurm cannot be read" if failed else "still reading Slurm's history")
        age = time.time() - cluster.state.time
        if age > max(600, 10 * self._settings.poll):
            raise NotReady(f"Slurm was last read {age / 60:.0f} min ago")
        if model is None and self._history < FEWEST_JOBS:
            raise NotReady(f"too little history: {self._history} of the {FEWEST_JOBS} jobs needed")
        if model is None:
            failed = "training" in self._failures
            raise NotReady("training failed" if failed else "the first model is being trained")
        return cluster, model

    def _now(self, cluster: Cluster) -> float:
        return time.time()

    @contextmanager
    def running(self) -> Iterator[None]:
        loops = [self._keep_polling, *([self._keep_training] if self._trains else [])]
        for loop in loops:
            threading.Thread(target=loop, daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            self._poller.stop()
            self._trainer.stop()

    @contextmanager
    def _attempt(self, activity: str) -> Iterator[None]:
        """Whatever goes wrong, the last cluster and model stay, and the loop goes on."""
        try:
            yield
        except Exception as error:
            if not self._stopping.is_set():
                _log.warning("%s failed: %s", activity, error)
                self._failures.add(activity)
                self.metrics.refreshes.labels(activity, "failed").inc()
        else:
            self._failures.discard(activity)
            self.metrics.refreshes.labels(activity, "done").inc()

    def poll(self) -> None:
        arguments = (self._store, self._settings.days, self._settings.queue)
        with self._attempt("poll"):
            cluster, history = self._poller.call(refresh.poll, *arguments, timeout=_LONGEST_REFRESH)
            if self.cluster is None:
                cluster.warm_up()
                _log.info("read Slurm: %d started jobs in the history", history)
            self.cluster, self._history = cluster, history
            self.metrics.observe(cluster.state, history)

    def retrain(self) -> None:
        arguments = (self._store, self._settings.recipe, self._settings.queue, self._model_file)
        with self.metrics.training.track_inprogress(), self._attempt("training"):
            self._trainer.call(refresh.train, *arguments, timeout=_LONGEST_REFRESH)
            self._adopt(WaitModel.load(self._model_file))
            _log.info("trained a new model")
        self._trainer.stop()  # its memory is not needed for hours

    def _keep_polling(self) -> None:
        while not self._stopping.is_set():
            self.poll()
            self._stopping.wait(self._settings.poll)

    def _keep_training(self) -> None:
        while not self._stopping.wait(0.25):
            if self._history >= FEWEST_JOBS and time.time() >= self._next_training:
                self._next_training = time.time() + min(_RETRY, self._settings.retrain)
                self.retrain()
