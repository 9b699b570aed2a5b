"""Numbers and durations as a person reads them."""

import math
from collections.abc import Mapping
from typing import Any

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


def time_unit(span: float) -> tuple[float, str]:
    """The seconds in the unit that suits an axis of this span, and the unit's name."""
    units = (86400.0, "days"), (3600.0, "hours"), (60.0, "minutes")
    return next((unit for unit in units if span >= 3 * unit[0]), (1.0, "seconds"))


def summary_cells(summary: Mapping[str, Any]) -> dict[str, str]:
    """A schedule's metrics under their headings, the worst wait beside the mean slowdown."""
    jobs, rejected = (
        MISSING if math.isnan(summary[key]) else f"{summary[key]:,.0f}"
        for key in ("jobs", "rejected")
    )
    return {
        "Workload": summary["workload"],
        "Policy": summary["policy"],
        "Jobs": jobs,
        "Rejected": rejected,
        "Mean slowdown": number(summary["mean_bsld"]),
        "Worst wait": duration(summary["max_wait"]),
        "Mean wait": duration(summary["mean_wait"]),
        "Utilization": percent(summary["utilization"]),
    }
