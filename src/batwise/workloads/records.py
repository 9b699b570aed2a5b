"""Give a table's cells their meaning, and make a Workload of the jobs that have run."""

import functools
import re
import zoneinfo
from collections.abc import Callable

import numpy as np
import pandas as pd

from batwise.errors import BatwiseError
from batwise.workloads import resources, schema, spellings
from batwise.workloads.columns import Layout, heading_key
from batwise.workloads.usable import LogError, map_distinct, usable_workload
from batwise.workloads.workload import Workload

_INSTANTS = ("submit", "eligible", "start", "end")
_LABELS = (*schema.LABELS, "qos", "constraints", "reservation", "submit_line")
_QUEUED = ("PENDING", "PD")
_UNDER_WAY = ("RUNNING", "R", "SUSPENDED", "S", "CONFIGURING", "CF")
_STEP = re.compile(r"\d[\w+]*\.\w+")
_FIRST_DATE = 3e8
"""Times from 1979 on are dates; smaller ones count from the start of the log."""


def parse_records(
    cells: pd.DataFrame, layout: Layout, timezone: str | None, place: str = "line {}"
) -> pd.DataFrame:
    """One row for each job or run of a requeued job, without steps. Unknowns are NaN or "".

    id                            text; Slurm's raw id where the table has it
    tasks                         how many jobs the row stands for: more than 1 for `13_[0-9]`
    repeated                      whether an earlier row is the very same record
    state                         Slurm's, in one word
    submit, eligible, start, end  Unix times. What has not happened yet is NaN
    runtime, walltime, wait       seconds; the wait counts from `eligible`
    procs                         requested, else allocated
    memory                        requested KiB for each processor
    user, group, queue, application, workdir
                                  Slurm's user, account, partition, job name and folder
    """
    if lack := layout.lack(list(cells.columns), to_simulate=False):
        raise LogError(lack)
    table = _Table(cells, layout, place)
    state = table.texts("state", lambda text: text.upper().partition(" ")[0].rstrip("+"))
    times = {field: table.instants(field, timezone) for field in _INSTANTS}
    # squeue shows when it expects a job to start and end, and Slurm dates the start of a job
    # that was cancelled in the queue at its cancellation.
    queued = np.isin(state, _QUEUED)
    unfinished = queued | np.isin(state, _UNDER_WAY)
    times["start"][queued | ((state == "CANCELLED") & (times["start"] == times["end"]))] = np.nan
    times["end"][unfinished] = np.nan
    ready = np.fmax(times["submit"], times["eligible"])
    requested = _first_positive(
        table.numbers("procs", spellings.count), table.numbers("tres", resources.cpus)
    )
    procs = _first_positive(
        table.numbers("allocated", spellings.count),
        table.numbers("held_tres", resources.cpus),
        requested,
    )
    span, suspended = times["end"] - times["start"], table.durations("suspended")
    runtime = _first_positive(table.durations("runtime"), span - np.nan_to_num(suspended))
    steps = pd.Series(table.texts("step"), dtype=str)
    array = steps.str.extract(r"^(\d+)_(\d*)(?:.*%(\d+))?").replace("", np.nan).astype(float)
    lines = pd.Series(table.texts("submit_line"), dtype=str)
    asked = _first_positive(requested, procs)
    memory = _memory(table, asked)
    requested_nodes = _first_positive(
        table.numbers("requested_nodes", lambda text: spellings.count(text.partition("-")[0])),
        table.numbers("tres", resources.nodes),
    )
    requested_gpus = table.numbers("tres", resources.gpus)
    held_type, asked_type = (
        table.texts(each, resources.gpu_type) for each in ("held_tres", "tres")
    )
    more = {
        "suspended": suspended,
        "requested_procs": requested,
        "nodes": _first_positive(
            table.numbers("nodes", lambda text: spellings.count(text.partition("-")[0])),
            table.numbers("held_tres", resources.nodes),
            requested_nodes,
        ),
        "requested_nodes": requested_nodes,
        "requested_memory": memory * asked,
        "held_memory": table.numbers("held_tres", resources.memory),
        "gpus": np.fmax(table.numbers("held_tres", resources.gpus), requested_gpus),
        "requested_gpus": requested_gpus,
        "gpu_type": np.where(held_type == "", asked_type, held_type),
        "requested_gpu_type": asked_type,
        "licenses": table.texts("tres", resources.licenses),
        "exclusive": lines.str.contains(r" --exclusive(?: |$)").to_numpy(bool)
        | (procs > 2 * asked),
        "array_id": array[0].to_numpy(),
        "array_task": array[1].to_numpy(),
        "array_throttle": array[2].groupby(array[0]).transform("max").to_numpy(),
    }
    if "end" in table.found:
        unfinished |= np.isnan(times["end"]) & ~np.isnan(times["start"]) & (state == "")
    ids = table.texts("id", lambda text: text.removesuffix(".0"))
    ids = np.where(ids == "", np.arange(1, len(ids) + 1).astype(str), ids)
    return pd.DataFrame(
        {
            "id": ids,
            "tasks": map_distinct(table.texts("step"), resources.array_size, "int64"),
            "repeated": table.repeats(),
            "state": np.where(unfinished & (state == ""), "RUNNING", state),
            **times,
            "runtime": np.where(unfinished, np.nan, runtime),
            "walltime": table.durations("walltime"),
            "wait": table.durations("wait") if "wait" in table.found else times["start"] - ready,
            "procs": procs,
            "memory": memory,
            **more,
            **{field: table.texts(field, _label) for field in _LABELS},
        }
    ).astype(dict.fromkeys(("id", "state", *_LABELS), str))


