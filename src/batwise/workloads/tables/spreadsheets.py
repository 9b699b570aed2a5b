"""Two things in a spreadsheet's table that would be misread: totals, and grouped thousands."""

import numpy as np

from batwise.workloads.tables import spellings
from batwise.workloads.tables.cells import Cells
from batwise.workloads.tables.columns import COUNTS, DURATIONS, INSTANTS, SIZES
from batwise.workloads.tables.texts import floats, holds, initials, is_digit, matching

_SUMMARY = (
    r"(?i)^\W*(grand |sub-?)?(tota(l|ls|le|al|ux)|sum|summe|somme|suma|gesamt\w*|ergebnis|average"
    r"|avg|mean|median|min|max|count|итого|合计|合計)(\s.*|:)?$"
)
_MEASURED = (*INSTANTS, "runtime", "wait", "suspended")
_SAMPLE = 100_000


def drop_totals(cells: Cells) -> None:
    """Leave out a row that is labelled as a total and has no user, or that sums the others."""
    totals = matching(cells.columns[0], _SUMMARY, ~is_digit(initials(cells.columns[0])))
    texts = [name for name in ("user", "state", "queue") if name in cells]
    for name in [name for name in texts if cells.found[name].position > 0][: int(totals.any())]:
        totals = matching(cells[name], r"^\s*$", totals)
    if len(totals) > 2 and _last_is_the_sum(cells):
        totals[-1] = True
    if totals.any():
        place = cells.place.format(cells.lines[totals.argmax()])
        cells.notes.append(f"{place}: a row of totals is not a job, and is left out")
        cells.drop(totals)


def _last_is_the_sum(cells: Cells) -> bool:
    """Whether the last row sums the others' processors, and their submit times if it has one."""
    size = next((name for name in ("procs", "allocated") if name in cells), None)
    if size is None or "submit" not in cells:
        return False
    names = {"id", "user", "submit", size} & cells.found.keys()
    row = {name: cells.some(name, slice(-1, None))[0].as_py().strip() for name in names}
    blank = [row[name] == "" for name in ("id", "user") if name in cells]
    summed = [size, "submit"] if row["submit"] else [size]
    try:
        last = [spellings.number(row[name]) for name in summed]
        if not (any(blank) or len(cells.lines) > 5) or last[0] < len(cells.lines) - 1:
            return False
        return all(
            np.isclose(floats(cells[name][:-1]).sum(), value, rtol=1e-9) and value > 0
            for name, value in zip(summed, last, strict=True)
        )
    except ValueError:
        return False


def refuse_grouped_thousands(cells: Cells, *, decimal_commas: bool) -> None:
    """Refuse `3.600`, which may be 3600, unless another cell, like `3.6`, must be a decimal.

    `decimal_commas` says that the separator suggests such a locale. Without that, three decimals
    in a measured time are taken for milliseconds.
    """
    names = (name for name in (*INSTANTS, *DURATIONS, *COUNTS, *SIZES) if name in cells)
    samples = {name: each for name in names if holds(each := cells.some(name, slice(_SAMPLE)), ".")}
    decimal = r"^\s*-?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+)\s*$"
    if any(matching(each, decimal).any() for each in samples.values()):
        return
    for name, each in samples.items():
        groups = "+" if decimal_commas or name not in _MEASURED else "{2,}"
        if (rows := matching(each, rf"^\s*[1-9]\d{{0,2}}(\.\d{{3}}){groups}(,\d+)?\s*$")).any():
            cause = "is ambiguous: the point may group thousands. Save numbers without grouping"
            raise cells.error(name, int(rows.argmax()), cause)
