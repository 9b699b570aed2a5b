"""Job arrays: which array a job belongs to, and when its tasks began to wait."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from batwise.workloads.tables import fields, spellings
from batwise.workloads.tables.cells import Cells
from batwise.workloads.tables.texts import Distinct, floats, holds, marks, trimmed

_THROTTLE_OPTION = r" (?:--array[= ]|-a ?)[-\d,:]+%(?P<it>\d{1,9})"


def array_columns(cells: Cells) -> dict[str, np.ndarray]:
    """The schema's columns, and `tasks`: how many jobs a row such as `13_[0-9%3]` stands for."""
    names = ("array_id", "array_task", "array_throttle")
    columns = {name: fields.lenient_numbers(cells, name, _index) for name in names}
    if "slurm_id" in cells and (tasks := _has(cells, "slurm_id", "_")).any():
        rows = np.flatnonzero(tasks)
        columns = {name: column.copy() for name, column in columns.items()}
        ids = trimmed(cells["slurm_id"].filter(tasks))
        halves = pc.split_pattern(ids, "_", max_splits=1)
        texts = pc.list_flatten(halves)
        digits = marks(pc.ascii_is_decimal(texts))
        numbers = floats(texts if digits.all() else pc.if_else(digits, texts, None))
        columns["array_id"][rows], columns["array_task"][rows] = numbers[::2], numbers[1::2]
        whole = digits[1::2]
        ranges = Distinct.of(ids.filter(~whole))
        columns["array_throttle"][rows[~whole]] = _throttles(ranges, r"%(?P<it>\d{1,9})")
        columns["tasks"] = np.ones(len(cells.lines), "int32")
        columns["tasks"][rows[~whole]] = ranges.numbers(_task_count)
    if "submit_line" in cells and holds(
        (lines := cells.distinct_if_repeating("submit_line")).values, "%"
    ):
        asked, throttles = _throttles(lines, _THROTTLE_OPTION), columns["array_throttle"]
        columns["array_throttle"] = np.where(np.isnan(throttles), asked, throttles)
    columns["het_job_id"] = fields.lenient_numbers(cells, "het_job_id", _index)
    if "slurm_id" in cells and _has(cells, "slurm_id", "+").any():
        leaders = Distinct.of(cells["slurm_id"]).extract(r"^\s*(?P<it>\d+)\+\d+\s*$")
        columns["het_job_id"] = leaders.numbers(spellings.number)
    columns["array_id"] = fields.first_positive(columns["array_id"])
    columns["array_task"] = np.where(columns["array_id"] > 0, columns["array_task"], np.nan)
    return columns


def _index(text: str) -> float:
    """Slurm's database has 4294967294 for a job outside any array."""
    value = spellings.number(text)
    return value if 0 <= value < 2**32 - 2 else np.nan


def _has(cells: Cells, name: str, text: str) -> np.ndarray:
    if not holds(cells[name], text):
        return np.zeros(len(cells.lines), bool)
    return marks(pc.match_substring(cells[name], text))


def _throttles(texts: Distinct, pattern: str) -> np.ndarray:
    return texts.extract(pattern).numbers(spellings.number)


def _task_count(job_id: str) -> int:
    ranges = re.findall(r"(?<=[\[,])(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", job_id)
    tasks = sum(len(range(int(a), int(b or a) + 1, int(step or 1))) for a, b, step in ranges)
    return min(tasks, 2**31 - 1) or 1


def queue_tasks_together(records: pd.DataFrame) -> None:
    """Give an array's tasks its first eligible time as their `submit`, and its throttle.

    Slurm makes a throttled task eligible only as a slot opens, which would hide its wait. A hold
    or a dependency delays the whole array, and still does not count as waiting.
    """
    rows = np.flatnonzero(records["array_id"].notna())
    names = ["array_id", "submitted", "submit", "eligible", "array_throttle"]
    tasks = pd.DataFrame(
        {name: records[name].to_numpy()[rows] for name in names if name in records}
    )
    if "array_throttle" in tasks:
        throttles = np.full(len(records), np.nan, records["array_throttle"].dtype)
        throttles[rows] = tasks["array_throttle"].groupby(tasks["array_id"]).transform("max")
        records["array_throttle"] = throttles
    if "eligible" in tasks:
        # A requeued task has a submit time of its own.
        array = tasks.groupby(
            ["array_id", "submitted" if "submitted" in tasks else "submit"]
        ).ngroup()
        ready = tasks["submit"].where(tasks["eligible"].notna() & array.notna())
        held_back = np.zeros(len(records))
        held_back[rows] = (ready - ready.groupby(array).transform("min")).fillna(0)
        if held_back.any():
            records["submit"] -= held_back
            records["wait"] += held_back
