"""The worst wait that a policy may have and still be named the best."""

import math
from typing import NamedTuple, Self

from batwise.durations import to_seconds
from batwise.errors import BatwiseError
from batwise.reports.wording import duration

DEFAULT = "1.5x"


class WaitLimit(NamedTuple):
    amount: float
    relative: bool
    """Whether the amount is a multiple of the baseline's worst wait, and not seconds."""

    @classmethod
    def parse(cls, given: float | str) -> Self:
        text = str(given).strip().lower()
        if text in ("off", "inf"):
            return cls(math.inf, relative=False)
        relative = text.endswith("x")
        try:
            amount = float(text[:-1]) if relative else to_seconds(given)
        except ValueError:
            amount = math.nan
        if not 0 <= amount < math.inf:
            raise BatwiseError(
                "--max-wait is a length such as 48h, a multiple of the baseline's worst wait such "
                f"as 2x, or off; not {given!r}"
            )
        return cls(amount, relative)

    def seconds(self, baselines_worst: float) -> float:
        return self.amount * baselines_worst if self.relative else self.amount

    def phrase(self, baseline: str) -> str:
        if self.relative:
            return f"{self.amount:g} times that of {baseline}"
        return duration(self.amount)
