"""A Slurm cluster as it is now: check a question against its rules, and answer from rollouts."""

import math
import pickle
import threading
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from batwise.durations import DAY
from batwise.errors import BatwiseError
from batwise.prediction.timeline import Timeline
from batwise.prediction.wait import feature_matrix
from batwise.prediction.wait.calibration import SiteCalibration
from batwise.prediction.wait.feature_matrix import QueueState
from batwise.prediction.wait.model import WaitModel
from batwise.prediction.wait.names import NEWCOMER
from batwise.prediction.wait.question import Question, answer_of, likely, noted, roughly
from batwise.sites.jobs.requests import Request
from batwise.sites.kernel.tables import Tables
from batwise.sites.model.rules import YEAR
from batwise.sites.model.submissions import Submission
from batwise.sites.rollouts.history import SiteHistory, open_submission
from batwise.sites.rollouts.queue import Plan, Rollouts
from batwise.sites.waits.requests import SiteRules

WAITS_FOR = {
    "priority": "behind jobs of higher priority",
    "CPUs": "for CPUs",
    "memory": "for memory",
    "GPUs": "for GPUs",
    "limit": "for room under a limit of its user, account or QOS",
    "reservation": "for a reservation, such as maintenance, to pass",
    "nodes down": "for nodes that are down or drained",
    "licences": "for licences",
    "other GRES": "for a generic resource",
    "preemption": "to run again after being preempted",
    "power-up": "for nodes to power up",
    "begin time": "for its --begin time",
    "requeue": "for the time from which Slurm lets it start again",
}
_HORIZON = 60 * DAY
_MOST_QUESTIONS = 2000
"""Each new request adds to the model's tables, so after so many they are made anew."""
_TURN = threading.Lock()


class Wait(NamedTuple):
    """In seconds."""

    low: int
    median: int
    high: int
    reason: str
    partition: str


class Unknowable(BatwiseError):
    """The job may well run, but nothing that is known says when."""