def records_workload(records: pd.DataFrame, timezone: str | None) -> Workload:
    ready = np.fmax(records["submit"], records["eligible"])
    dated = ready.min() >= _FIRST_DATE
    epoch = float(ready.min()) if dated else None
    offset = pd.Timestamp(epoch or 0, unit="s", tz=timezone or "UTC").utcoffset()
    unusable = {
        "not finished": records["state"].isin(_QUEUED + _UNDER_WAY),
        "never started": records["start"].isna()
        & records["end"].notna()
        & records["runtime"].isna(),
        "listed twice": records["repeated"],
    }
    return usable_workload(
        records.assign(
            submit=ready - (epoch or 0),
            submitted=records["submit"] - (epoch or 0),
            eligible=records["eligible"] - (epoch or 0),
        ),
        unusable,
        epoch=epoch,
        utc_offset=offset.total_seconds() if offset and dated else 0.0,
    )


def check_timezone(timezone: str | None) -> None:
    try:
        zoneinfo.ZoneInfo(timezone or "UTC")
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise BatwiseError(f"--timezone: {timezone!r} is not a name such as Europe/Paris") from None


class _Table:
    """The rows that are jobs, read field by field. A field that the table lacks is unknown."""

    def __init__(self, cells: pd.DataFrame, layout: Layout, place: str) -> None:
        self.cells, self.place = cells, place
        self.found = layout.locate(list(cells.columns))
        steps = map_distinct(self.texts("step"), _is_step, bool)
        # Ids that all end in .0 have been through a column of floats.
        self.cells = cells if steps.all() else cells[~steps]

    def repeats(self) -> np.ndarray:
        """Slurm's exports of adjoining periods both list the jobs that span the boundary.

        In a site's own table, identical rows may as well be tasks of one array.
        """
        repeats = np.zeros(len(self.cells), bool)
        if "step" in self.found and self.found["step"].heading == "JobID":
            suspects = self.cells.iloc[:, self.found["step"].position].duplicated(keep=False)
            repeats[suspects.to_numpy()] = self.cells[suspects].duplicated()
        return repeats

    def texts(self, field: str, convert: Callable[[str], str] = str) -> np.ndarray:
        return self._convert(field, convert, object)

    def numbers(self, field: str, convert: Callable[[str], float]) -> np.ndarray:
        return self._convert(field, convert, float)

    def durations(self, field: str) -> np.ndarray:
        unit = self.found[field].unit if field in self.found else 1
        return self.numbers(field, functools.partial(spellings.duration, unit=unit))

    def instants(self, field: str, timezone: str | None) -> np.ndarray:
        texts = self.texts(field)
        codes, distinct = pd.factorize(texts)
        try:
            seconds = spellings.instants(pd.Series(distinct, dtype=str), timezone)[codes]
        except spellings.BadValue as error:
            raise self._error(field, int((codes == error.position).argmax()), error) from None
        # -1 stands for "not yet", and among dates so does 0.
        unknown = seconds <= 86400 if (seconds >= _FIRST_DATE).any() else seconds == -1
        return np.where(unknown, np.nan, seconds)

    def _convert(self, field: str, convert: Callable[[str], object], dtype: type) -> np.ndarray:
        if field not in self.found:
            return np.full(len(self.cells), convert(""), dtype)
        column = self.cells.iloc[:, self.found[field].position].to_numpy()

        def converted(cell: str) -> object:
            try:
                return convert(cell.strip())
            except ValueError as error:
                raise self._error(field, int((column == cell).argmax()), error) from None

        return map_distinct(column, converted, dtype)

    def _error(self, field: str, row: int, cause: ValueError) -> LogError:
        column = self.found[field]
        cell = self.cells.iloc[row, column.position]
        place = self.place.format(self.cells.index[row])
        return LogError(f"{column.heading} {cell!r:.60} {cause}", place)


def _is_step(job_id: str) -> bool:
    return "." in job_id and bool(_STEP.fullmatch(job_id))


def _label(text: str) -> str:
    return "" if text in ("(null)", "-1") else text


def _first_positive(*choices: np.ndarray) -> np.ndarray:
    return np.select([choice > 0 for choice in choices], choices, np.nan)


def _memory(table: _Table, procs: np.ndarray) -> np.ndarray:
    """Before 21.08, sacct marks a request as for each core or node; since, it gives the total."""
    if "memory" in table.found and heading_key(table.found["memory"].heading) == "memory":
        # batwise's own column, as in a Workload's jobs.
        return table.numbers(
            "memory", lambda text: spellings.kibibytes(re.sub(r"(?<=\d)$", "K", text))
        )
    size = table.numbers("memory", spellings.kibibytes)
    scope = table.texts("memory", lambda text: text[-1:].lower())
    nodes = table.numbers("nodes", lambda text: spellings.count(text.partition("-")[0]))
    requested = np.select(
        [scope == "c", scope == "n"], [size * procs, size * np.fmax(nodes, 1)], size
    )
    totals = (table.numbers(field, resources.memory) for field in ("tres", "held_tres"))
    return _first_positive(requested, *totals) / procs
