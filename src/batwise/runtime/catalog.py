"""Turn what a user names into a predictor."""

import copy
from typing import Any

from batwise.errors import BatwiseError, warn
from batwise.runtime.baselines import LastTwo, Request
from batwise.runtime.predictor import Predictor
from batwise.workloads.workload import Workload

_BUILT_IN = {"request": Request, "last2": LastTwo}
NAMES = tuple(_BUILT_IN)


def make_predictor(spec: Any) -> Predictor:
    if isinstance(spec, Predictor):
        return copy.deepcopy(spec)
    if spec not in _BUILT_IN:
        raise BatwiseError(f"{spec}: no such predictor or file; choose from {', '.join(NAMES)}")
    return _BUILT_IN[spec]()


def predictor_name(spec: Any) -> str:
    return spec if isinstance(spec, str) else type(spec).__name__


def warn_if_fitted_on(predictor: Predictor, workload: Workload) -> None:
    training = predictor.fitted_on
    if training is not None and training.shares_jobs_with(workload.jobs):
        warn(
            f"the predictor was fitted on {training.name}, and some of those jobs are scored "
            f"here in {workload.name}, so the result flatters it"
        )
