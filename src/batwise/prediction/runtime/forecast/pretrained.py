"""The weights that `history` starts from."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from batwise.files import bundled, stored
from batwise.files.outputs import StrPath
from batwise.prediction.runtime.forecast import network

_FORMAT, _VERSION = "forecaster", 1


def save(path: StrPath, weights: np.ndarray, logs: Sequence[Mapping[str, Any]]) -> None:
    rounded = weights.astype(float).round(5).tolist()
    stored.save(path, _FORMAT, _VERSION, {"trained_on": logs, "weights": rounded})


@functools.cache
def shipped() -> np.ndarray:
    with stored.loading(bundled.MODELS / "history.json", _FORMAT, _VERSION) as document:
        return np.array(document["weights"], np.float32).reshape(network.WEIGHTS)
