"""What a candidate policy costs, relative to FCFS with EASY on the same jobs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from batwise.drivers.embedded.run import start_times
from batwise.errors import BatwiseError
from batwise.kernel.placement import UNPLACED
from batwise.platforms.machine import Machine
from batwise.policies.policy import Policy
from batwise.schedules.schedule import bounded_slowdown

OBJECTIVES = ("slowdown", "wait")


class Outcome(NamedTuple):
    mean_bsld: float
    mean_wait: float
    max_wait: float


def waits_under(policy: Policy, arrivals: np.ndarray, procs: int) -> np.ndarray:
    rules = replace(policy.rules(Machine(procs)), placement=UNPLACED)
    return start_times(arrivals, rules) - arrivals["submit"]


def outcome_of(arrivals: np.ndarray, waits: np.ndarray) -> Outcome:
    slowdowns = bounded_slowdown(waits, arrivals["runtime"])
    return Outcome(float(slowdowns.mean()), float(waits.mean()), float(waits.max()))


@dataclass(frozen=True)
class Objective:
    minimise: str
    max_wait: str
    """Seconds, or a multiple of EASY's worst wait such as `1.3x`."""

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

    def limit(self, easy_worst: float) -> float:
        """The longest wait allowed on a log where EASY's is given."""
        number = float(self.max_wait.lower().removesuffix("x"))
        return number * easy_worst if self.max_wait.lower().endswith("x") else number

    def cost(self, outcome: Outcome, easy: Outcome, limit: float) -> float:
        """Logarithms of ratios, padded so that a nearly idle stretch does not count for much."""
        slowdown = np.log((outcome.mean_bsld + 2) / (easy.mean_bsld + 2))
        wait = np.log((outcome.mean_wait + 300) / (easy.mean_wait + 300))
        tail = np.log((outcome.max_wait + 86400) / (easy.max_wait + 86400))
        excess = max(0.0, np.log((outcome.max_wait + 1) / (limit + 1)))
        # A lower slowdown is not to be bought with the mean wait.
        gain = wait if self.minimise == "wait" else slowdown + max(0.0, wait - np.log(0.9))
        return float(gain + 0.08 * tail + 1.5 * excess)
