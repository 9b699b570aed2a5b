"""A cluster as it is now: complete a user's question, check it, and have a model answer."""

import itertools
from dataclasses import dataclass, field
from typing import Any, Self

from batwise.errors import BatwiseError
from batwise.prediction.wait.feature_matrix import QueueState, Request
from batwise.prediction.wait.model import WaitModel
from batwise.prediction.wait.question import Question, sentence
from batwise.prediction.wait.slurm import Partition
from batwise.prediction.wait.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Cluster:
    state: QueueState
    partitions: dict[str, Partition]
    _longest: float
    """Stands for no limit, as it does in the history."""
    _habits: dict[str | None, dict[str, Any]] = field(repr=False)
    """For Slurm's defaults: each user's latest account and memory, and a newcomer's at None."""

    @classmethod
    def of(cls, timeline: Timeline, now: float, partitions: dict[str, Partition]) -> Self:
        jobs = timeline.jobs[timeline.jobs["submit"] <= now]
        latest = jobs.drop_duplicates("user", keep="last").set_index("user")[["group", "memory"]]
        longest = float(jobs["walltime"].to_numpy().max(initial=1))
        habits: Any = latest.to_dict("index")
        habits[None] = {"group": "", "memory": latest["memory"].median() if len(latest) else 0.0}
        return cls(QueueState.of(timeline, now), partitions, longest, habits)

    @classmethod
    def of_log(cls, timeline: Timeline, procs: int | None, at: float | None = None) -> Self:
        """A log's cluster at a time, else at its last submission. Its busiest queue is default."""
        jobs = timeline.jobs
        now = jobs["submit"].iloc[-1] if at is None else at
        queues = jobs["queue"][jobs["submit"] <= now].value_counts().index
        size = procs or timeline.most_procs()
        partitions = {name: Partition(size, None, None, name == queues[0]) for name in queues}
        return cls.of(timeline, now, partitions)

    def warm_up(self) -> None:
        """Load the compiled code now, or the first answer would wait for it."""
        self.state.features([Request(1, 1.0)], self.state.time)

    def answer(self, model: WaitModel, question: Question, now: float) -> dict[str, Any]:
        """Of several partitions that a job may run in, the soonest counts."""
        requests = self._requests(question, model.trained_on["queue"])
        waits = model.predict(self.state.features(requests, max(now, self.state.time)))
        soonest = int(waits[:, 1].argmin())
        low, median, high = map(round, waits[soonest].tolist())
        request = requests[soonest]
        return {
            "procs": request.procs,
            "walltime": request.walltime,
            "queue": request.queue,
            "median": median,
            "low": low,
            "high": high,
            "model": model.recipe.name,
            "message": sentence(low, median, high),
        }

    def _requests(self, question: Question, only_queue: str | None) -> list[Request]:
        usual = [name for name, each in self.partitions.items() if each.is_default]
        asked = question.queue or only_queue or next(itertools.chain(usual, self.partitions), "")
        queues = [asked] if asked in self.partitions else list(dict.fromkeys(asked.split(",")))
        refusals = {queue: self._refusal(question, queue, only_queue) for queue in queues}
        if all(refusals.values()):
            raise BatwiseError(refusals[queues[0]])
        habit = self._habits.get(question.user, self._habits[None])
        return [
            Request(
                question.procs,
                question.walltime or self.partitions[queue].default_walltime or self._longest,
                question.memory or habit["memory"],
                question.user,
                question.group or habit["group"],
                queue,
            )
            for queue in queues
            if not refusals[queue]
        ]

    def _refusal(self, question: Question, queue: str, only_queue: str | None) -> str | None:
        if only_queue not in (None, queue):
            return f"the model knows only queue {only_queue}"
        if queue not in self.partitions:
            return f"there is no queue {queue!a:.60}"
        procs, longest, *_ = self.partitions[queue]
        where = f"queue {queue}" if queue else "the machine"
        if question.procs > procs:
            return f"{where} has {procs:,} processors, fewer than the {question.procs:,} asked for"
        if longest and (question.walltime or 0) > longest:
            return f"{where} allows at most {longest / 60:,.0f} min"
        return None
