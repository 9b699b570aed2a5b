"""What any model has to beat."""

from typing import Any

import numpy as np

from batwise.prediction.wait.estimator import Estimator


class Median(Estimator):
    features: tuple[str, ...] = ()

    def fit(self, rows: np.ndarray, waits: np.ndarray) -> None:
        self._median = float(np.median(waits))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return np.full(len(rows), self._median)

    def state(self) -> dict[str, Any]:
        return {"median": self._median}

    def restore(self, state: dict[str, Any]) -> None:
        self._median = float(state["median"])


class LastWait(Median):
    """The wait of the job that started last, and the median until one has."""

    features = ("all_last_wait",)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        last = self._column(rows, "all_last_wait")
        return np.where(last < 0, super().predict(rows), last)
