"""Linear regression, with a weight for each value of a category."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from batwise.prediction.fitted.weighted_sum import WeightedSum
from batwise.prediction.runtime.features import Features

# Users and their groups are collinear; a light penalty makes the solution unique.
_RIDGE = 1e-3


class Linear:
    def _lay_out(self, features: Features) -> int:
        # One more weight than values: an unseen value's, which no training job moves from 0.
        widths = [len(features.codes.get(name, ())) + 1 for name in features.columns]
        self._is_category = np.array([name in features.codes for name in features.columns])
        self._offsets = np.cumsum([0, *widths[:-1]])
        return sum(widths)

    def _terms(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, which weight applies and what it multiplies."""
        places = self._offsets + (rows * self._is_category).astype(int)
        return places, np.where(self._is_category, 1.0, rows)

    def fit(self, features: Features, rows: np.ndarray, runtimes: np.ndarray) -> None:
        width = self._lay_out(features)
        places, factors = self._terms(rows)
        # The iterative solver stops short of the optimum if the columns differ much in scale.
        scales = np.ones(width)
        scales[self._offsets] = np.maximum(np.abs(factors).max(axis=0), 1.0)
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        cells = (factors / scales[places]).ravel()
        design = sparse.csr_matrix((cells, places.ravel(), starts), (len(rows), width))
        ridge = Ridge(alpha=_RIDGE, solver="lsqr", tol=1e-7).fit(design, runtimes)
        self._sum = WeightedSum.of(ridge)._replace(weights=ridge.coef_ / scales)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        places, factors = self._terms(rows)
        return self._sum(factors, places)

    def state(self) -> dict[str, Any]:
        return {"settings": {"alpha": _RIDGE}, **self._sum.state()}

    def restore(self, features: Features, state: dict[str, Any]) -> None:
        self._sum = WeightedSum.from_state(state, self._lay_out(features))