class SiteCluster:
    def __init__(self, timeline: Timeline, now: float, queue: str | None, *, live: bool) -> None:
        """With a `queue`, the learned features see that partition alone, as their model did."""
        history = SiteHistory(timeline, now, now, live=live)
        known = (
            None
            if live
            else int(timeline.jobs["submit"].iloc[history.rows].searchsorted(now, "right"))
        )
        self.queue, positions = history.queue(now, known)
        self.rules, self._live = SiteRules(self.queue.model, timeline, now), live
        jobs = timeline.jobs
        own = replace(timeline, jobs=jobs[jobs["queue"] == queue]) if queue else timeline
        self.state = QueueState.of(own, now)
        self._longest = float(
            own.jobs["walltime"][own.jobs["submit"] <= now].to_numpy().max(initial=1)
        )
        assert timeline.details is not None
        details = timeline.details.iloc[history.rows[positions]]
        names = details.get("name", details["id"]).astype(str)
        self.places = {name: place for place, name in enumerate(names)}
        """Of the jobs in `queue`, by the ids that users see."""
        nices = self.queue.jobs.submissions["nice"].tolist()
        self.requests = [
            history.request(position)._replace(nice=nice) if nice else history.request(position)
            for position, nice in zip(positions, nices, strict=True)
        ]
        self._unasked, self._questions = pickle.dumps(self.queue.model), 0

    @property
    def queues(self) -> list[str]:
        """The partitions, with the default first."""
        partitions = sorted(self.queue.model.site.partitions, key=lambda part: not part.default)
        return [part.name for part in partitions]

    def warm_up(self) -> None:
        """Load the compiled code now, or the first answer would wait for it."""
        self.state.features([feature_matrix.ProposedJob(1, 1.0)], self.state.time)
        self.queue.rollouts_of_new(Submission(), 60, self.queue.now)

    def check(self, question: Question, only_queue: str | None = None) -> Request:
        """The question as a request, unless that can never run or nobody can say when."""
        with _TURN:
            self._questions += 1
            if self._questions % _MOST_QUESTIONS == 0:
                self.queue = replace(self.queue, model=pickle.loads(self._unasked))
            request = self.rules.request(question, only_queue, self.queue.model, self._live)
            self._submission(request)
        return request

    def answer(self, model: WaitModel | None, question: Question, now: float) -> dict[str, Any]:
        """Without a model, the rollouts are taken as they are."""
        request = self.check(question, model.trained_on["queue"] if model else None)
        wait = self.wait(model, request, now)
        answer = self.described(model, request, wait)
        if not self.rules.is_new(question.user):
            return answer
        return noted(answer, NEWCOMER + self._without_fair_share(model, request, now, wait))

    def _without_fair_share(
        self, model: WaitModel | None, request: Request, now: float, wait: Wait
    ) -> str:
        """A newcomer has the best fair share, so this tells of the other end, if that matters."""
        weight = int(self.queue.model.settings["share_weight"])
        if not (weight and self.state.waiting) or request.account:
            return ""
        try:
            median = self.wait(model, request._replace(nice=weight), now).median
        except Unknowable:
            return " (one who has used up their fair share may wait much longer)"
        if median <= 1.25 * wait.median + 60:
            return ""
        return f" (one who has used up their fair share would wait {likely(median)})"

    def described(self, model: WaitModel | None, request: Request, wait: Wait) -> dict[str, Any]:
        name = model.recipe.name if model else "uncalibrated"
        answer = answer_of(request.cpus, self._walltime(request), wait.partition, wait[:3], name)
        why = f", {WAITS_FOR[wait.reason]}" if wait.reason else ""
        return answer | {"message": answer["message"] + why, "reason": wait.reason}

    def wait(
        self, model: WaitModel | None, request: Request, now: float, place: int | None = None
    ) -> Wait:
        """Of a new job with this request, or of the waiting one at `place` if it had it."""
        with _TURN:
            submission, walltime = (
                self._submission(request),
                self.queue.model.rules.walltime(request),
            )
            if place is None:
                rolled = self.queue.rollouts_of_new(submission, walltime, now)
            else:
                rolled = self.queue.changed(place, submission, walltime).rollouts_of(place, now)
        _check_knowable(rolled)
        named = request.partitions or self.queue.model.site.default_partition()
        partition = rolled.partition or named.partition(",")[0]
        low, median, high = self._interval(model, request, partition, rolled, now)
        return Wait(low, median, high, rolled.reason if median >= 60 else "", partition)

    def plan(self, place: int) -> tuple[Plan, Tables, np.ndarray]:
        """Of the waiting job at that place, with the tables and submissions that it rests on."""
        with _TURN:
            request, model = self.requests[place], self.queue.model
            queue = self.queue.changed(
                place, self._submission(request), model.rules.walltime(request)
            )
            return queue.plan_of(place), model.tables(), queue.jobs.submissions

    def _submission(self, request: Request) -> Submission:
        model = self.queue.model
        submission = (
            open_submission(model, request) if self._live else model.admissions.submission(request)
        )
        if isinstance(submission, str):
            raise BatwiseError(submission)
        return submission

    def _walltime(self, request: Request) -> float:
        walltime = self.queue.model.rules.walltime(request)
        return walltime if walltime < YEAR else self._longest

    def _interval(
        self,
        model: WaitModel | None,
        request: Request,
        partition: str,
        rolled: Rollouts,
        now: float,
    ) -> list[int]:
        rollouts, is_cut = rolled.features()[None], rolled.unfinished
        calibration = (model and model.site_calibration) or SiteCalibration()
        simulated = calibration.interval(rollouts)[0]
        if not is_cut and (model is None or model.site_calibration):
            return [round(each) for each in simulated.tolist()]
        least, interval = rolled.waits[0] if is_cut else simulated[0], np.zeros(3)
        if model:
            memory = request.cpu_memory or (request.node_memory or 0) * request.nodes / request.cpus
            plain = request.cpus, self._walltime(request), 1024 * memory, request.user
            asked = feature_matrix.ProposedJob(*plain, request.account, partition)
            matrix = self.state.features([asked], max(now, self.state.time))
            interval = model.predict(np.hstack([matrix, rollouts]))[0]
        if model is None or (least >= 60 and interval[2] <= least):
            deep = "the queue is too deep to follow further"
            blind = "only lookahead, trained on the whole site, can tell how long"
            wait = f"over {roughly(least)} {WAITS_FOR[rolled.reason]}"
            raise Unknowable(f"it would wait {wait}, and {deep if is_cut else blind}")
        return [round(each) for each in interval.tolist()]


def _check_knowable(rolled: Rollouts) -> None:
    median = float(np.quantile(rolled.waits, 0.5, method="higher"))
    if median > _HORIZON:
        until = (
            "and Slurm does not say until when"
            if math.isinf(median)
            else ("and no time limit ends that within two months")
        )
        raise Unknowable(f"it would wait {WAITS_FOR[rolled.reason]}, {until}")
