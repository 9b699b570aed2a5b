"""Score predictors on a log."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from batwise import progress
from batwise.arguments import listed
from batwise.prediction.runtime.catalog import PredictorSpec, make_predictor, predictor_name
from batwise.prediction.runtime.protocols import Trial
from batwise.prediction.runtime.scores import score
from batwise.workloads.read import Log, read_log

_DEFAULT = ("request", "last2", "history")


def evaluate_runtimes(
    log: Log,
    predictors: Sequence[PredictorSpec] | PredictorSpec = None,
    *,
    protocol: str = "causal",
    folds: int | None = None,
) -> pd.DataFrame:
    """One row of scores for each predictor; by default `request`, `last2` and `history`."""
    specs = listed(predictors)
    if predictors is None or not specs:
        specs = list(_DEFAULT)
    for spec in specs:
        # A mistyped name should not have to wait for the predictors before it.
        make_predictor(spec)
    trial = Trial.of(read_log(log), protocol, folds)
    with progress.bar("Scoring predictors", len(specs)) as advance:
        rows = [
            {"predictor": predictor_name(spec), "protocol": protocol}
            | summarize(trial.predict(spec, advance))
            for spec in specs
        ]
    return pd.DataFrame(rows)


def summarize(predictions: pd.DataFrame) -> dict[str, Any]:
    runtimes = predictions["runtime"].to_numpy()
    safe = predictions.get("safe_walltime")
    return {
        "jobs": len(predictions),
        **score(predictions["predicted"].to_numpy(), runtimes),
        "coverage_90": np.nan if safe is None else float((runtimes <= safe).mean()),
    }
