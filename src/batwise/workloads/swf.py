"""The Standard Workload Format of the Parallel Workloads Archive."""

import csv
import datetime
import io
import re
import zoneinfo
from collections.abc import Sequence

import numpy as np
import pandas as pd
from xopen import xopen

from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath, replacing
from batwise.workloads.usable import (
    MAX_PROCS,
    MAX_SECONDS,
    LogError,
    map_distinct,
    usable_workload,
)
from batwise.workloads.workload import Workload

_FIELDS = (
    "job number", "submit time", "wait time", "run time", "allocated processors", "CPU time",
    "used memory", "requested processors", "requested time", "requested memory", "status", "user",
    "group", "executable", "queue", "partition", "preceding job", "think time",
)  # fmt: skip
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
# A spreadsheet quotes a comment that holds its separator, and saves an empty row as separators.
_COMMENT = re.compile(r'[\s",]*([;#]|$)')
_LONGEST_LINE = 4096
_MOST_FIELDS = 40


def count_numbers(line: str) -> int:
    """How many fields a line has, if nearly all are numbers as in a job of this format; else 0."""
    if _COMMENT.match(line):
        return 0
    fields = _spaced(line[:_LONGEST_LINE], _separator(line)).split()
    numbers = sum(len(field) < 40 and bool(_NUMBER.fullmatch(field)) for field in fields)
    return len(fields) if numbers >= max(3, 0.75 * len(fields)) else 0


def parse_swf(text: str) -> Workload:
    lines = text.split("\n")
    first = _first_job_line(lines)
    header = "\n".join(lines[:first])
    if len(_spaced(lines[first], _separator(lines[first])).split()) > _MOST_FIELDS:
        raise LogError(f"an SWF job has {len(_FIELDS)} fields, not so many", f"line {first + 1}")
    table = _plain_numbers(text[len(header) :])
    if table is None:
        table = _numbers_by_line(lines, first)
    field = dict(zip(_FIELDS, table.T, strict=False))
    requested, submit = field["requested processors"], field["submit time"]
    # Many logs number either their queues or their partitions.
    queue = field["queue" if (field["queue"] >= 0).any() else "partition"]
    records = pd.DataFrame(
        {
            "id": field["job number"].astype("int64"),
            "submit": np.where(submit == -1, np.nan, submit),
            "runtime": field["run time"],
            "walltime": field["requested time"],
            "procs": np.where(requested > 0, requested, field["allocated processors"]),
            "wait": field["wait time"],
            "memory": field["requested memory"],
            "user": _labels(field["user"]),
            "group": _labels(field["group"]),
            "queue": _labels(queue),
            "application": _labels(field["executable"]),
        }
    )
    sizes = (_header_number(header, "MaxProcs"), _header_number(header, "MaxNodes"))
    epoch = _header_number(header, "UnixStartTime")
    epoch = epoch if epoch is not None and epoch >= 0 else None
    return usable_workload(
        records,
        procs=next((int(size) for size in sizes if size and size > 0), None),
        epoch=epoch,
        utc_offset=_utc_offset(header, epoch),
    )


def _separator(line: str) -> str | None:
    return next((mark for mark in ";|," if line.count(mark) >= len(_FIELDS) - 1), None)


def _spaced(line: str, separator: str | None) -> str:
    """A line as the standard spells it. Commas that separate nothing are decimal commas."""
    if separator:
        cells = line.replace('"', "").rstrip(f"{separator} \t").split(separator)
        line = " ".join(cell.strip() or "-1" for cell in cells)
    return line.replace('"', "").replace(",", ".").partition(";")[0]


def _first_job_line(lines: Sequence[str]) -> int:
    """A title may stand above the comments, and a row of column names above the jobs."""
    commented = False
    for position, line in enumerate(lines):
        if _COMMENT.match(line):
            commented = commented or any(map(str.isalpha, line))
            continue
        is_job = count_numbers(line) or re.match(r"\s*[0-9]+(\s+-?[0-9]|\s*$)", line)
        is_damage = commented and not re.search(r"sub|time", line, re.IGNORECASE)
        if is_job or is_damage:
            return position
    raise LogError("the log has no jobs")


def _plain_numbers(body: str) -> np.ndarray | None:
    """The jobs, if they are spelled just as the standard says."""
    try:
        frame = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+",
            header=None,
            na_filter=False,
            comment=";",
            quoting=csv.QUOTE_NONE,
            low_memory=False,
        )
    except ValueError:
        return None
    if frame.shape[1] < len(_FIELDS) or any(dtype.kind not in "if" for dtype in frame.dtypes):
        return None
    table = frame.to_numpy(float)
    return table if _plausible(table).all() else None


