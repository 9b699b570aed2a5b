"""A tree or a forest as a runtime regression."""

from typing import Any

import numpy as np

from batwise.prediction.fitted.tree_sum import TreeSum
from batwise.prediction.runtime.features import Features

_HOUR = 3600
CLASS_FLOORS = np.array(
    [0, 60, 300, 600, 900, 1800, 2700, *(_HOUR * h for h in (*range(1, 13), 24, 48, 72, 96))]
)
"""The lower bounds of the 23 duration classes of de Lima et al., in seconds."""


class Trees:
    """The mean of a scikit-learn tree or forest. A classifier learns the duration classes."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def fit(self, features: Features, rows: np.ndarray, runtimes: np.ndarray) -> None:
        from sklearn.base import clone, is_classifier

        grown = clone(self._estimator)
        if is_classifier(grown):
            grown.fit(rows, np.searchsorted(CLASS_FLOORS, runtimes, side="right") - 1)
            floors = CLASS_FLOORS[grown.classes_][grown.tree_.value[:, 0].argmax(axis=1)]
            self._sum = TreeSum.of_trees([grown.tree_], [floors])
        else:
            self._sum = TreeSum.of_forest(grown.fit(rows, runtimes))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._sum(rows)

    def state(self) -> dict[str, Any]:
        return {"settings": self._estimator.get_params(), **self._sum.state()}

    def restore(self, features: Features, state: dict[str, Any]) -> None:
        self._sum = TreeSum.from_state(state, len(features.columns))
