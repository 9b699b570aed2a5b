"""What a candidate policy costs, relative to the baseline on the same jobs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from batwise.durations import to_seconds
from batwise.errors import BatwiseError
from batwise.schedules.schedule import bounded_slowdown

OBJECTIVES = ("slowdown", "wait")


class Outcome(NamedTuple):
    mean_bsld: float
    mean_wait: float
    max_wait: float


def outcome_of(arrivals: np.ndarray, waits: np.ndarray) -> Outcome:
    slowdowns = bounded_slowdown(waits, arrivals["runtime"])
    return Outcome(float(slowdowns.mean()), float(waits.mean()), float(waits.max()))


@dataclass(frozen=True)
class Objective:
    minimise: str
    max_wait: str
    """A duration, or a multiple of the baseline's worst wait such as `1.3x`."""

    def __post_init__(self) -> None:
        if self.minimise not in OBJECTIVES:
            raise BatwiseError(f"unknown objective {self.minimise!r}; choose slowdown or wait")
        try:
            valid = 0 < self.limit(1.0) < np.inf
        except ValueError:
            valid = False
        if not valid:
            raise BatwiseError(
                f"the worst wait must be seconds or a multiple such as 1.3x, not {self.max_wait!r}"
            )

    @property
    def is_relative(self) -> bool:
        return self.max_wait.lower().endswith("x")

    def limit(self, baseline_worst: float) -> float:
        """The longest wait allowed on a log where the baseline's is given."""
        if self.is_relative:
            return float(self.max_wait[:-1]) * baseline_worst
        return to_seconds(self.max_wait)

    def cost(self, outcome: Outcome, baseline: Outcome, limit: float) -> float:
        """Logarithms of ratios. To be worse than the baseline costs three times as much."""
        slowdown = np.log((outcome.mean_bsld + 0.5) / (baseline.mean_bsld + 0.5))
        wait = np.log((outcome.mean_wait + 300) / (baseline.mean_wait + 300))
        excess = max(0.0, np.log((outcome.max_wait + 1) / (limit + 1)))
        # Neither mean is to be bought with the other.
        gain, other = (wait, slowdown) if self.minimise == "wait" else (slowdown, wait)
        return float(gain + 2 * max(0.0, gain) + max(0.0, other + 0.05) + 4 * excess)
