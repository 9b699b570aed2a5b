"""Which column of a table holds which field of a job."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from batwise.errors import BatwiseError

# Headings by preference, without case, spaces or punctuation. Slurm's own come first.
_HEADINGS = {
    "id": "jobidraw jobid id jobnumber job",
    "step": "jobid",
    "submit": "submit submittime submissiontime subtime submitted",
    "eligible": "eligible eligibletime",
    "start": "start starttime started",
    "end": "end endtime finishtime ended",
    "wait": "wait waittime",
    "runtime": "elapsedraw elapsed runtime",
    "walltime": "timelimit timelimitraw walltime requestedtime limit",
    "procs": "reqcpus procs processors requestedprocessors cpus cores",
    "allocated": "alloccpus ncpus proccnt",
    "nodes": "nnodes nodecnt allocnodes nodes",
    "requested_nodes": "reqnodes requestednodes",
    "suspended": "suspended",
    "qos": "qos",
    "constraints": "constraints features",
    "reservation": "reservation reservationname",
    "submit_line": "submitline",
    "held_tres": "alloctres tres",
    "memory": "reqmem memory",
    "tres": "reqtres",
    "user": "user username userid uid",
    "group": "account group groupid",
    "queue": "partition queue",
    "application": "jobname name application",
    "workdir": "workdir",
    "state": "state jobstate",
}
_FIELDS = [field for field in _HEADINGS if field not in ("step", "tres", "held_tres")]
_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600}
_DURATIONS = ("wait", "runtime", "walltime")

Columns = str | Sequence[str] | Mapping[str, str]


class Column(NamedTuple):
    position: int
    heading: str
    unit: int
    """Seconds in a duration that is a bare number."""


@dataclass(frozen=True)
class Layout:
    """What the user has said about a table: its headings if it has none, or what they mean."""

    headings: tuple[str, ...]
    mapping: Mapping[str, tuple[str, int | None]]

    @classmethod
    def of(cls, columns: Columns | None) -> "Layout":
        if isinstance(columns, str):
            columns = [item.strip() for item in re.split(r"[,|]", columns.strip().rstrip("|"))]
        if isinstance(columns, Mapping):
            columns = [f"{field}={heading}" for field, heading in columns.items()]
        items = list(columns or ()) if any(columns or ()) else []
        mapping = {}
        for field, heading in (item.split("=", 1) for item in items if "=" in item):
            field = field.strip().lower()
            if field not in _FIELDS:
                raise BatwiseError(f"--columns: {field!r} is not one of {', '.join(_FIELDS)}")
            name, _, unit = heading.strip().rpartition(":")
            if name and (unit not in _UNITS or field not in _DURATIONS):
                raise BatwiseError(
                    f"--columns: in {field}={heading}, only {', '.join(_DURATIONS)} take a unit, "
                    f"one of {', '.join(_UNITS)}"
                )
            mapping[field] = (name, _UNITS[unit]) if name else (heading.strip(), None)
        # sacct's --format takes widths, as in JobName%30.
        return cls(tuple(item.partition("%")[0] for item in items if "=" not in item), mapping)

    def locate(self, headings: Sequence[str]) -> dict[str, Column]:
        """The fields that a table with these headings has."""
        keys = [heading_key(heading) for heading in headings]
        found = {}
        for field, usual in _HEADINGS.items():
            chosen, unit = self.mapping.get(field, (None, None))
            for key in [heading_key(chosen)] if chosen else usual.split():
                if key in keys:
                    position = keys.index(key)
                    usual_unit = 60 if key.startswith("timelimit") else 1
                    found[field] = Column(position, headings[position], unit or usual_unit)
                    break
        return found

    def lack(self, headings: Sequence[str], *, to_simulate: bool) -> str | None:
        """Say which columns a table needs and does not have."""
        found = self.locate(headings).keys()
        for field, (heading, _) in self.mapping.items():
            if field not in found:
                return f"no column is called {heading!r}; there are {', '.join(headings):.300}"
        needs = {
            "Submit (submit)": bool(found & {"submit", "eligible"}),
            "ReqCPUS (procs)": bool(found & {"procs", "allocated", "tres", "held_tres"}),
            "Elapsed (runtime), or Start and End": not to_simulate
            or "runtime" in found
            or {"start", "end"} <= found,
        }
        if lacking := [name for name, met in needs.items() if not met]:
            return (
                f"the table lacks the column {' and the column '.join(lacking)}. Export it too, or "
                "name the column that holds it: batwise --columns FIELD=COLUMN,... COMMAND"
            )
        return None


def heading_key(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading).casefold()))
