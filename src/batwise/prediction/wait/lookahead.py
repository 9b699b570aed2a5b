"""The default model: the chance that a job has started by each of a ladder of horizons.

Waits have several modes (at once, when a job ends, after the weekend), and a regression lands
between them. So boosted trees learn the whole distribution, with the horizon as a feature beside
the rollouts' starts. A small network errs differently, and gets a share of the vote.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from batwise.durations import DAY, HOUR
from batwise.prediction.fitted.arrays import pack, unpack
from batwise.prediction.fitted.tree_sum import TreeSum
from batwise.prediction.wait.estimator import Estimator, Scaler, to_log_minutes
from batwise.prediction.wait.features import NAMES

_HORIZONS = np.array(
    [3, 15, 60, 180, 480, 1200, 2700, *(HOUR * h for h in (1.7, 3.5, 7, 14, 28, 60, 144, 336))]
)
_LEVELS = to_log_minutes(_HORIZONS)
_EDGES = np.concatenate([[0], _LEVELS, to_log_minutes([60 * DAY])])
_HORIZONS_PER_JOB = 3
_NETWORK_SHARE = 0.3
_HIDDEN = (96, 48)
_EPOCHS = 10
_NOISE = 0.25
"""Added to the network's inputs in training, or it learns single bursts of jobs by heart."""
_PAST_WAITS = (
    *("user_last_wait", "identical_last_wait", "shape_usual_wait"),
    *("user_recent_wait", "shape_recent_wait", "all_recent_wait"),
)
_SPANS = (
    *("runtime", "user_next_end", "user_newest_age"),
    *("identical_newest_age", "identical_oldest_age"),
)


def _at_horizons(
    features: tuple[str, ...], rows: np.ndarray, jobs: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """One row for each pair of a job and a horizon, with each guess at the wait set against it."""

    def of(name: str) -> np.ndarray:
        return rows[:, features.index(name)]

    spans = [
        *map(of, _SPANS),
        *(of(name) for name in features if name.startswith("rollout_")),
        of("all_waiting_area") / (1 + of("all_running_procs")),
        of("user_waiting_area") / (of("procs") + of("user_running_procs")),
        HOUR * of("user_waiting_jobs") / (0.05 + of("user_start_rate")),
    ]
    guesses = np.column_stack([*map(of, _PAST_WAITS), *map(to_log_minutes, spans)])
    calendar = [
        (of("hour")[jobs] + _HORIZONS[steps] / HOUR) % 24,
        of("weekday")[jobs] + _HORIZONS[steps] / DAY,
        (of("hour") + of("walltime") / HOUR)[jobs],
    ]
    parts = [rows[jobs], steps, guesses[jobs] - _LEVELS[steps, None], *calendar]
    return np.hstack([part.reshape(len(jobs), -1) for part in parts], dtype=np.float32)


def _quantile(chances: np.ndarray, share: float) -> np.ndarray:
    """Invert each row's distribution, which is linear between the horizons."""
    curve = np.pad(np.sort(chances, axis=1), ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1)))
    above, rows = (curve < share).sum(axis=1), np.arange(len(curve))
    low, high = curve[rows, above - 1], curve[rows, above]
    return _EDGES[above - 1] + np.diff(_EDGES)[above - 1] * (share - low) / (high - low)


class Lookahead(Estimator):
    features = NAMES

    def fit(self, rows: np.ndarray, waits: np.ndarray) -> None:
        started = waits[:, None] <= _LEVELS
        self._fit_trees(rows, started)
        self._fit_network(rows, started)

    def _fit_trees(self, rows: np.ndarray, started: np.ndarray) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        # A job's horizons say much the same, so a few evenly spaced ones serve unless jobs are few.
        each = len(_HORIZONS) if len(rows) < 3000 else _HORIZONS_PER_JOB
        gap = len(_HORIZONS) // each
        firsts = np.random.default_rng(0).integers(gap, size=(len(rows), 1))
        jobs, steps = np.arange(len(rows)).repeat(each), (firsts + gap * np.arange(each)).ravel()
        labels = started[jobs, steps]
        if labels.all() or not labels.any():
            labels[0] = not labels[0]  # the classifier needs both outcomes
        boosting = HistGradientBoostingClassifier(
            max_iter=100,
            learning_rate=0.13,
            max_features=0.25,
            max_bins=63,
            min_samples_leaf=50,
            l2_regularization=10,
            early_stopping=False,
            random_state=0,
        )
        boosting.fit(_at_horizons(self.features, rows, jobs, steps), labels)
        self._trees = TreeSum.of_boosting(boosting)

    def _fit_network(self, rows: np.ndarray, started: np.ndarray) -> None:
        from sklearn.neural_network import MLPClassifier

        self._scale = Scaler.of(self.features, rows)
        inputs, random = self._scale(rows), np.random.default_rng(0)
        # Fewer jobs get smaller batches, so that the number of steps stays about the same.
        batch = int(np.clip(len(rows) // 50, 8, 512))
        network = MLPClassifier(
            _HIDDEN, alpha=0.01, batch_size=batch, learning_rate_init=2e-3, random_state=0
        )
        for _ in range(_EPOCHS):
            noise = _NOISE * random.standard_normal(inputs.shape, np.float32)
            network.partial_fit(inputs + noise, started, classes=np.arange(len(_HORIZONS)))
        pairs = zip(network.coefs_, network.intercepts_, strict=True)
        self._layers = [np.vstack(pair, dtype=np.float32) for pair in pairs]

    def _chances(self, rows: np.ndarray) -> np.ndarray:
        jobs, steps = np.divmod(np.arange(len(rows) * len(_HORIZONS)), len(_HORIZONS))
        scores = self._trees(_at_horizons(self.features, rows, jobs, steps))
        by_trees = expit(scores).reshape(len(rows), -1)
        signal = self._scale(rows)
        for layer in self._layers[:-1]:
            signal = np.maximum(signal @ layer[:-1] + layer[-1], 0)
        by_network = expit(signal @ self._layers[-1][:-1] + self._layers[-1][-1])
        return by_trees + _NETWORK_SHARE * (by_network - by_trees)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return _quantile(self._chances(rows), 0.5)

    def predict_with_spread(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = self._chances(rows)
        low, median, high = (_quantile(chances, share) for share in (0.1, 0.5, 0.9))
        return median, np.stack([median - low, high - median])

    def state(self) -> dict[str, Any]:
        layers = list(map(pack, self._layers))
        return {"trees": self._trees.state(), "scale": self._scale.state(), "layers": layers}

    def restore(self, state: dict[str, Any]) -> None:
        one, row = np.zeros(1, int), np.ones((1, len(self.features)), np.float32)
        width = _at_horizons(self.features, row, one, one).shape[1]
        self._trees = TreeSum.from_state(state["trees"], width)
        self._scale = Scaler.from_state(self.features, state["scale"])
        shapes = pairwise((len(self.features), *_HIDDEN, len(_HORIZONS)))
        self._layers = [
            unpack(layer, np.float32).reshape(inputs + 1, outputs)
            for layer, (inputs, outputs) in zip(state["layers"], shapes, strict=True)
        ]
