"""The scikit-learn models of Yashchenko and Salnikov, kept as arrays once they are fitted."""

from typing import Any

import numpy as np

from batwise.prediction.runtime.packing import pack, unpack
from batwise.prediction.runtime.tree_sum import TreeSum
from batwise.prediction.wait.estimator import Estimator, Scaler, thinned
from batwise.prediction.wait.features import PLAIN


class Ridge(Estimator):
    def fit(self, rows: np.ndarray, waits: np.ndarray) -> None:
        from sklearn.linear_model import RidgeCV

        self._scale = Scaler.of(rows, PLAIN)
        ridge = RidgeCV(alphas=np.logspace(0, 4, 5)).fit(self._scale(rows).astype(float), waits)
        self._weights = np.append(ridge.coef_, ridge.intercept_)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._scale(rows) @ self._weights[:-1] + self._weights[-1]

    def state(self) -> dict[str, Any]:
        return {"scale": self._scale.state(), "weights": pack(self._weights)}

    def restore(self, state: dict[str, Any]) -> None:
        self._scale = Scaler.from_state(state["scale"], PLAIN)
        self._weights = unpack(state["weights"], float).reshape(PLAIN + 1)


class Svr(Estimator):
    _MOST_JOBS = 6000  # the time to fit grows with their square
    _GAMMA = 1 / PLAIN

    def fit(self, rows: np.ndarray, waits: np.ndarray) -> None:
        from sklearn.svm import SVR

        self._scale, kept = Scaler.of(rows, PLAIN), thinned(len(rows), self._MOST_JOBS)
        svr = SVR(C=2.0, gamma=self._GAMMA).fit(self._scale(rows[kept]), waits[kept])
        self._vectors = svr.support_vectors_.astype(np.float32)
        self._weights = np.append(svr.dual_coef_, svr.intercept_)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        from sklearn.metrics.pairwise import rbf_kernel

        total = np.full(len(rows), self._weights[-1])
        if len(self._vectors):  # there are none if all waits were alike
            total += rbf_kernel(self._scale(rows), self._vectors, self._GAMMA) @ self._weights[:-1]
        return total

    def state(self) -> dict[str, Any]:
        arrays = {"vectors": pack(self._vectors), "weights": pack(self._weights)}
        return {"scale": self._scale.state(), **arrays}

    def restore(self, state: dict[str, Any]) -> None:
        self._scale = Scaler.from_state(state["scale"], PLAIN)
        self._weights = unpack(state["weights"], float).ravel()
        self._vectors = unpack(state["vectors"], np.float32).reshape(len(self._weights) - 1, PLAIN)


class Forest(Estimator):
    def fit(self, rows: np.ndarray, waits: np.ndarray) -> None:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            50, min_samples_leaf=5, max_features=0.25, max_samples=0.5, random_state=0
        )
        self._trees = TreeSum.of_forest(forest.fit(rows[:, :PLAIN], waits))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._trees(rows)

    def state(self) -> dict[str, Any]:
        return self._trees.state()

    def restore(self, state: dict[str, Any]) -> None:
        self._trees = TreeSum.from_state(state, PLAIN)
