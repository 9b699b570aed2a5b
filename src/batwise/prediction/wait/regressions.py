"""The scikit-learn models of Yatsenko and Salnikov, stored as arrays once they are fitted."""

from typing import Any

import numpy as np

from batwise.prediction.fitted.tree_sum import TreeSum
from batwise.prediction.fitted.weighted_sum import SupportVectors, WeightedSum
from batwise.prediction.wait.estimator import Estimator, Scaler, thinned


class Ridge(Estimator):
    def fit(self, rows: np.ndarray, waits: np.ndarray) -> None:
        from sklearn.linear_model import RidgeCV

        self._scale = Scaler.of(self.features, rows)
        ridge = RidgeCV(alphas=np.logspace(0, 4, 5)).fit(self._scale(rows).astype(float), waits)
        self._sum = WeightedSum.of(ridge)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._sum(self._scale(rows))

    def state(self) -> dict[str, Any]:
        return {"scale": self._scale.state(), **self._sum.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._scale = Scaler.from_state(self.features, state["scale"])
        self._sum = WeightedSum.from_state(state, len(self.features))


class Svr(Estimator):
    _MOST_JOBS = 6000  # the time to fit grows with their square

    def fit(self, rows: np.ndarray, waits: np.ndarray) -> None:
        from sklearn.svm import SVR

        self._scale, sample = Scaler.of(self.features, rows), thinned(len(rows), self._MOST_JOBS)
        svr = SVR(C=2.0, gamma=1 / len(self.features)).fit(self._scale(rows[sample]), waits[sample])
        self._vectors = SupportVectors.of(svr, np.float32)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._vectors(self._scale(rows))

    def state(self) -> dict[str, Any]:
        return {"scale": self._scale.state(), **self._vectors.state()}

    def restore(self, state: dict[str, Any]) -> None:
        columns = len(self.features)
        self._scale = Scaler.from_state(self.features, state["scale"])
        self._vectors = SupportVectors.from_state(state, columns, 1 / max(columns, 1), np.float32)


class Forest(Estimator):
    def fit(self, rows: np.ndarray, waits: np.ndarray) -> None:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            50, min_samples_leaf=5, max_features=0.25, max_samples=0.5, random_state=0
        )
        self._trees = TreeSum.of_forest(forest.fit(rows, waits))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._trees(rows)

    def state(self) -> dict[str, Any]:
        return self._trees.state()

    def restore(self, state: dict[str, Any]) -> None:
        self._trees = TreeSum.from_state(state, len(self.features))
