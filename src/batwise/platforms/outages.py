"""Spans of time in which some of a machine's hosts are away."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from procset import ProcSet


class Outage(NamedTuple):
    start: float
    end: float
    first: int
    last: int
    planned: bool = True
    """A scheduler knows of a planned outage ahead. Another one kills the jobs that it meets."""


class Change(NamedTuple):
    time: float
    away: bool
    first: int
    last: int


@dataclass(frozen=True)
class Outages:
    """Times are on the workload's clock. Outages may overlap."""

    rows: tuple[Outage, ...] = ()

    def changes(self) -> list[Change]:
        """Hosts as they go and come back, in time order; at one time, returns come first."""
        return _changes(self.rows)

    def calendar(self) -> list[Outage]:
        """The planned outages by their start, cut and merged so that no two overlap."""
        boxes, open_since = [], list[tuple[float, ProcSet]]()
        for time, away, first, last in _changes(row for row in self.rows if row.planned):
            hosts = ProcSet((first, last))
            if away:
                open_since.append((time, hosts))
                continue
            for start, held in open_since:
                boxes += [Outage(start, time, *span) for span in (held & hosts).intervals()]
            open_since = [(start, held - hosts) for start, held in open_since if held - hosts]
        return sorted(boxes)

    def rescaled(self, origin: float, load: float = 1.0, new_origin: float = 0.0) -> "Outages":
        """For a log whose time `origin` became `new_origin`, and whose gaps shrank by `load`."""

        def moved(time: float) -> float:
            return round(new_origin + (time - origin) / load, 6)

        rows = (row._replace(start=moved(row.start), end=moved(row.end)) for row in self.rows)
        return Outages(
            tuple(row._replace(start=max(row.start, 0.0)) for row in rows if row.end > 0)
        )


def _changes(outages: Iterable[Outage]) -> list[Change]:
    coming = sorted((row for row in outages if row.start < row.end), reverse=True)
    times = sorted({time for row in coming for time in (row.start, row.end)})
    changes, current, away = [], list[Outage](), ProcSet()
    for time in times:
        while coming and coming[-1].start <= time:
            current.append(coming.pop())
        current = [row for row in current if row.end > time]
        before, away = away, ProcSet(*((row.first, row.last) for row in current))
        changes += [Change(time, False, *span) for span in (before - away).intervals()]
        changes += [Change(time, True, *span) for span in (away - before).intervals()]
    return changes
