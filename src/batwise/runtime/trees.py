"""Trees and forests: scikit-learn grows them, and a compiled loop walks them as arrays.

scikit-learn takes milliseconds to predict one job, which is too slow inside a simulation.
"""

from typing import Any

import numpy as np

from batwise.compiling import compiled
from batwise.runtime.features import Features
from batwise.runtime.packing import pack, unpack

_HOUR = 3600
CLASS_FLOORS = np.array(
    [0, 60, 300, 600, 900, 1800, 2700, *(_HOUR * h for h in (*range(1, 13), 24, 48, 72, 96))]
)
"""The lower bounds of the 23 duration classes of de Lima et al., in seconds."""

_LEFT, _RIGHT, _FEATURE = range(3)
_LEAF = -1


@compiled
def _walk(
    roots: np.ndarray, links: np.ndarray, values: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    for root in roots:
        for row in range(len(rows)):
            node = root
            while links[node, _LEFT] != _LEAF:
                goes_left = rows[row, links[node, _FEATURE]] <= values[node]
                node += links[node, _LEFT if goes_left else _RIGHT]
            out[row] += values[node]


class Trees:
    """The mean of a scikit-learn tree or forest. A classifier learns the duration classes."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def fit(self, features: Features, rows: np.ndarray, runtimes: np.ndarray) -> None:
        from sklearn.base import clone, is_classifier

        grown = clone(self._estimator)
        if is_classifier(grown):
            grown.fit(rows, np.searchsorted(CLASS_FLOORS, runtimes, side="right") - 1)
            trees = [grown.tree_]
            leaves = [CLASS_FLOORS[grown.classes_][grown.tree_.value[:, 0].argmax(axis=1)]]
        else:
            grown.fit(rows, runtimes)
            trees = [each.tree_ for each in getattr(grown, "estimators_", [grown])]
            leaves = [tree.value[:, 0, 0] for tree in trees]
        self._roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])], dtype=np.int64)
        self._links = np.concatenate([_links(tree) for tree in trees])
        thresholds = np.concatenate([tree.threshold for tree in trees])
        self._values = np.where(self._links[:, _LEFT] == _LEAF, np.concatenate(leaves), thresholds)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        total = np.zeros(len(rows))
        _walk(self._roots, self._links, self._values, rows, total)
        return total / len(self._roots)

    def state(self) -> dict[str, Any]:
        return {
            "settings": self._estimator.get_params(),
            "roots": pack(self._roots),
            "links": pack(self._links),
            "values": pack(self._values),
        }

    def restore(self, features: Features, state: dict[str, Any]) -> None:
        self._roots = roots = unpack(state["roots"], np.int64).ravel()
        self._values = unpack(state["values"], np.float64).ravel()
        self._links = links = unpack(state["links"], np.int32).reshape(len(self._values), 3)
        # The compiled walk checks no bounds, and would circle for ever on a link that points back.
        splits = np.flatnonzero(links[:, _LEFT] != _LEAF)
        steps, columns = links[splits, :_FEATURE], links[splits, _FEATURE]
        if not (
            len(roots) > 0
            and np.all((roots >= 0) & (roots < len(links)))
            and np.all((steps > 0) & (splits[:, None] + steps < len(links)))
            and np.all((columns >= 0) & (columns < len(features.columns)))
        ):
            raise ValueError("a tree links to a node or a feature that does not exist")


def _links(tree: Any) -> np.ndarray:
    """For each node, how far ahead its children are and which feature it tests."""
    nodes = np.arange(tree.node_count)
    links = np.column_stack([tree.children_left - nodes, tree.children_right - nodes, tree.feature])
    links[tree.children_left == _LEAF] = _LEAF
    return links.astype(np.int32)
