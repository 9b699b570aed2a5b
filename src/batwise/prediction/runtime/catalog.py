"""Turn what a user names into a predictor."""

import copy
import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from batwise.errors import BatwiseError, warn
from batwise.files import stored
from batwise.files.outputs import StrPath
from batwise.prediction.runtime.baselines import LastTwo, Request
from batwise.prediction.runtime.jrpl import Jrpl
from batwise.prediction.runtime.predictor import Predictor
from batwise.prediction.runtime.scripts import predictor_in
from batwise.prediction.runtime.training_log import TrainingLog
from batwise.workloads.workload import Workload

PredictorSpec = Any
"""A name, a model file, a .py file, a Predictor or a scikit-learn regressor."""

_KIND, _VERSION = "runtime-model", 2


def _late(module: str, name: str) -> Callable[..., Any]:
    """Most runs need neither scikit-learn nor Numba, and each takes a second to import."""
    return lambda *given: getattr(importlib.import_module(f"{__package__}.{module}"), name)(*given)


_BUILT_IN: dict[str, Callable[[], Any]] = {
    "history": _late("history", "History"),
    "request": Request,
    "last2": LastTwo,
    "linear": _late("estimators", "linear"),
    "tree-classes": _late("estimators", "tree_classes"),
    "sjf-forest": _late("estimators", "sjf_forest"),
    "tree": _late("estimators", "tree"),
    "forest": _late("estimators", "forest"),
    "svr": _late("estimators", "svr"),
    "jrpl-tree": lambda: Jrpl(make_predictor("tree")),
    "jrpl-forest": lambda: Jrpl(make_predictor("forest")),
    "jrpl-svr": lambda: Jrpl(make_predictor("svr")),
}
NAMES = tuple(_BUILT_IN)


def make_predictor(spec: PredictorSpec) -> Predictor:
    """A predictor that shares no state with `spec`, or with any other made from it."""
    if isinstance(spec, str) and spec.lower() in _BUILT_IN:
        return _BUILT_IN[spec.lower()]()
    if isinstance(spec, str | os.PathLike):
        path = Path(spec)
        if not path.exists():
            raise BatwiseError(f"{spec}: no such predictor or file; choose from {', '.join(NAMES)}")
        return make_predictor(predictor_in(path)) if path.suffix == ".py" else _load_model(path)
    if isinstance(spec, Predictor):
        try:
            return copy.deepcopy(spec)
        except TypeError as error:
            raise BatwiseError(f"{predictor_name(spec)} cannot be copied: {error}") from error
    if isinstance(spec, type):
        raise BatwiseError(f"{spec.__name__} is a class; give an instance, {spec.__name__}()")
    return _late("estimators", "of_regressor")(spec)


def predictor_name(spec: PredictorSpec) -> str:
    if isinstance(spec, str | os.PathLike):
        return os.fspath(spec)
    return type(spec).__name__


def check_storable(spec: PredictorSpec) -> None:
    if not (isinstance(spec, str) and spec.lower() in _BUILT_IN):
        raise BatwiseError(
            f"{predictor_name(spec)}: a model file holds data and no code, so it can be "
            f"written only for {', '.join(NAMES)}"
        )


def save_model(path: StrPath, name: str, trained: Any) -> None:
    body = {"predictor": name.lower(), "fitted_on": trained.fitted_on.state()}
    stored.save(path, _KIND, _VERSION, {**body, "state": trained.state()}, indent=None)


def _load_model(path: Path) -> Predictor:
    with stored.loading(path, _KIND, _VERSION) as document:
        if document["predictor"] not in NAMES:
            raise ValueError(f"there is no predictor {document['predictor']}")
        predictor = _BUILT_IN[document["predictor"]]().from_state(document["state"])
        predictor.fitted_on = TrainingLog.from_state(document["fitted_on"])
    return predictor


def warn_if_fitted_on(
    predictor: Predictor, workload: Workload, scored: pd.DataFrame | None = None
) -> None:
    """Warn if the predictor has learned from the workload's jobs, or from those `scored`."""
    training = predictor.fitted_on
    if training and training.shares_jobs_with(workload.jobs if scored is None else scored):
        warn(
            f"the predictor was fitted on {training.name}, and is now used on some of the same "
            f"jobs in {workload.name}. It has seen their runtimes, so the result flatters it"
        )
