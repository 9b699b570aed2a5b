"""The compiled steps of a forecaster that keeps its own ledger, for Python to call."""

from typing import Any

import numpy as np

from batwise.kernel import ledger as ledgers
from batwise.kernel.compiling import compiled
from batwise.kernel.ledger import Ledger
from batwise.prediction.runtime.forecast import evidence, mixture, network

submitted = compiled(ledgers.submitted)
started = compiled(ledgers.started)
finished = compiled(ledgers.finished)


@compiled
def forecast(
    ledger: Ledger,
    weights: np.ndarray,
    sheet: np.ndarray,
    work: np.ndarray,
    request: tuple[float, int, float, int, int],
    chance: float,
) -> tuple[float, float]:
    """The point estimate and one quantile, for a job that is not yet in the ledger."""
    job: Any = ledger.jobs[ledger.state.jobs]  # the next row, which is free
    job.submit, job.procs, job.walltime, job.user, job.kind = request
    job.previous = ledger.users[job.user].submitted
    evidence.gather(sheet, ledger, job, job.submit)
    network.weigh(work, sheet, weights)
    return mixture.point(work, sheet), mixture.quantile(work, sheet, chance, job.walltime)


@compiled
def quantile(sheet: np.ndarray, work: np.ndarray, chance: float, walltime: float) -> float:
    """Another quantile of the latest forecast."""
    return mixture.quantile(work, sheet, chance, walltime)


@compiled
def learn(learner: network.Learner, sheet: np.ndarray, work: np.ndarray, runtime: float) -> None:
    network.learn(learner, work, sheet, runtime)
