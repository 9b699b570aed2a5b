"""Slurm's records of jobs, in every form that it prints them."""

import json
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from batwise.errors import BatwiseError
from batwise.workloads.columns import Columns, Layout
from batwise.workloads.records import parse_records
from batwise.workloads.tables import leading_lines, split_table
from batwise.workloads.usable import LogError

_JOBCOMP_START = re.compile(r"^[ \t]*(?=JobId=\d+ UserId=)", re.MULTILINE)
# The name and the folder are not escaped. Being greedy, each takes in whatever imitates a key.
_JOBCOMP = re.compile(
    r"JobId=(?P<JobID>\d+) UserId=(?P<User>.*?)(?:\((?P<UID>\d+)\))? "
    r"GroupId=(?P<Group>.*?)(?:\(\d+\))? "
    r"Name=(?P<JobName>.*) JobState=(?P<State>\w+) Partition=(?P<Partition>\S*) "
    r"TimeLimit=(?P<Timelimit>\S*) StartTime=(?P<Start>\S*) EndTime=(?P<End>\S*) NodeList=\S* "
    r"NodeCnt=(?P<NNodes>\S*) ProcCnt=(?P<NCPUS>\S*) WorkDir=(?P<rest>.*)",
    re.DOTALL,
)
_LONGEST_JOBCOMP = 100_000


def parse_slurm(
    text: str, *, columns: Columns | None = None, timezone: str | None = None
) -> pd.DataFrame:
    """Parse sacct or squeue output (delimited or JSON) or jobcomp lines, unfinished jobs kept.

    `batwise.workloads.records.parse_records` describes the result.
    """
    try:
        if is_json(text):
            return json_records(load_json(text))
        return text_records(text, Layout.of(columns), timezone)
    except LogError as error:
        raise BatwiseError(f"Slurm's output: {error}") from None


def is_json(text: str) -> bool:
    return bool(re.match(r"\s{0,1000}[{\[]", text))


def load_json(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise LogError(f"damaged JSON ({error.msg})", f"line {error.lineno}") from None
    except (RecursionError, ValueError):
        raise LogError("damaged JSON (nested too deeply, or with too long a number)") from None
    if not isinstance(document, dict) or not isinstance(document.get("jobs"), list):
        raise LogError('JSON from Batsim or sacct has a list of "jobs", and this has none')
    return document


def is_jobcomp(text: str) -> bool:
    return any(map(_JOBCOMP_START.match, leading_lines(text)))


def text_records(text: str, layout: Layout, timezone: str | None) -> pd.DataFrame:
    if not is_jobcomp(text):
        return parse_records(split_table(text, layout), layout, timezone)
    return parse_records(_jobcomp_cells(text), Layout.of(None), timezone)


def _jobcomp_cells(text: str) -> pd.DataFrame:
    preamble, *entries = _JOBCOMP_START.split(text)
    if "JobState=" in preamble:
        raise LogError("not a whole jobcomp record", "line 1")
    number = preamble.count("\n") + 1
    rows = {}
    for entry in entries:
        found = _JOBCOMP.match(entry, 0, _LONGEST_JOBCOMP)
        if found is None:
            raise LogError("not a whole jobcomp record", f"line {number}")
        row = found.groupdict("")
        workdir, named, rest = row.pop("rest").rpartition(" ReservationName=")
        rest, _, stray = rest.partition("\n")
        more = dict(pair.split("=", 1) for pair in rest.split() if "=" in pair)
        if not named or "SubmitTime" not in more:
            raise LogError("the jobcomp record lacks SubmitTime", f"line {number}")
        # A record whose start is damaged runs into the one before it.
        if stray.strip() or any(
            "\n" in cell and "SubmitTime=" in cell for cell in (row["JobName"], workdir)
        ):
            raise LogError("not a whole jobcomp record", f"line {number + 1}")
        ran = row["NNodes"] != "0"
        rows[number] = {
            **row,
            "User": row["User"] or row["UID"],
            "Start": row["Start"] if ran else "",
            # The record of a run that was cut short already shows the job as queued again.
            "State": "REQUEUED" if row["State"] == "PENDING" else row["State"],
            "WorkDir": workdir,
            "Account": more.get("Account", ""),
            "Submit": more["SubmitTime"],
            "Eligible": more.get("EligibleTime", ""),
            "QOS": more.get("QOS", ""),
            "Tres": more.get("Tres", ""),
        }
        number += entry.count("\n")
    return pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)


# Where sacct's and squeue's JSON keep each of sacct's columns.
_JSON_PATHS = {
    "JobID": ("job_id",),
    "User": ("user", "association.user", "user_name", "user_id"),
    "Account": ("account",),
    "Partition": ("partition",),
    "JobName": ("name",),
    "WorkDir": ("working_directory", "current_working_directory"),
    "State": ("state.current", "job_state"),
    "Submit": ("time.submission", "submit_time"),
    "Eligible": ("time.eligible", "eligible_time"),
    "Start": ("time.start", "start_time"),
    "End": ("time.end", "end_time"),
    "ElapsedRaw": ("time.elapsed",),
    "TimelimitRaw": ("time.limit", "time_limit"),
    "ReqCPUS": ("required.CPUs", "cpus"),
    "ReqTRES": ("tres.requested", "tres_req_str"),
    "AllocTRES": ("tres.allocated", "tres_alloc_str"),
}
_UNSET: tuple[object, ...] = (None, "", 0, [], 2**32 - 2, 2**32 - 1)


def json_records(document: Mapping[str, Any]) -> pd.DataFrame:
    rows = [[_json_cell(job, paths) for paths in _JSON_PATHS.values()] for job in document["jobs"]]
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), list(_JSON_PATHS), dtype=object)
    return parse_records(cells, Layout.of(None), None, place="entry {} of jobs")


def _json_cell(job: Any, paths: tuple[str, ...]) -> str:
    for path in paths:
        value = job
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, dict):  # From Slurm 23.02, a number says whether it is set.
            value = value.get("number") if value.get("set") and not value.get("infinite") else None
        if value in _UNSET:
            continue
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return ",".join(f"{item.get('type')}={item.get('count')}" for item in value)
        return str(value[0] if isinstance(value, list) else value)
    return ""
