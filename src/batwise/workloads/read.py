"""Read a log of any supported format."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import pandas as pd

from batwise.arguments import listed
from batwise.errors import BatwiseError, warn
from batwise.files.outputs import StrPath
from batwise.workloads import slurm, tables
from batwise.workloads.batsim_json import parse_batsim_json
from batwise.workloads.columns import Columns, Layout
from batwise.workloads.records import check_timezone, parse_records, records_workload
from batwise.workloads.source import read_source
from batwise.workloads.swf import count_numbers, parse_swf
from batwise.workloads.usable import MAX_PROCS, LogError
from batwise.workloads.workload import Workload

Log: TypeAlias = Workload | pd.DataFrame | StrPath


def read_log(
    log: Log,
    *,
    procs: int | None = None,
    columns: Columns | None = None,
    timezone: str | None = None,
) -> Workload:
    """Read SWF, Batsim JSON, sacct, jobcomp, CSV or a frame. The content decides the format.

    `log` may be compressed, and "-" is standard input. `procs` overrides the machine's size.
    `columns` lists the headings of a table that has none, or maps fields to a table's own
    headings. `timezone` is that of dates without an offset. These two default to the environment's
    BATWISE_COLUMNS and BATWISE_TIMEZONE.
    """
    workload = read_even_if_unusable(log, procs=procs, columns=columns, timezone=timezone)
    if workload.jobs.empty:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in workload.dropped.items())
        raise BatwiseError(
            f"{workload.source or workload.name}: the log has no usable jobs ({reasons})"
        )
    return workload


def read_logs(logs: Log | Sequence[Log], *, procs: int | None = None) -> list[Workload]:
    workloads = [read_log(log, procs=procs) for log in listed(logs)]
    if not workloads:
        raise BatwiseError("give at least one log")
    return workloads


def read_even_if_unusable(
    log: Log,
    *,
    procs: int | None = None,
    columns: Columns | None = None,
    timezone: str | None = None,
) -> Workload:
    """As `read_log`, but a log whose jobs are all dropped is a Workload too."""
    if procs is not None and not 1 <= procs <= MAX_PROCS:
        raise BatwiseError(f"the machine must have from 1 to {MAX_PROCS} processors, not {procs}")
    if not isinstance(log, Workload):
        timezone = timezone or os.environ.get("BATWISE_TIMEZONE")
        check_timezone(timezone)
        if isinstance(log, pd.DataFrame):
            log = _read_frame(log, Layout.of(columns), timezone)
        else:
            log = _read_file(log, Layout.of(columns or os.environ.get("BATWISE_COLUMNS")), timezone)
    return log if procs is None else replace(log, procs=procs)


def _read_file(path: StrPath, layout: Layout, timezone: str | None) -> Workload:
    source = read_source(path)
    text = source.text
    try:
        if not slurm.is_json(text):
            source.refuse_long_lines()
        if not text or text.isspace():
            raise LogError("the log is empty")
        if slurm.is_json(text):
            document = slurm.load_json(text)
            if any(isinstance(job, dict) and "job_id" in job for job in document["jobs"][:1]):
                workload = records_workload(slurm.json_records(document), timezone)
            else:
                workload = parse_batsim_json(document)
        elif slurm.is_jobcomp(text):
            workload = records_workload(slurm.text_records(text, layout, timezone), timezone)
        elif _is_swf(text, source.path, layout):
            workload = parse_swf(text)
        else:
            cells = tables.split_table(text, layout)
            workload = _table_workload(cells, layout, timezone, source.path, "line {}")
            _refuse_day_numbers(workload.jobs["submit"], dated=workload.epoch is not None)
    except LogError as error:
        raise BatwiseError(f"{source.path}: {error}") from None
    return replace(workload, name=source.name, source=source.path, sha256=source.sha256)


def _is_swf(text: str, path: str, layout: Layout) -> bool:
    lines = [line for line in tables.leading_lines(text) if line.strip(' \t";,')]
    widths = [count_numbers(line) for line in lines]
    if header := tables.find_header(text, layout):
        # A spreadsheet may have put names above SWF's own columns.
        found = layout.locate(header[2])
        places = {"id": 0, "submit": 1, "wait": 2, "runtime": 3, "user": 11}
        in_place = all(
            found[field].position == at for field, at in places.items() if field in found
        )
        return 18 in widths and in_place and not layout.mapping.keys() & found.keys()
    if any(line.lstrip(' \t"').startswith(";") for line in lines):
        return True
    return max(widths, default=0) >= 18 or (
        not layout.headings and (any(widths) or ".swf" in path.lower())
    )


def _refuse_day_numbers(submit: pd.Series, *, dated: bool) -> None:
    # A spreadsheet stores a date as days since 1900, which would pass for seconds.
    if not dated and submit.between(30_000, 60_000).all() and (submit % 1).any():
        raise LogError(
            f"submit times such as {submit.iloc[0]} look like a spreadsheet's day numbers; format "
            "the dates as YYYY-MM-DD hh:mm:ss, or count seconds from the first submission"
        )


def _read_frame(frame: pd.DataFrame, layout: Layout, timezone: str | None) -> Workload:
    cells = pd.DataFrame(
        {position: _as_text(column) for position, (_, column) in enumerate(frame.items())}
    )
    cells.columns = list(layout.headings or map(str, frame.columns))
    try:
        return replace(_table_workload(cells, layout, timezone, "frame", "row {}"), name="frame")
    except LogError as error:
        raise BatwiseError(f"frame: {error}") from None


def _as_text(column: pd.Series) -> pd.Series:
    texts = column.astype(str)
    if column.dtype.kind == "f":
        texts = texts.str.removesuffix(".0")
    return texts.astype(object).where(column.notna(), "")


def _table_workload(
    cells: pd.DataFrame, layout: Layout, timezone: str | None, where: str, place: str
) -> Workload:
    headings = list(cells.columns)
    records = parse_records(cells, layout, timezone, place)
    if lack := layout.lack(headings, to_simulate=True):
        raise LogError(lack)
    workload = records_workload(records, timezone)
    jobs = workload.jobs
    if "Cluster" in headings:
        clusters = sorted(set(map(str.strip, cells.iloc[:, headings.index("Cluster")])) - {""})
        if len(clusters) > 1:
            warn(f"{where}: jobs of {', '.join(clusters):.200} are read as one machine's")
    if "walltime" not in layout.locate(headings):
        warn(
            f"{where}: no Timelimit (walltime) column, so every job requests the longest runtime; "
            "if another column holds the request, give batwise --columns walltime=COLUMN"
        )
    elif (jobs["runtime"] > 2 * jobs["walltime"]).mean() > 0.5:
        warn(
            f"{where}: most jobs ran far beyond their request; if that is in minutes, give "
            "batwise --columns walltime=COLUMN:minutes"
        )
    return workload
