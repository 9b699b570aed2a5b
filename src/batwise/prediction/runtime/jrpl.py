"""JRPL (Yan et al., 2025): a vote between a base model and the group's last few runtimes."""

import copy
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from batwise.errors import BatwiseError
from batwise.prediction.runtime.predictor import Job, Predictor
from batwise.prediction.runtime.scores import accuracy, clipped

_WINDOW = 20
_LONG_GAP = 10
"""Times the group's mean gap."""
_VOTE_THRESHOLD = 0.6
_GROUPINGS = ("user", "group", "queue")


def _window(values: Iterable[float] = ()) -> deque[float]:
    return deque(map(float, values), maxlen=_WINDOW)


def _halving_sum(values: Iterable[float], start: float) -> float:
    """Weigh the last value by 1/2, the one before by 1/4, and `start` like the first."""
    for value in values:
        start = (start + value) / 2
    return start


@dataclass
class _Group:
    runtimes: deque[float] = field(default_factory=_window)
    votes: deque[float] = field(default_factory=_window)
    last_submit: float | None = None
    gap_total: float = 0.0
    gaps: int = 0

    def reset(self) -> None:
        self.runtimes.clear()
        self.votes.clear()

    def note_submission(self, clock: float) -> None:
        previous, self.last_submit = self.last_submit, clock
        if previous is None:
            return
        gap = clock - previous
        # While the mean is 0, every gap would be long and none could ever raise it.
        is_long = self.gap_total > 0 and gap * self.gaps > _LONG_GAP * self.gap_total
        # Time runs backwards when a trained model meets an older log.
        if is_long or gap < 0:
            self.reset()
        else:
            self.gap_total += gap
            self.gaps += 1


class Jrpl(Predictor):
    clips_to_walltime = True
    """Its paper does not, since in some of its logs jobs run beyond their request."""

    def __init__(self, base: Predictor, by: str = "user") -> None:
        if by not in _GROUPINGS:
            raise BatwiseError(f"cannot group by {by}; choose from {', '.join(_GROUPINGS)}")
        self._base: Any = base
        self._by = by
        self._groups: defaultdict[str, _Group] = defaultdict(_Group)
        self._base_accuracy_total, self._base_scored = 0.0, 0
        self._pending: dict[int, tuple[float, float | None]] = {}
        """The base and the local prediction of each unfinished job."""
        self._fitted: dict[Job, float | None] = {}
        """What a base model that had not seen a training job says of it, if one was asked."""

    def fit(self, jobs: Sequence[Job], runtimes: Sequence[float]) -> None:
        # A tree is perfect on its own training jobs, and would win every vote there. So the
        # last quarter is voted on with a model of the first three, and the rest not at all.
        self._fitted = dict.fromkeys(jobs)
        if cut := len(jobs) * 3 // 4:
            earlier = copy.deepcopy(self._base)
            earlier.fit(jobs[:cut], runtimes[:cut])
            self._fitted.update((job, earlier.submitted(job)) for job in jobs[cut:])
        self._base.fit(jobs, runtimes)

    def submitted(self, job: Job) -> float:
        group = self._groups[getattr(job, self._by)]
        group.note_submission(job.clock)
        base = self._fitted.pop(job) if job in self._fitted else self._base.submitted(job)
        if base is None:
            return job.walltime
        base, local = self._clipped(base, job), None
        if group.runtimes:
            local = self._clipped(_halving_sum(group.runtimes, group.runtimes[0]), job)
        self._pending[job.number] = base, local
        trusted = _halving_sum(group.votes, 0.0) > _VOTE_THRESHOLD
        return local if trusted and local is not None else base

    def _clipped(self, prediction: float, job: Job) -> float:
        return clipped(prediction, job) if self.clips_to_walltime else max(prediction, 1.0)

    def started(self, job: Job, now: float) -> None:
        self._base.started(job, now)

    def finished(self, job: Job, now: float, runtime: float) -> None:
        self._base.finished(job, now, runtime)
        group = self._groups[getattr(job, self._by)]
        group.runtimes.append(runtime)
        if job.number not in self._pending:
            return
        base, local = self._pending.pop(job.number)
        base_accuracy = accuracy(base, runtime)
        self._base_accuracy_total += base_accuracy
        self._base_scored += 1
        if local is None:
            return
        if accuracy(local, runtime) < self._base_accuracy_total / self._base_scored:
            group.reset()
        else:
            group.votes.append(float(accuracy(local, runtime) > base_accuracy))

    def state(self) -> dict[str, Any]:
        groups = {
            name: {**vars(group), "runtimes": list(group.runtimes), "votes": list(group.votes)}
            for name, group in self._groups.items()
        }
        return {
            "base": self._base.state(),
            "groups": groups,
            "base_accuracy_total": self._base_accuracy_total,
            "base_scored": self._base_scored,
        }

    def from_state(self, state: dict[str, Any]) -> Self:
        """Fill this new predictor, which already knows its kind of base, and return it."""
        self._base = self._base.from_state(state["base"])
        self._base_accuracy_total = float(state["base_accuracy_total"])
        self._base_scored = abs(int(state["base_scored"]))
        for name, group in dict(state["groups"]).items():
            windows = _window(group["runtimes"]), _window(group["votes"])
            gaps = float(group["gap_total"]), int(group["gaps"])
            self._groups[name] = _Group(*windows, float(group["last_submit"]), *gaps)
        return self