def _numbers_by_line(lines: Sequence[str], first: int) -> np.ndarray:
    """The slower way, which takes a spreadsheet's spellings and can name a damaged line."""
    separator = _separator(lines[first])
    numbers = [n for n in range(first, len(lines)) if not _COMMENT.match(lines[n])]
    table = np.empty((len(numbers), len(_FIELDS)))
    # Some logs add fields of their own after the standard's.
    widths = [len(_spaced(lines[n], separator).split()) for n in numbers[:20]]
    width = max(len(_FIELDS), max(widths, key=widths.count))
    for row, n in enumerate(numbers):
        fields = _spaced(lines[n], separator).split()
        if len(fields) != width:
            raise LogError(f"an SWF job has {width} fields, not {len(fields)}", f"line {n + 1}")
        try:
            table[row] = fields[: len(_FIELDS)]
        except ValueError:
            name, bad = next(
                pair
                for pair in zip(_FIELDS, fields, strict=False)
                if not _NUMBER.fullmatch(pair[1])
            )
            raise LogError(f"the {name} is {bad[:40]!r}, not a number", f"line {n + 1}") from None
    for row, column in np.argwhere(~_plausible(table))[:1]:
        cause = f"{table[row, column]:g} is not a possible {_FIELDS[column]} field"
        raise LogError(cause, f"line {numbers[row] + 1}")
    return table


def _plausible(table: np.ndarray) -> np.ndarray:
    largest = np.full(table.shape[1], 2.0**53)
    largest[[1, 2, 3, 8]] = MAX_SECONDS
    largest[[4, 7]] = MAX_PROCS
    plausible = (table <= largest) & (table >= -largest)
    for whole in (0, 4, 7):
        plausible[:, whole] &= table[:, whole] == np.floor(table[:, whole])
    return plausible


def _labels(numbers: np.ndarray) -> np.ndarray:
    return map_distinct(numbers, lambda number: f"{number:.16g}" if number >= 0 else "", object)


def _header_value(header: str, key: str, pattern: str) -> str | None:
    found = re.search(rf'^[ \t";#]*{key}[ \t]*[:=][ \t";,]*({pattern})', header, re.I | re.M)
    return found[1] if found else None


def _header_number(header: str, key: str) -> float | None:
    value = _header_value(header, key, r"-?[0-9]{1,3}(,[0-9]{3}){1,3}\b|-?[0-9]{1,11}\b")
    return float(value.replace(",", "")) if value else None


def _utc_offset(header: str, epoch: float | None) -> float:
    try:
        zone = zoneinfo.ZoneInfo(_header_value(header, "TimeZoneString", r"[\w/+-]+") or "?")
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return _header_number(header, "TimeZone") or 0.0
    offset = datetime.datetime.fromtimestamp(epoch or 0, zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


def write_swf(workload: Workload, path: StrPath, notes: Sequence[str] = ()) -> None:
    """Write SWF, compressed if the suffix says so. Jobs and names are numbered in order of
    appearance, as the format asks, which leaves no name in the file."""
    jobs = workload.jobs
    if jobs["runtime"].isna().any():
        raise BatwiseError(
            f"{workload.source or workload.name}: SWF needs runtimes, and only Batsim can tell "
            "how long this workload's profiles last"
        )
    field = {
        "job number": np.arange(1, len(jobs) + 1),
        "submit time": jobs["submit"],
        "wait time": jobs["wait"],
        "run time": jobs["runtime"],
        "allocated processors": jobs["procs"],
        "requested processors": jobs["procs"],
        "requested time": jobs["walltime"],
        "requested memory": jobs["memory"].round() if "memory" in jobs else -1,
    }
    labels = {"user": "user", "group": "group", "executable": "application", "queue": "queue"}
    for name, column in labels.items():
        if column in jobs:
            codes = pd.factorize(jobs[column].where(jobs[column] != ""))[0]
            field[name] = np.where(codes < 0, -1, codes + 1)
    table = pd.DataFrame(field).reindex(columns=_FIELDS).fillna(-1)
    columns = [map_distinct(table[name], _spelled, object) for name in _FIELDS]
    dated = workload.epoch is not None
    header = {
        "Version": "2.2",
        "MaxJobs": len(jobs),
        "MaxRecords": len(jobs),
        "MaxProcs": workload.procs,
        "UnixStartTime": round(workload.epoch or 0) if dated else None,
        "TimeZone": round(workload.utc_offset) if dated else None,
    }
    with replacing(path) as scratch, xopen(scratch, "wt", compresslevel=6, threads=0) as stream:
        stream.writelines(
            f"; {key}: {value}\n" for key, value in header.items() if value is not None
        )
        stream.writelines(f"; Note: {note}\n" for note in notes)
        stream.writelines(" ".join(row) + "\n" for row in zip(*columns, strict=True))


def _spelled(number: float) -> str:
    return repr(number).removesuffix(".0")
