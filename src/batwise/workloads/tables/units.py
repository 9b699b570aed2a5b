"""Notice a table whose numbers seem to be in another unit, or of another field, than read."""

import pandas as pd

from batwise.durations import DAY, MINUTE
from batwise.workloads import schema
from batwise.workloads.errors import LogError
from batwise.workloads.tables.cells import Cells
from batwise.workloads.tables.texts import matching

_SAMPLE = 20_000
_MOST_MEMORY = 2**29
"""KiB for each processor: half a TiB, which the typical job of no site asks for."""


def check_units(cells: Cells, records: pd.DataFrame) -> list[str]:
    """Warnings that say how to give the right unit."""
    records = records.filter(["runtime", "walltime", "memory"])[:: len(records) // _SAMPLE + 1]
    notes = [_walltime_note(cells, records)]
    if "memory" in cells and _typical(schema.column(records, "memory")) > _MOST_MEMORY:
        heading = cells.found["memory"].heading
        notes.append(
            f"the unit of {heading} looks wrong, since most jobs request over 512 GiB for each "
            f"processor; if it is bytes or KiB, give --columns memory={heading}:bytes or :KiB"
        )
    return [note for note in notes if note]


def _typical(values: pd.Series) -> float:
    return float(values[values > 0].median())


def _walltime_note(cells: Cells, records: pd.DataFrame) -> str | None:
    if "walltime" not in cells:
        return (
            "no Timelimit (walltime) column, so every job gets one long limit; if "
            "another column holds the request, give --columns walltime=COLUMN"
        )
    column = cells.found["walltime"]
    limited = (records["runtime"] > 0) & (records["walltime"] > 0)
    runtime, walltime = records["runtime"][limited], records["walltime"][limited]
    if not limited.any():
        return None

    def spelled(pattern: str) -> bool:
        return bool(matching(cells.some("walltime", slice(1000)), pattern).any())

    option = f"give --columns walltime={column.heading}"
    beyond = runtime > 2 * walltime
    if (
        column.unit is None
        and spelled(r"^\s*\d+:\d\d\s*$")
        and (runtime > walltime + 2 * MINUTE).mean() > 0.02
    ):
        return (
            f"jobs outrun their limits, with {column.heading} read as minutes:seconds; if it is "
            f"hours:minutes, {option}:hours"
        )
    if beyond.mean() > 0.5 or (
        spelled(r"^[\d.,\s]+$") and (runtime > 2 * walltime + 5 * MINUTE).mean() > 0.1
    ):
        return f"jobs outrun {column.heading} by far; if that is in minutes, {option}:minutes"
    in_minutes = column.unit is None and column.key == "timelimit" and spelled(r"^[\d.,\s]+$")
    # Read as seconds, such limits would be whole minutes, and would hold nearly every job.
    fit_as_seconds = (walltime % MINUTE**2 == 0).all() and (runtime > walltime / 50).mean() < 0.02
    if in_minutes and fit_as_seconds and _typical(walltime) > DAY:
        return (
            f"the unit of {column.heading} looks wrong: read as minutes, as in Slurm, the limits "
            f"are over 50 times the runtimes. If it is seconds, {option}:seconds"
        )
    return None


def read_queue_as_wait(records: pd.DataFrame) -> None:
    """Take the column `queue` as the wait where it holds that, as in some GPU clusters' traces."""
    sample = records[:: len(records) // _SAMPLE + 1]
    seconds = pd.to_numeric(sample["queue"], errors="coerce")
    wait = sample["wait"]
    if "end" in sample:
        wait = wait.fillna(sample["end"] - sample["runtime"] - sample["submit"])
    # Queues may be numbered 0 and 1, so such waits show nothing.
    telling = wait.notna() & ((wait > 1) | (seconds > 1))
    if ((seconds - wait).abs() <= 1)[telling].mean() >= 0.9:
        logged = pd.to_numeric(records.pop("queue"), errors="coerce")
        records["wait"] = records["wait"].fillna(logged)


def refuse_day_numbers(submit: pd.Series) -> None:
    # A spreadsheet stores a date as days since 1900, which would pass for seconds.
    if submit.between(30_000, 60_000).all() and (submit % 1).any():
        raise LogError(
            f"submit times such as {submit.iloc[0]} look like a spreadsheet's day numbers; format "
            "the dates as YYYY-MM-DD hh:mm:ss, or count seconds from the first submission"
        )
