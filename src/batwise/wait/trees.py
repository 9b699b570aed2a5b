"""scikit-learn's forests and boosted trees as plain arrays, which can be stored without pickle."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from batwise.runtime import trees
from batwise.runtime.packing import pack


class TreeSum:
    """The sum of the leaves that a row reaches."""

    def __init__(self, roots: np.ndarray, links: np.ndarray, values: np.ndarray) -> None:
        self._roots, self._links, self._values = roots, links, values

    @classmethod
    def of_forest(cls, forest: Any) -> Self:
        grown = [each.tree_ for each in forest.estimators_]
        return cls._of(
            [
                (
                    *(tree.children_left, tree.children_right, tree.feature),
                    *(tree.threshold, tree.value[:, 0, 0] / len(grown)),
                )
                for tree in grown
            ]
        )

    @classmethod
    def of_boosting(cls, boosting: Any) -> Self:
        """The raw score of a HistGradientBoosting model, whose trees have no public form."""
        keys = ("left", "right", "feature_idx", "num_threshold", "value")
        baseline = (*np.zeros((4, 1), int), boosting._baseline_prediction.ravel())
        grown = [tuple(tree.nodes[key] for key in keys) for (tree,) in boosting._predictors]
        return cls._of([baseline, *grown])

    @classmethod
    def _of(cls, grown: Sequence[tuple[np.ndarray, ...]]) -> Self:
        sizes = [len(tree[0]) for tree in grown]
        left, right, feature, threshold, value = map(np.concatenate, zip(*grown, strict=True))
        nodes, is_leaf = np.concatenate(list(map(np.arange, sizes))), left <= 0
        links = np.column_stack([left - nodes, right - nodes, feature]).astype(np.int32)
        links[is_leaf] = trees._LEAF
        return cls(np.cumsum([0, *sizes[:-1]]), links, np.where(is_leaf, value, threshold))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        total = np.zeros(len(rows))
        trees._walk(self._roots, self._links, self._values, rows, total)
        return total

    def state(self) -> dict[str, Any]:
        return {
            "roots": pack(self._roots),
            "links": pack(self._links),
            "values": pack(self._values),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], columns: int) -> Self:
        from types import SimpleNamespace

        checked: Any = trees.Trees(None)
        checked.restore(SimpleNamespace(columns=range(columns)), state)
        return cls(checked._roots, checked._links, checked._values)
