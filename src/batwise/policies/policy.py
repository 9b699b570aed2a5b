"""A scheduling policy: five independent choices."""

import hashlib
import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from batwise.errors import BatwiseError
from batwise.kernel.placement import PLACEMENTS
from batwise.kernel.scoring import Scorer
from batwise.kernel.state import BACKFILLS, Rules
from batwise.platforms.machine import Machine
from batwise.prediction.runtime.catalog import NAMES, make_predictor
from batwise.prediction.runtime.predictor import Predictor

REQUEST, ORACLE = "request", "oracle"


class Order(ABC):
    @abstractmethod
    def scorer(self) -> Scorer:
        """Compile the order for one run."""

    @abstractmethod
    def content(self) -> str | None:
        """Text that changes whenever the order's behaviour may; None if there is no such text."""


@dataclass(frozen=True, eq=False)
class Policy:
    name: str
    order: Order
    backfill: str = "easy"
    estimate: Any = REQUEST
    """`request`, `oracle` (the true runtime), or whatever names a runtime predictor."""
    placement: str = "any"
    guard: float | None = None
    """Seconds of waiting after which a job goes first."""
    backfill_shortest_first: bool = False

    def __post_init__(self) -> None:
        for choice, known in (("backfill", BACKFILLS), ("placement", PLACEMENTS)):
            if getattr(self, choice) not in known:
                raise BatwiseError(
                    f"unknown {choice} {getattr(self, choice)!r}; choose from {', '.join(known)}"
                )
        if self.guard is not None and not self.guard >= 0:
            raise BatwiseError(f"the guard must be 0 or more seconds, not {self.guard}")

    def rules(self, machine: Machine) -> Rules:
        return Rules(
            machine,
            self.order.scorer(),
            BACKFILLS[self.backfill],
            PLACEMENTS[self.placement],
            np.inf if self.guard is None else self.guard,
            self.backfill_shortest_first,
        )

    def predictor(self) -> Predictor | None:
        """A fresh predictor, unless the estimate needs none."""
        return None if self.estimate in (REQUEST, ORACLE) else make_predictor(self.estimate)

    def fingerprint(self) -> str:
        """Equal for two policies only if they surely decide alike."""
        order, estimate = self.order.content(), self.estimate
        if order is None or not isinstance(estimate, str | Path):
            return secrets.token_hex(32)
        if estimate not in (ORACLE, *NAMES):
            estimate = Path(estimate).read_bytes()
        choices = self.backfill, self.placement, self.guard, self.backfill_shortest_first
        described = repr((version("batwise"), order, estimate, choices))
        return hashlib.sha256(described.encode()).hexdigest()
