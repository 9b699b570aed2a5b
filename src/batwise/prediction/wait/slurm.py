"""Read a live cluster through sacct, squeue and sinfo.

No field that a user can fill with free text is asked for: no name, comment, command or folder.
"""

import csv
import io
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from batwise.durations import DAY
from batwise.errors import BatwiseError
from batwise.prediction.wait.timeline import COLUMNS
from batwise.workloads import spellings
from batwise.workloads.slurm import parse_slurm

_TIMEOUT = 300
_SLICE = 5 * DAY
"""Of history in one call, to spare slurmdbd and to stay within a site's MaxQueryTimeRange."""
# Each of sacct's fields, and squeue's name for it.
_FIELDS = {
    "JobIDRaw": "JobID",
    "State": "State",
    "User": "UserName",
    "Account": "Account",
    "Partition": "Partition",
    "Submit": "SubmitTime",
    "Eligible": "EligibleTime",
    "Start": "StartTime",
    "End": "EndTime",
    "Timelimit": "TimeLimit",
    "ReqCPUS": "NumCPUs",
    "ReqTRES": "tres-alloc",
}


class Partition(NamedTuple):
    procs: int
    longest: float | None
    """The limit on a job's walltime."""
    default_walltime: float | None
    is_default: bool


def check_installed() -> None:
    for command in ("sacct", "squeue", "sinfo"):
        if shutil.which(command) is None:
            raise BatwiseError(
                f"{command} is not on PATH; use a host of the cluster, or give a log"
            )


def _run(*command: str) -> str:
    # A user's own settings for these commands would filter or reshape their output.
    own = ("SACCT_", "SQUEUE_", "SINFO_")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(own)}
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT,
            stdin=subprocess.DEVNULL,
            # Slurm takes and gives local times, in which one hour a year comes twice.
            env={**environment, "SLURM_TIME_FORMAT": "%s", "TZ": "UTC"},
        )
    except subprocess.TimeoutExpired:
        raise BatwiseError(f"{command[0]} gave no answer in {_TIMEOUT} s") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise BatwiseError(f"{command[0]} failed: {cause:.300}")
    return done.stdout


def read_partitions() -> dict[str, Partition]:
    text = _run("sinfo", "--all", "--noheader", "--format=%P|%C|%l|%L")
    partitions = {}
    try:
        for name, procs, *limits in csv.reader(io.StringIO(text), delimiter="|"):
            longest, default = (_seconds_or_none(limit) for limit in limits)
            total = int(spellings.count(procs.rpartition("/")[2]))
            partitions[name.rstrip("*")] = Partition(
                total, longest, default or longest, "*" in name
            )
    except ValueError:
        raise BatwiseError(f"sinfo's output cannot be read: {text!r:.200}") from None
    return partitions


def _seconds_or_none(limit: str) -> float | None:
    seconds = spellings.duration(limit)
    return None if np.isnan(seconds) else seconds


def _jobs(text: str, partitions: dict[str, Partition]) -> pd.DataFrame:
    """`id` and a timeline's columns. A job that is held or waits for another is not queued yet."""
    if not text.strip():
        return pd.DataFrame({name: [] for name in ("id", *COLUMNS)}).astype({"id": str})
    records = parse_slurm("|".join(_FIELDS) + "\n" + text)
    # A job sent to several partitions counts in the first until it starts.
    queue = records["queue"].str.replace(",.*", "", regex=True)
    limits = queue.map({name: each.longest for name, each in partitions.items()}).astype(float)
    jobs = records.assign(
        submit=records["eligible"].clip(lower=records["submit"]),
        walltime=records["walltime"].fillna(limits),
        queue=queue,
    )
    jobs = jobs[(jobs["submit"] > 0) & (jobs["procs"] > 0)]
    return jobs[["id", *COLUMNS]]


def _accounted(since: float, until: float, partitions: dict[str, Partition]) -> pd.DataFrame:
    begin, end = (time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at)) for at in (since, until))
    options = ("--allusers", "--allocations", "--duplicates", "--parsable2", "--noheader")
    window = (f"--starttime={begin}", f"--endtime={end}", f"--format={','.join(_FIELDS)}")
    return _jobs(_run("sacct", *options, *window), partitions)


def _queued(partitions: dict[str, Partition]) -> pd.DataFrame:
    fields = ":|,".join(_FIELDS.values()) + ":"
    return _jobs(_run("squeue", "--all", "--array", "--noheader", f"--Format={fields}"), partitions)


class Reading(NamedTuple):
    ended: pd.DataFrame
    present: pd.DataFrame | None
    """The waiting and running jobs. Only the last reading has them."""


def read_jobs(since: float, now: float, partitions: dict[str, Partition]) -> Iterator[Reading]:
    """The jobs that have ended since a time, in slices, and at last those that have not."""
    while since + _SLICE < now:
        jobs = _accounted(since - 1, since + _SLICE + 1, partitions)
        since += _SLICE
        yield Reading(jobs[jobs["end"] <= since], None)
    queued, accounted = _queued(partitions), _accounted(since - 1, now + DAY, partitions)
    # squeue knows which jobs are really there, while sacct has stale ones. But once a job runs,
    # only sacct still tells what it asked for, and it is what the history will say.
    ended = accounted["end"].notna()
    running = ~ended & accounted["start"].notna() & accounted["id"].isin(queued["id"])
    runs = pd.MultiIndex.from_frame(accounted[ended | running][["id", "submit"]])
    others = queued[~pd.MultiIndex.from_frame(queued[["id", "submit"]]).isin(runs)]
    yield Reading(accounted[ended], pd.concat([accounted[running], others]))


def utc_offset() -> float:
    return float(time.localtime().tm_gmtoff)
