"""What a file says of its jobs, before any is dropped, and several files' records as one."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from batwise.workloads import schema
from batwise.workloads.allocator import release_memory
from batwise.workloads.errors import LogError
from batwise.workloads.ids import repeated

MAX_RECORDS = 30_000_000
UNFINISHED = ("PENDING", "RUNNING", "SUSPENDED", "CONFIGURING")
INSTANTS = (*schema.TIMES, "start", "end")
_ALWAYS = ("submit", "runtime", "walltime", "procs", "wait")
_SAME_RUN = ("id", "submitted", "submit", "wait", "runtime", "procs", "user", "array_task", "tasks")


@dataclass
class Records:
    """A row for each job or run of a requeued job, whether or not it can be simulated.

    `table` has the schema's columns that the file says anything of, with NaN or "" where unknown.
    It may also have `start` and `end`, `cluster`, and `tasks` (how many jobs a row stands for).
    """

    table: pd.DataFrame
    epoch: float | None = None
    """Unix time of time 0 in the table."""
    own_origin: bool = True
    """Whether the file chose its time 0. If not, the workload's is the first submission."""
    zone: datetime.tzinfo | None = None
    """Of the site's clock, if the file names it."""
    utc_offsets: dict[int, int] = field(default_factory=dict)
    """Else the offsets that the file shows, by Unix time."""
    procs: int | None = None
    profiles: Mapping[str, Mapping[str, Any]] | None = None
    identified: np.ndarray | None = None
    """The rows of which a like row in the same file would be a copy, and not another job."""
    notes: list[str] = field(default_factory=list)
    """Warnings for the user."""

    @classmethod
    def of(cls, columns: Mapping[str, Any], rows: int, **details: Any) -> "Records":
        """Columns that are None or wholly unknown are left out."""
        return cls(pd.DataFrame(compacted(columns), pd.RangeIndex(rows), copy=False), **details)


def compacted(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Those that say something, as they are stored."""
    return {
        name: _stored(name, values)
        for name, values in columns.items()
        if name in _ALWAYS or (values is not None and _says_something(values))
    }


def _stored(name: str, values: Any) -> Any:
    if name in schema.COMPACT and values.dtype != schema.COMPACT[name]:
        return values.astype(schema.COMPACT[name])
    return np.require(values, requirements="W") if isinstance(values, np.ndarray) else values


def _says_something(values: Any) -> bool:
    if values.dtype.kind == "f":
        return not np.isnan(values[:1]).all() or not np.isnan(values).all()
    if values.dtype.kind in "bi":
        return bool(values.dtype.kind == "i" or values.any())
    return bool((values[:100] != "").any() or (values != "").any())


def all_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The table with every column of the schema, and with `start`, `end` and `tasks`."""
    # An unknown eligible time stays so: the job is held.
    columns = {
        name: table.get(name, np.nan) if name == "eligible" else schema.column(table, name)
        for name in schema.BY_NAME
    }
    start = table.get("start", table["submit"] + table["wait"])
    return pd.DataFrame(columns, table.index).assign(
        id=table.get("id", table.index + 1),
        start=start,
        end=table.get("end", start + table["runtime"]),
        tasks=table.get("tasks", 1),
    )


def check_count(records: int) -> None:
    if records > MAX_RECORDS:
        raise LogError(f"over the limit of {MAX_RECORDS:,} jobs in one log; split it by period")


def joined(parts: Sequence[Records]) -> tuple[Records, np.ndarray]:
    """The records of several files on one clock, and which are copies. This empties the parts."""
    parts = [part for part in parts if len(part.table)] or parts[:1]
    sizes = [len(part.table) for part in parts]
    identified = np.concatenate(
        [
            np.zeros(len(part.table), bool) if part.identified is None else part.identified
            for part in parts
        ]
    )
    whole = parts[0] if len(parts) == 1 else _on_one_clock(parts)
    if len(parts) > 1:
        tables = [part.table for part in parts]
        names = dict.fromkeys(name for table in tables for name in table)
        if not all("id" in table for table in tables):
            names.pop("id", None)
        whole.table = pd.DataFrame({name: _joined(name, tables) for name in names}, copy=False)
    return whole, _copies(whole.table, identified, np.cumsum(sizes))


def _on_one_clock(parts: Sequence[Records]) -> Records:
    epochs = [part.epoch for part in parts if part.epoch is not None]
    if 0 < len(epochs) < len(parts):
        raise LogError("some of the files have dates and some do not, so they are not one log")
    for part in parts:
        if part.epoch and part.epoch != min(epochs):
            for name in part.table.columns.intersection(INSTANTS):
                part.table[name] += part.epoch - min(epochs)
    first = min(parts, key=lambda part: (part.epoch or 0, part.table["submit"].min()))
    sizes = [part.procs for part in parts if part.procs]
    profiles: dict[str, Any] = {}
    for name, profile in (item for part in parts for item in (part.profiles or {}).items()):
        if profiles.setdefault(name, profile) != profile or "trace" in profile:
            raise LogError(f"profile {name!r:.60} replays a trace, or differs between the files")
    notes = (
        [f"the files' machines differ; {max(sizes):,} processors is the largest"]
        if len(set(sizes)) > 1
        else []
    )
    size = max(sizes, default=None)
    offsets = {time: offset for part in parts for time, offset in part.utc_offsets.items()}
    return replace(first, procs=size, profiles=profiles or None, notes=notes, utc_offsets=offsets)


def _joined(name: str, tables: Sequence[pd.DataFrame]) -> Any:
    release_memory(sum(map(len, tables)))
    like = next(table[name].dtype for table in tables if name in table)
    unknown = {"f": np.nan, "b": False, "i": 1}.get(like.kind, "")
    pieces = [
        table.pop(name)
        if name in table
        else pd.Series(unknown, table.index, "category" if like == "category" else like)
        for table in tables
    ]
    if like == "category":
        pieces = [piece.astype("category") for piece in pieces]
        return pd.api.types.union_categoricals(pieces, sort_categories=True)
    pieces = [piece.astype(like) if piece.dtype == "category" else piece for piece in pieces]
    if len({piece.dtype.kind == "i" for piece in pieces}) > 1 and name == "id":
        pieces = [pa.array(piece).cast(pa.large_string()).to_pandas() for piece in pieces]
    return pd.concat(pieces, ignore_index=True)


def _copies(table: pd.DataFrame, identified: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The rows that repeat another, as exports of adjoining periods do at their boundary.

    A job that one of them shows waiting or running has come further in another.
    """
    copies = np.zeros(len(table), bool)
    if len(ends) == 1 and not identified.any():
        return copies
    rows = np.flatnonzero(repeated(table["id" if "id" in table else "submit"]))
    suspects = table[table.columns.intersection(_SAME_RUN)].take(rows).reset_index(drop=True)
    if not len(rows):
        return copies
    run = suspects.groupby(list(suspects), dropna=False, sort=False).ngroup()
    # The second of two like jobs in one file is a copy only of the second in another.
    file = np.searchsorted(ends, rows, side="right")
    turn = run.groupby([run, file]).cumcount().where(~identified[rows], 0)
    copies[rows] = pd.DataFrame({"run": run, "turn": turn}).duplicated()
    if "state" in table and "id" in table:
        state = table["state"].take(rows).reset_index(drop=True)
        progress = (state != "PENDING").astype(int) + ~state.isin(UNFINISHED)
        job = [suspects["id"], suspects.get("submitted", suspects["submit"])]
        copies[rows] |= progress < progress.groupby(job).transform("max")
    return copies
