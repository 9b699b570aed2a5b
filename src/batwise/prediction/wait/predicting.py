"""Train a wait model, and ask about jobs that have not been submitted."""

import getpass
import itertools
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import pandas as pd

from batwise import progress
from batwise.arguments import listed
from batwise.errors import BatwiseError, warn
from batwise.files.outputs import StrPath
from batwise.prediction.wait.client import ask_server
from batwise.prediction.wait.question import Question
from batwise.workloads.read import Log, read_log

# Asking a server should not wait for Numba to load, so the rest is imported where it is used.
if TYPE_CHECKING:
    from batwise.prediction.wait.cluster import Cluster
    from batwise.prediction.wait.model import WaitModel
    from batwise.prediction.wait.timeline import Timeline

_MOST_ALTERNATIVES = 64


def train_wait_model(
    log: Log,
    model: str = "lookahead",
    *,
    queue: str | None = None,
    tune: int = 0,
    select: int | None = None,
    output: StrPath | None = None,
) -> "WaitModel":
    """Learn from a whole log, and write a model file if `output` is given."""
    from batwise.prediction.wait.model import Recipe, WaitModel
    from batwise.prediction.wait.timeline import Timeline

    timeline = Timeline.of_workload(read_log(log)).of_queue(queue)
    trained = WaitModel.train(Recipe(model, tune, select), timeline)
    if output is not None:
        trained.save(output)
    return trained


def predict_waits(
    log: Log | None = None,
    *,
    procs: int | Sequence[int] = 1,
    walltime: float | str | Sequence[float | str] | None = None,
    queue: str | Sequence[str] | None = None,
    memory: float | str | None = None,
    user: str | None = None,
    group: str | None = None,
    model: "WaitModel | StrPath | None" = None,
    at: datetime | str | None = None,
    days: float = 30,
    server: str | None = None,
    token_file: StrPath | None = None,
) -> pd.DataFrame:
    """One row for each combination of `procs`, `walltime` and `queue`, with its wait in seconds.

    The queue is that of the `log` (`at` a time on the site's clock, or at its last submission),
    or of a `server`, or else of this host's Slurm. Unless `model` is a trained one or its file,
    it is trained now: on the log, or on Slurm's last `days`.
    """
    if server is not None and not (log is None and model is None):
        raise BatwiseError("a server has its own log and model; give neither with --server")
    if at is not None and log is None:
        raise BatwiseError("--at is a moment of a log, and no log was given")
    try:
        moment = None if at is None else datetime.fromisoformat(str(at).strip())
    except ValueError:
        raise BatwiseError(f"--at is a date such as 2024-01-06T15:00, not {at!a:.40}") from None
    if not 0 < days <= 3650:
        raise BatwiseError(f"--days must be above 0 and at most 3650, not {days}")
    choices = (listed(given) or [None] for given in (procs, walltime, queue))
    combinations = list(itertools.product(*choices))
    if len(combinations) > _MOST_ALTERNATIVES:
        raise BatwiseError(f"at most {_MOST_ALTERNATIVES} alternatives are compared at once")
    user = getpass.getuser() if user is None and log is None else user
    shared = {"memory": memory, "user": user, "group": group}
    questions = [
        Question.of({"procs": size, "walltime": length, "queue": where, **shared})
        for size, length, where in combinations
    ]
    if server is not None:
        return pd.DataFrame([ask_server(server, each, token_file) for each in questions])
    cluster, trained = (
        _from_slurm(model, days) if log is None else _from_log(log, model, moment, user)
    )
    return pd.DataFrame([cluster.answer(trained, each, cluster.state.time) for each in questions])


def _from_log(
    log: Log, model: Any, at: datetime | None, user: str | None
) -> "tuple[Cluster, WaitModel]":
    from batwise.prediction.wait.cluster import Cluster
    from batwise.prediction.wait.timeline import Timeline

    workload = read_log(log)
    timeline = Timeline.of_workload(workload)
    first, now = timeline.jobs["submit"].iloc[[0, -1]]
    if at is not None:
        asked = (
            at.timestamp()
            if at.tzinfo
            else at.replace(tzinfo=UTC).timestamp() - timeline.utc_offset
        )
        if not first <= asked <= now:
            span = (
                pd.Timestamp(int(each + timeline.utc_offset), unit="s") for each in (first, now)
            )
            raise BatwiseError("{}: --at must be from {} to {}".format(timeline.name, *span))
        now = asked
    if user and not (timeline.jobs["user"] == user).any():
        warn(f"{workload.name} has no job of user {user}, so the prediction is for a newcomer")
    trained = _model(model, timeline, now)
    return Cluster.of_log(
        timeline.of_queue(trained.trained_on["queue"]), workload.procs, now
    ), trained


def _from_slurm(model: Any, days: float) -> "tuple[Cluster, WaitModel]":
    from batwise.prediction.wait import slurm
    from batwise.prediction.wait.cluster import Cluster
    from batwise.prediction.wait.timeline import Timeline

    slurm.check_installed()
    now, partitions = time.time(), slurm.read_partitions()
    readings = list(slurm.read_jobs(now - days * 86400, now, partitions))
    ended = pd.concat([each.ended for each in readings]).drop_duplicates(["id", "submit", "end"])
    jobs = pd.concat([ended, readings[-1].present])
    timeline = Timeline.of_jobs("Slurm", jobs, slurm.utc_offset())
    now = time.time()
    trained = _model(model, timeline, now)
    if jobs["user"].nunique() == 1:
        warn("Slurm shows one user's jobs only. If it hides the others (PrivateData), ask a server")
    return Cluster.of(timeline.of_queue(trained.trained_on["queue"]), now, partitions), trained


def _model(model: Any, timeline: "Timeline", now: float) -> "WaitModel":
    from batwise.prediction.wait.model import Recipe, WaitModel, load_if_file

    trained = model if isinstance(model, WaitModel) else load_if_file(model or "lookahead")
    if trained is not None:
        return trained
    progress.note("A model from `batwise wait train` would answer sooner.")
    return WaitModel.train(Recipe(str(model or "lookahead")), timeline, now)
