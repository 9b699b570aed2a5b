"""The rules that turn a log's records, of any format, into usable jobs."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from batwise.workloads import schema
from batwise.workloads.workload import Workload

MAX_SECONDS = 1e11
MAX_PROCS = 2**31 - 1
TEXT_COLUMNS = ("group", "queue", "application", "workdir", "profile")
_YEAR = 365 * 86400.0


class LogError(Exception):
    """What is wrong with a log, told by a reader that does not know the log's name."""

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(f"{place}: {cause}" if place else cause)


def id_order(job_id: object) -> tuple[Any, ...]:
    """The key that orders simultaneous submissions: runs of digits compare as numbers."""
    parts = re.split(r"([0-9]{1,18})", str(job_id))
    return ([int(part) if n % 2 else part for n, part in enumerate(parts)], str(job_id))


def map_distinct(values: Any, convert: Callable[[Any], Any], dtype: Any) -> np.ndarray:
    """Convert each distinct value once, since a log's columns repeat themselves."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([convert(value) for value in distinct.tolist()], dtype=dtype)[codes]


def usable_workload(
    records: pd.DataFrame, unusable: Mapping[str, Any] | None = None, **details: Any
) -> Workload:
    """Drop, complete and sort records, which have a Workload's columns with NaN for unknowns.

    `unusable` marks the records that the format itself rules out, by reason. A record counts
    under the first reason that fits it.
    """
    if records.empty:
        raise LogError("the log has no jobs")
    timed_by_batsim = records["runtime"].isna() & ("profile" in records)
    reasons = {
        **(unusable or {}),
        "no runtime": ~(records["runtime"] > 0) & ~timed_by_batsim,
        "no processors": ~(records["procs"] > 0),
        "no submit time": records["submit"].isna(),
    }
    keep = np.ones(len(records), dtype=bool)
    dropped = {}
    for reason, marks in reasons.items():
        if count := int((keep & np.asarray(marks)).sum()):
            dropped[reason] = count
            keep &= ~np.asarray(marks)
    jobs = records[keep].reset_index(drop=True)
    details["without_walltime"] = int((~(jobs["walltime"] > 0)).sum())
    jobs = jobs.assign(
        id=_unique_ids(jobs),
        walltime=_walltimes(jobs),
        procs=jobs["procs"].astype("int64"),
        wait=jobs["wait"].where(jobs["wait"] >= 0),
    )
    # Batsim's clock starts at 0, so a log that starts earlier is moved as a whole.
    if (first := jobs["submit"].min()) < 0:
        jobs["submit"] -= first
        if details.get("epoch") is not None:
            details["epoch"] += float(first)
    if "memory" in jobs:
        jobs["memory"] = jobs["memory"].where(jobs["memory"] > 0)
    columns = [
        field.name
        for field in schema.FIELDS
        if field.name in schema.REQUIRED or (field.name in jobs and _says_something(jobs, field))
    ]
    return Workload("", _in_submit_order(jobs[columns]), dropped=dropped, **details)


def _says_something(jobs: pd.DataFrame, field: schema.Field) -> bool:
    values = jobs[field.name]
    if field.name in schema.REFINES:
        return bool((values.notna() & (values != jobs[schema.REFINES[field.name]])).any())
    if field.name == "array_task":
        return bool(values.notna().any())
    return bool((values != "").any() if field.type is str else (values > 0).any())


def _walltimes(jobs: pd.DataFrame) -> pd.Series:
    requested = jobs["walltime"] > 0
    if requested.all():
        return jobs["walltime"]
    # Only Batsim can tell how long some profiles last, and the stand-in must not cut them short.
    longest = jobs["runtime"][~requested].fillna(_YEAR).max()
    return jobs["walltime"].where(requested, np.fmax(jobs["walltime"].max(), longest))


def _unique_ids(jobs: pd.DataFrame) -> pd.Series:
    ids = jobs["id"]
    if ids.dtype.kind != "i" and ids.astype(str).str.fullmatch(r"[0-9]{1,18}").all():
        ids = ids.astype("int64")
    # Requeued jobs repeat an id, and ids wrap around: the later ones become 7-2, 7-3 and so on.
    while not ids.is_unique:
        by_time = ids.loc[jobs["submit"].sort_values(kind="stable").index]
        turn = by_time.groupby(by_time).cumcount().sort_index() + 1
        ids = ids.astype(str).where(turn == 1, ids.astype(str) + "-" + turn.astype(str))
    return ids


def _in_submit_order(jobs: pd.DataFrame) -> pd.DataFrame:
    ranks = jobs["id"].to_numpy()
    if ranks.dtype.kind != "i":
        keys = [id_order(job_id) for job_id in ranks]
        ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
    order = np.lexsort((ranks, jobs["submit"].to_numpy()))
    if (np.diff(order) < 0).any():
        jobs = jobs.take(order).reset_index(drop=True)
    return jobs
