"""Give a table's cells their meaning: a scheduler's accounting, a site's CSV or a frame."""

import zoneinfo
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from batwise.workloads import clocks, schema
from batwise.workloads.ids import as_numbers
from batwise.workloads.records import UNFINISHED, Records, compacted
from batwise.workloads.tables import fields, spellings
from batwise.workloads.tables.arrays import array_columns
from batwise.workloads.tables.cells import Cells
from batwise.workloads.tables.columns import INSTANTS
from batwise.workloads.tables.dates import FIRST_DATE
from batwise.workloads.tables.resources import resources
from batwise.workloads.tables.texts import holds, matching, trimmed

_FAR_FUTURE = 4.2e9
_WITH_EXPONENT = r"^\s*\d(\.\d+)?[eE]\+(0?\d|1[0-4])\s*$"
"""As a spreadsheet may write a number, and as R writes 100000."""
_LEAST_SUSPENSION = 2
"""Seconds. A smaller gap between the runtime and the time from start to end is rounding."""


def parse_records(cells: Cells, zone: zoneinfo.ZoneInfo | None) -> Records:
    """One record for each job, or each run of a requeued job. Job steps are left out."""
    cells.drop(_steps(cells))
    ids, identified = _ids(cells), _identified(cells)
    columns: dict[str, Any] = {"id": ids, **array_columns(cells)}
    cells.release("id", "slurm_id")
    columns |= compacted(resources(cells))
    cells.release("requested_tres", "held_tres", "procs", "allocated", "nodes", "memory")
    order = (
        ids.to_numpy(float) if ids is not None and ids.dtype.kind == "i" else fields.unknown(cells)
    )
    columns |= _times(cells, zone, fields.first_positive(columns["array_id"], order))
    cells.release("start", "end", "runtime", "state")
    for name in (*schema.LABELS, "node_list"):
        columns[name] = fields.labels(cells, name) if name in cells else None
    for name in ("qos", "requested_qos", "constraints", "reservation", "cluster"):
        columns[name] = fields.categories(cells, name) if name in cells else None
    if "submit_line" in cells:
        read = fields.categories if cells.repeats("submit_line") else fields.labels
        columns["submit_line"] = read(cells, "submit_line")
    submit = columns["submit"]
    dated = bool(np.isfinite(submit).any() and np.nanmin(submit) >= FIRST_DATE)
    if dated and (future := submit > _FAR_FUTURE).any():
        name = "submit" if "submit" in cells else "eligible"
        raise cells.error(name, int(future.argmax()), "is after the year 2100. Is the row a total?")
    return Records.of(
        columns,
        len(cells.lines),
        epoch=0.0 if dated else None,
        own_origin=not dated,
        identified=identified & ((columns.get("tasks", 1) == 1) | np.isnan(columns["start"])),
        notes=cells.notes,
    )


def _steps(cells: Cells) -> np.ndarray:
    steps = np.zeros(len(cells.lines), bool)
    only_raw = "slurm_id" not in cells and "id" in cells and cells.found["id"].key == "jobidraw"
    name = "id" if only_raw else "slurm_id"
    if name in cells and holds(cells[name], "."):
        steps = matching(cells[name], r"^\s*\d[\w+]*\.(\w+|\w*\+)\s*$")
    # Ids that all end in .0 have been through a column of floats.
    return steps & ~steps.all()


def _ids(cells: Cells) -> pd.Series | None:
    """Slurm's raw id where the table has it. A row without one gets its own number."""
    if "id" not in cells:
        return None
    ids = cells["id"]
    if not pc.all(pc.ascii_is_decimal(ids)).as_py():
        ids = trimmed(ids)
        if holds(ids, "."):
            ids = pc.replace_substring_regex(ids, r"\.0$", "")
        if holds(ids, "+") and (saved := matching(ids, _WITH_EXPONENT)).any():
            numbers = pc.round(pc.if_else(saved, ids, None).cast(pa.float64()))
            ids = pc.coalesce(numbers.cast(pa.int64()).cast(ids.type), ids)
        if pc.any(missing := pc.equal(ids, "")).as_py():
            ids = pc.if_else(missing, pa.array(np.arange(1, len(ids) + 1)).cast(ids.type), ids)
    return as_numbers(ids.to_pandas())


