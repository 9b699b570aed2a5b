"""The interface of a runtime predictor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from batwise.prediction.runtime.training_log import TrainingLog


class Job(NamedTuple):
    """What is known about a job at its submission. It has no runtime."""

    number: int
    """Tells a predictor's jobs apart; rises in submit order."""
    submit: float
    procs: int
    walltime: float
    user: str = ""
    group: str = ""
    queue: str = ""
    application: str = ""
    workdir: str = ""
    memory: float = 0.0
    """Requested KiB for each processor, 0 if unknown."""
    clock: float = 0.0
    """The submit time on the site's clock, in seconds since 1970, for the day and the hour."""
    gpus: float = 0.0
    """Requested for the whole job, 0 if unknown."""
    array: float = -1.0
    """The id that the tasks of a job array share, -1 for any other job."""


class Forecast(NamedTuple):
    """A predicted distribution of one job's runtime, in seconds."""

    point: float
    quantiles: dict[float, float]
    """Runtime by probability, such as 0.5 for the median."""
    walltime: float
    """A safe request: nine jobs in ten should end within it."""


class Predictor(ABC):
    """Hears of submissions, starts and ends in time order, and so cannot see the future."""

    fitted_on: "TrainingLog | None" = None
    """The log that a trained predictor has learned from."""

    @abstractmethod
    def submitted(self, job: Job) -> float:
        """Return the predicted runtime in seconds. Callers clip it to 1 s and the walltime."""

    def started(self, job: Job, now: float) -> None:  # noqa: B027
        """The job began to run."""

    def finished(self, job: Job, now: float, runtime: float) -> None:  # noqa: B027
        """The job ended, so its runtime is known from now on."""

    def fit(self, jobs: Sequence[Job], runtimes: Sequence[float]) -> None:  # noqa: B027
        """Learn from a training set, before any event. Its jobs may then come again as events.

        A simulation does not call this, so a predictor must also work without it.
        """

    def forecast(self, job: Job) -> Forecast | None:
        """Describe a job about to be submitted, and change nothing. None: it has only a point."""
        return None
