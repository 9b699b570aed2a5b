"""Read a table's fields by their type. A field that the table lacks is unknown."""

import functools
import math
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from batwise.durations import DAY, HOUR, MINUTE
from batwise.workloads.errors import BadValue
from batwise.workloads.tables import dates, spellings
from batwise.workloads.tables.cells import Cells
from batwise.workloads.tables.texts import Distinct, floats, initials, marks, matching, trimmed

_NO_LABEL = ("(null)", "-1", "None assigned")
_CLOCK = r"^(?:(?P<d>\d{1,4})-)?(?P<h>\d{1,5}):(?P<m>\d\d):(?P<s>\d\d)$"


def unknown(cells: Cells) -> np.ndarray:
    """NaN for each row, in no memory."""
    return np.broadcast_to(np.nan, len(cells.lines))


def first_positive(*choices: np.ndarray) -> np.ndarray:
    """For each row, the first choice that is above 0, else NaN."""
    first, *others = [choice for choice in choices if choice.strides != (0,)] or choices[:1]
    if first.strides == (0,) or (positive := first > 0).all():
        return first
    return np.where(positive, first, first_positive(*others) if others else np.nan)


def largest(*choices: np.ndarray) -> np.ndarray:
    known = [choice for choice in choices if choice.strides != (0,)] or choices[:1]
    return functools.reduce(np.fmax, known)


def labels(cells: Cells, name: str) -> pd.Series:
    column = trimmed(cells[name])
    first = initials(column)
    suspects = np.logical_or.reduce([first == ord(text[0]) for text in _NO_LABEL])
    if (empty := matching(column, f"^({'|'.join(map(re.escape, _NO_LABEL))})$", suspects)).any():
        column = pc.if_else(empty, "", column)
    return column.to_pandas()


def categories(cells: Cells, name: str, convert: Callable[[str], str] = str) -> pd.Categorical:
    return cells.distinct(name).categories(lambda text: "" if text in _NO_LABEL else convert(text))


def numbers(
    cells: Cells,
    name: str,
    convert: Callable[[str], float],
    quickly: Callable[[pa.Array], np.ndarray] | None = None,
) -> np.ndarray:
    """A field as numbers. `quickly` converts all distinct values at once, or leaves NaN."""
    if name not in cells:
        return unknown(cells)
    column = cells.distinct(name)
    try:
        return column.numbers(convert, quickly(column.values) if quickly else None)
    except BadValue as error:
        raise cells.error(name, error.position, error) from None


def lenient_numbers(
    cells: Cells, name: str, convert: Callable[[str], float], column: Distinct | None = None
) -> np.ndarray:
    """A field that a run can do without. What cannot be read is unknown, with a warning."""
    if name not in cells:
        return unknown(cells)
    column = column or cells.distinct(name)
    try:
        return column.numbers(convert)
    except BadValue as error:
        cause = f"{error}, so it and any like it count as unknown"
        cells.notes.append(cells.describe(name, error.position, cause))

    def or_unknown(text: str) -> float:
        try:
            return convert(text)
        except ValueError:
            return math.nan

    return column.numbers(or_unknown)


def durations(cells: Cells, name: str) -> np.ndarray:
    if name not in cells:
        return unknown(cells)
    column = cells.found[name]
    unit = column.unit or (MINUTE if column.key.startswith("timelimit") else 1)
    convert = spellings.time_limit if name == "walltime" else spellings.duration
    plain = functools.partial(_plain_durations, unit=unit)
    return numbers(cells, name, functools.partial(convert, unit=unit), plain)


def _plain_durations(texts: pa.Array, unit: float) -> np.ndarray:
    seconds = np.full(len(texts), np.nan)
    bare = matching(texts, r"^\d{1,10}(\.\d+)?$")
    seconds[bare] = floats(texts.filter(bare)) * unit
    clocks = pc.extract_regex(texts, _CLOCK)
    parts = (pc.utf8_lpad(part, 1, "0") for part in clocks.drop_null().flatten())
    sizes = (DAY, HOUR, MINUTE, 1)
    seconds[marks(clocks.is_valid())] = sum(
        floats(part) * size for part, size in zip(parts, sizes, strict=True)
    )
    return np.where(seconds < spellings.NO_LIMIT, seconds, np.nan)


def instants(cells: Cells, name: str) -> tuple[np.ndarray, bool]:
    """Seconds, and whether they are readings of a local clock."""
    if name not in cells:
        return unknown(cells), False
    try:
        return dates.instants(cells[name], cells.found[name].unit or 1)
    except BadValue as error:
        raise cells.error(name, error.position, error) from None
