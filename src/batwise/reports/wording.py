"""Numbers and durations as a person reads them."""

import math

MISSING = "-"


def number(value: float) -> str:
    """Three significant digits or more, and never an exponent for a large value."""
    if math.isnan(value):
        return MISSING
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return "0" if value == 0 else f"{value:#.3g}".rstrip(".")


def duration(seconds: float) -> str:
    """Hours are the largest unit, so that long waits compare at a glance."""
    if math.isnan(seconds):
        return MISSING
    if seconds >= 3600:
        return f"{number(seconds / 3600)} h"
    return f"{number(seconds / 60)} min" if seconds >= 60 else f"{seconds:.3g} s"


def percent(share: float) -> str:
    return MISSING if math.isnan(share) else f"{share:.1%}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