def _identified(cells: Cells) -> np.ndarray:
    """Slurm lists a run once, so a second row is a copy, unless its id was cut or rounded.

    In a site's own table, identical rows may as well be tasks of one array.
    """
    if "slurm_id" not in cells or cells.found["slurm_id"].heading != "JobID":
        return np.zeros(len(cells.lines), bool)
    if not holds(cells["id"], "+"):
        return np.ones(len(cells.lines), bool)
    return ~matching(cells["id"], rf"\+$|{_WITH_EXPONENT}")


def _times(cells: Cells, zone: zoneinfo.ZoneInfo | None, order: np.ndarray) -> dict[str, Any]:
    runtime = fields.durations(cells, "runtime")
    suspended = fields.lenient_numbers(
        cells,
        "suspended",
        lambda text: spellings.duration(text, cells.found["suspended"].unit or 1),
    )
    # In a workload's own jobs, `submit` has been worked out already.
    own = "wait" in cells and ("submitted" in cells or "array_id" in cells) and "start" not in cells
    read = {name: fields.instants(cells, name) for name in INSTANTS if own or name != "submitted"}
    times = {name: seconds for name, (seconds, _) in read.items()}
    local = {name: seconds for name, (seconds, is_local) in read.items() if is_local}
    if zone and local:
        times |= clocks.unix_times(local, zone, order, runtime + np.fmax(suspended, 0))
    elif local and (early := (times["start"] - times["submit"]) < 0).any():
        cause = "is before the job's submission. If the clocks were set back, give --timezone"
        cells.notes.append(cells.describe("start", int(early.argmax()), cause))
    state, start = _progress(cells, times["start"], times["end"])
    unfinished = state.categories.isin(UNFINISHED).take(state.codes)
    end = _without(times["end"], unfinished)
    span = end - start
    runtime = fields.first_positive(
        runtime, span - np.fmax(suspended, 0) if "suspended" in cells else span
    )
    if "suspended" not in cells and "runtime" in cells and "elapsed" in cells.found["runtime"].key:
        suspended = np.where(span - runtime >= _LEAST_SUSPENSION, span - runtime, 0)
    submit = times["submit"] if own else np.fmax(times["submit"], times["eligible"])
    return {
        "state": state,
        "submit": submit,
        "submitted": times["submitted" if own else "submit"],
        "eligible": times["eligible"],
        "start": start,
        "end": end,
        "wait": fields.durations(cells, "wait") if "wait" in cells else start - submit,
        "runtime": _without(runtime, unfinished),
        "suspended": suspended,
        "walltime": fields.durations(cells, "walltime"),
    }


def _progress(
    cells: Cells, start: np.ndarray, end: np.ndarray
) -> tuple[pd.Categorical, np.ndarray]:
    """Each job's state, and its start if that has happened."""
    if "state" in cells:
        state = fields.categories(cells, "state", spellings.state)
    else:
        state = pd.Categorical.from_codes(np.zeros(len(start), "int8"), [""])
    # squeue shows when it expects a job to start and end, and Slurm dates the start of a job
    # that was cancelled in the queue at its cancellation.
    start = _without(start, (state == "PENDING") | ((state == "CANCELLED") & (start == end)))
    if "end" in cells and (running := np.isnan(end) & ~np.isnan(start) & (state == "")).any():
        state = state.set_categories(sorted({*state.categories, "RUNNING"}))
        state[running] = "RUNNING"
    return state, start


def _without(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows, np.nan, values) if rows.any() else values
