"""Models that are a weighted sum: of a row's columns, or of its nearness to support vectors."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.spatial.distance import cdist

from batwise.prediction.fitted.arrays import pack, unpack

_FEW_COLUMNS = 8
"""With more, a matrix product finds the distances several times sooner than differences do."""


class WeightedSum(NamedTuple):
    weights: np.ndarray
    intercept: float

    @classmethod
    def of(cls, linear: Any) -> Self:
        """From a fitted linear model of scikit-learn, such as a ridge."""
        return cls(linear.coef_, float(linear.intercept_))

    def __call__(self, terms: np.ndarray, places: np.ndarray | None = None) -> np.ndarray:
        """One sum for each row. In a sparse row, `places` say which weight each term takes."""
        weights = self.weights if places is None else self.weights[places]
        return (terms * weights).sum(axis=1) + self.intercept

    def state(self) -> dict[str, Any]:
        return {"weights": pack(self.weights), "intercept": self.intercept}

    @classmethod
    def from_state(cls, state: dict[str, Any], terms: int = -1) -> Self:
        weights = unpack(state["weights"], np.float64).ravel()
        if "intercept" in state:
            return cls(weights.reshape(terms), float(state["intercept"]))
        return cls(weights[:-1].reshape(terms), float(weights[-1]))  # version 1 of wait models


class SupportVectors(NamedTuple):
    """A support vector regression with the Gaussian kernel. It has none if all targets were one."""

    vectors: np.ndarray
    gamma: float
    total: WeightedSum

    @classmethod
    def of(cls, svr: Any, dtype: DTypeLike = np.float64) -> Self:
        """From scikit-learn's fitted `SVR`, whose gamma is a number."""
        total = WeightedSum(svr.dual_coef_[0], float(svr.intercept_[0]))
        return cls(svr.support_vectors_.astype(dtype), svr.gamma, total)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if points.shape[1] <= _FEW_COLUMNS:
            distances = cdist(points, self.vectors, "sqeuclidean")
        else:
            ours, theirs = points.astype(float), self.vectors.astype(float)
            distances = (ours**2).sum(1)[:, None] + (theirs**2).sum(1) - 2 * ours @ theirs.T
        return self.total(np.exp(-self.gamma * distances.clip(0)))

    def state(self) -> dict[str, Any]:
        return {"vectors": pack(self.vectors), **self.total.state()}

    @classmethod
    def from_state(
        cls, state: dict[str, Any], columns: int, gamma: float, dtype: DTypeLike = np.float64
    ) -> Self:
        vectors = unpack(state["vectors"], dtype)
        total = WeightedSum.from_state(state, len(vectors))
        return cls(vectors.reshape(len(vectors), columns), gamma, total)
