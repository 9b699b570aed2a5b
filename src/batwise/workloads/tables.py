"""Split sacct's and squeue's output, or a site's CSV, into cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import pandas as pd

from batwise.workloads.columns import Layout, heading_key
from batwise.workloads.usable import LogError

_SEPARATORS = ("|", "\x1f", "\t", ";", ",", None)
_UNESCAPED = ("|", "\x1f")
_HEADER_WITHIN_LINES = 50
_LONGEST_HEADER = 20_000
# Slurm prints these as the user wrote them, separators and line breaks included.
_FREE_TEXT = ("jobname", "name", "submitline", "comment", "constraints", "workdir", "admincomment")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d{9,}|Unknown|None|N/A|")
_COUNT = re.compile(r"[\d.]*[KM]?")
_SHAPES = {
    **dict.fromkeys(("submit", "eligible", "start", "end"), _DATE),
    **dict.fromkeys(("procs", "allocated", "nodes"), _COUNT),
    "state": re.compile(r"[A-Z_]*( by \d+)?"),
}

_Row = tuple[int, list[str]]


def leading_lines(text: str) -> list[str]:
    lines = text[: 2**20].split("\n", _HEADER_WITHIN_LINES)[:_HEADER_WITHIN_LINES]
    return [line[:_LONGEST_HEADER] for line in lines]


def find_header(text: str, layout: Layout) -> tuple[int, str | None, list[str]] | None:
    """The position, separator and headings of the line that names the most fields of a job."""
    best, most = None, 1
    for position, line in enumerate(leading_lines(text)):
        for separator in _SEPARATORS:
            headings = next(csv.reader([line], delimiter=separator)) if separator else line.split()
            named = len({column.position for column in layout.locate(headings).values()})
            # Prose, which may well say "user" and "job", names few fields for its length.
            if named > most and (separator or (named > len(headings) / 3 and line[0] not in ";#")):
                best, most = (position, separator, [name.strip() for name in headings]), named
    return best


def split_table(text: str, layout: Layout) -> pd.DataFrame:
    """A table's cells as text, under their headings. The index holds line numbers."""
    lines = text.split("\n")
    if header := find_header(text, layout):
        position, separator, headings = header
        first = position + 1
        if lack := layout.lack(headings, to_simulate=False):
            raise LogError(lack, f"line {first}")
    else:
        first = 0
        separator, headings = _fit_headings(lines, layout.headings)
    rows: Iterator[_Row]
    if separator is None:
        rows = _aligned_rows(lines, first)
    elif separator in _UNESCAPED and '"' not in (lines[first - 1] if first else ""):
        rows = _unescaped_rows(lines, first, separator, headings, layout)
    else:
        rows = _quoted_rows(lines, first, separator)
    numbers, cells = [], []
    for number, row in rows:
        # Exports that were appended to each other repeat the header.
        if not any(map(str.strip, row)) or row == headings:
            continue
        if len(row) < len(headings) or any(row[len(headings) :]):
            if row[0].startswith("#"):
                continue
            cause = f"expected {len(headings)} fields, found {len(row)}"
            raise LogError(cause, f"line {number}")
        numbers.append(number)
        cells.append(row[: len(headings)])
    return pd.DataFrame(cells, index=numbers, columns=headings, dtype=object)


def _fit_headings(lines: Sequence[str], headings: Sequence[str]) -> tuple[str | None, list[str]]:
    line = next((line for line in lines if line.strip() and line[0] != "#"), "")
    counts = {mark: line.count(mark) for mark in _SEPARATORS if mark}
    if not headings:
        fields = next((count + 1 for count in counts.values() if count > 1), 0)
        if not fields or line.partition("=")[0].isalpha():
            raise LogError("not a job log: expected SWF, Batsim JSON, sacct, jobcomp or CSV")
        raise LogError(
            f"no header names the table's {fields} columns as fields of a job. List them, as in "
            "batwise --columns JobID,User,Submit,... COMMAND, or say what its headings mean, as "
            "in --columns submit=COLUMN,runtime=COLUMN,procs=COLUMN"
        )
    # A node list holds commas, so the likelier separators are tried first.
    separator = next((mark for mark in counts if counts[mark] >= len(headings) / 2), None)
    if separator in _UNESCAPED:
        sample = [row for row in lines[:_HEADER_WITHIN_LINES] if row.count(separator) > 2]
        widths = [row.count(separator) + 1 for row in sample]
        usual = max(widths, key=widths.count, default=len(headings))
        if usual == len(headings) + 1 and line.endswith(separator):  # sacct -p
            return separator, [*headings, ""]
        if usual != len(headings):
            raise LogError(f"--columns lists {len(headings)} columns, but the table has {usual}")
    return separator, list(headings)


def _quoted_rows(lines: Sequence[str], first: int, separator: str) -> Iterator[_Row]:
    body = io.StringIO("\n".join(lines[first:]))
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    number = first + 1
    try:
        for row in reader:
            yield number, row
            number = first + reader.line_num + 1
    except csv.Error as error:
        raise LogError(f"damaged CSV ({error})", f"line {number}") from None


def _aligned_rows(lines: Sequence[str], first: int) -> Iterator[_Row]:
    """Columns under sacct's row of dashes, or else just apart by spaces."""
    rule = lines[first] if first < len(lines) and re.fullmatch(r"[- ]+", lines[first]) else ""
    edges = [dashes.start() for dashes in re.finditer(r"-+", rule)]
    spans = list(pairwise([*edges, None]))
    for number, line in enumerate(lines[first:], first + 1):
        if line != rule:
            yield number, [line[a:b].strip() for a, b in spans] if rule else line.split()


def _unescaped_rows(
    lines: Sequence[str], first: int, separator: str, headings: Sequence[str], layout: Layout
) -> Iterator[_Row]:
    width = len(headings)
    keys = [heading_key(heading) for heading in headings]
    free = [keys.index(key) for key in _FREE_TEXT if key in keys]
    found = layout.locate(headings)
    shapes = {found[field].position: shape for field, shape in _SHAPES.items() if field in found}
    job_start = re.compile(rf"\d[\w.+\[\],%-]*{re.escape(separator)}")

    def mended(row: list[str]) -> list[str]:
        surplus = len(row) - width
        for at in free if surplus > 0 else ():
            joined = separator.join(row[at : at + surplus + 1])
            trial = [*row[:at], joined, *row[at + surplus + 1 :]]
            if all(shape.fullmatch(trial[position]) for position, shape in shapes.items()):
                return trial
        return row

    number = 0
    row: list[str] = []
    for next_number, line in enumerate(lines[first:], first + 1):
        cells = line.split(separator)
        # A line goes on with the one before if that stopped in free text, unless it is a job.
        is_job = job_start.match(line) if keys[0].startswith("jobid") else len(cells) >= width
        broken = len(row) < width and bool(free) and len(row) > min(free)
        open_ended = len(row) >= width > len(cells) and width - 1 in free
        if not line:
            continue
        if (broken or open_ended) and not is_job:
            row[-1:] = [f"{row[-1]}\n{cells[0]}", *cells[1:]]
        else:
            yield number, mended(row)
            number, row = next_number, cells
    yield number, mended(row)
