"""`history`: a distribution of the runtime, from the request and the user's earlier jobs."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from batwise.kernel import ledger as ledgers
from batwise.kernel.compiling import bound
from batwise.kernel.state import carried_over
from batwise.prediction.runtime.forecast import events, evidence, network
from batwise.prediction.runtime.packing import pack, unpack
from batwise.prediction.runtime.predictor import Forecast, Job, Predictor

QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_SAFE = 0.9
_CALIBRATION_STEP = 0.002
_FACTS = ("submit", "procs", "walltime", "user", "kind", "start", "end")
_LEARNED = ("weights", "momentum", "scale")

Kind = tuple[str, int, float, str, str, str]


class History(Predictor):
    """Learns from each job as it ends, so it needs no training and follows a site as it changes."""

    def __init__(self) -> None:
        self._ledger = ledgers.new(1024)
        self._learner = network.new_learner()
        self._work = np.zeros(network.WORK, np.float32)
        self._users: dict[str, int] = {}
        self._kinds: dict[Kind, int] = {}
        self._rows = 0
        self._unfinished: dict[int, tuple[int, np.ndarray, float]] = {}
        # The quantile that gives the safe walltime. It moves until nine jobs in ten end within it.
        self._level = _SAFE

    def submitted(self, job: Job) -> float:
        self._users.setdefault(job.user, len(self._users))
        self._kinds.setdefault(_kind(job), len(self._kinds))
        request, sheet, point, safe = self._forecast(job)
        self._unfinished[job.number] = self._rows, sheet, safe
        self._record(request)
        return point

    def forecast(self, job: Job) -> Forecast:
        _, sheet, point, safe = self._forecast(job)
        quantile, walltime = _steps()["quantile"], float(job.walltime)
        times = {chance: quantile(sheet, self._work, chance, walltime) for chance in QUANTILES}
        return Forecast(point, times, safe)

    def started(self, job: Job, now: float) -> None:
        _steps()["started"](self._ledger, self._unfinished[job.number][0], _clock(job, now))

    def finished(self, job: Job, now: float, runtime: float) -> None:
        row, sheet, safe = self._unfinished.pop(job.number)
        starts, end = self._ledger.jobs["start"], _clock(job, now)
        if starts[row] == ledgers.NEVER:
            _steps()["started"](self._ledger, row, end)
        starts[row] = end - runtime  # a log's runtimes are cut to the walltime, its ends are not
        _steps()["finished"](self._ledger, row, end)
        _steps()["learn"](self._learner, sheet, self._work, float(runtime))
        self._level += _CALIBRATION_STEP * (_SAFE - (runtime <= safe))
        self._level = min(max(self._level, 0.5), 0.995)

    def state(self) -> dict[str, Any]:
        jobs = self._ledger.jobs[: self._rows]
        journal = self._ledger.journal[: self._ledger.state["events"]]
        facts = np.column_stack([jobs[name].astype(float) for name in _FACTS])
        return {
            "users": list(self._users),
            "kinds": list(self._kinds),
            "jobs": pack(np.where(facts == ledgers.NEVER, 0, facts)),
            "journal": pack(journal),
            "level": self._level,
            "steps": int(self._learner.state["steps"]),
            **{name: pack(getattr(self._learner, name)) for name in _LEARNED},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        history = cls()
        history._users = {user: code for code, user in enumerate(state["users"])}
        history._kinds = {tuple(kind): code for code, kind in enumerate(state["kinds"])}
        history._level = float(state["level"])
        history._learner.state["steps"] = max(int(state["steps"]), 0)
        for name in _LEARNED:
            getattr(history._learner, name)[:] = unpack(state[name], np.float32)
        history._restore(unpack(state["jobs"], float), unpack(state["journal"], np.int32))
        return history

    def _forecast(self, job: Job) -> tuple[tuple, np.ndarray, float, float]:
        user = self._users.get(job.user, len(self._users))
        kind = self._kinds.get(_kind(job), len(self._kinds))
        request = _clock(job, job.submit), int(job.procs), float(job.walltime), user, kind
        sheet = np.empty(evidence.SHEET, np.float32)
        point, safe = _steps()["forecast"](
            self._ledger, self._learner.weights, sheet, self._work, request, self._level
        )
        return request, sheet, min(point, job.walltime), safe

    def _record(self, request: tuple) -> None:
        _steps()["submitted"](self._ledger, *request)
        self._rows += 1
        if self._rows == len(self._ledger.jobs):
            self._ledger = carried_over(self._ledger, ledgers.new(2 * self._rows))

    def _restore(self, facts: np.ndarray, journal: np.ndarray) -> None:
        # Compiled code checks no bounds, so every index is checked here.
        rows, users, kinds = len(facts), len(self._users), len(self._kinds)
        known = (journal >= -rows) & (journal < rows)
        if max(users, kinds) > rows or not known.all() or len(set(journal)) < len(journal):
            raise ValueError("its events do not match its jobs")
        jobs = facts.tolist()
        for row, (submit, procs, walltime, user, kind, _, _) in enumerate(jobs):
            if not (0 <= user <= row and 0 <= kind <= row and walltime > 0):
                raise ValueError("a job has no user, kind or walltime")
            self._record((submit, int(procs), walltime, int(user), int(kind)))
        for event in journal.tolist():
            if event >= 0:
                _steps()["started"](self._ledger, event, jobs[event][-2])
            else:
                _steps()["finished"](self._ledger, ~event, jobs[~event][-1])


def _kind(job: Job) -> Kind:
    return job.user, job.procs, job.walltime, job.application, job.queue, job.workdir


def _clock(job: Job, time: float) -> float:
    """Times are kept on the site's clock, so that a saved history leads on to a later log."""
    return float(time - job.submit + job.clock if job.clock else time)


@functools.cache
def _steps() -> dict[str, Callable[..., Any]]:
    ledger, learner, array = ledgers.new(1), network.new_learner(), np.zeros(1, np.float32)
    request = 0.0, 0, 0.0, 0, 0
    examples = {
        "submitted": (ledger, *request),
        "started": (ledger, 0, 0.0),
        "finished": (ledger, 0, 0.0),
        "forecast": (ledger, array, array, array, request, 0.0),
        "quantile": (array, array, 0.0, 0.0),
        "learn": (learner, array, array, 0.0),
    }
    return {name: bound(getattr(events, name), *example) for name, example in examples.items()}
