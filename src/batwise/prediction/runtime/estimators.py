"""Predictors made of scikit-learn estimators: the papers', and a user's own."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from batwise.errors import BatwiseError
from batwise.prediction.runtime.features import ALL_COLUMNS, JRPL_COLUMNS, SJF_COLUMNS, Features
from batwise.prediction.runtime.linear import Linear
from batwise.prediction.runtime.regression import Regression
from batwise.prediction.runtime.svr import Svr
from batwise.prediction.runtime.trees import Trees


def _forest() -> Trees:
    return Trees(RandomForestRegressor(n_estimators=30, random_state=0))


def linear() -> Regression:
    return Regression(Linear(), SJF_COLUMNS)


def tree_classes() -> Regression:
    # Two jobs to a leaf is J48's default.
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    return Regression(Trees(tree), SJF_COLUMNS)


def sjf_forest() -> Regression:
    return Regression(_forest(), SJF_COLUMNS)


def tree() -> Regression:
    return Regression(Trees(DecisionTreeRegressor(random_state=0)), JRPL_COLUMNS)


def forest() -> Regression:
    return Regression(_forest(), JRPL_COLUMNS)


def svr() -> Regression:
    return Regression(Svr(), JRPL_COLUMNS)


class _AnyRegressor:
    def __init__(self, regressor: Any) -> None:
        self._regressor = regressor

    def fit(self, features: Features, rows: np.ndarray, runtimes: np.ndarray) -> None:
        try:
            self._fitted = clone(self._regressor).fit(rows, runtimes)
        except ValueError as error:
            name = type(self._regressor).__name__
            raise BatwiseError(f"{name} cannot be fitted on {len(rows)} jobs: {error}") from error

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return np.ravel(self._fitted.predict(rows)).astype(float)


def of_regressor(regressor: Any) -> Regression:
    """Only the regressor's settings are used: it is fitted afresh on every feature."""
    if not (isinstance(regressor, BaseEstimator) and is_regressor(regressor)):
        name = type(regressor).__name__
        raise BatwiseError(f"{name} is neither a Predictor nor a scikit-learn regressor")
    unfitted = clone(regressor)
    walkable = type(unfitted) in (DecisionTreeRegressor, RandomForestRegressor, ExtraTreesRegressor)
    return Regression(Trees(unfitted) if walkable else _AnyRegressor(unfitted), ALL_COLUMNS)
