"""Read a live cluster's finished jobs, from accounting or from jobcomp.log, and its queue.

No field that a user can fill with free text is kept: no name, comment, command or folder.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from batwise.durations import DAY
from batwise.errors import BatwiseError
from batwise.sites.configuration import parse_site
from batwise.sites.site import Site
from batwise.slurm import live
from batwise.slurm.server.jobcomp import Position, follow
from batwise.workloads.schema import column
from batwise.workloads.slurm import parse_slurm

TEXTS = (
    *("user", "group", "queue", "qos", "constraints", "reservation", "requested_gpu_type"),
    *("node_list", "name", "state"),
)
NUMBERS = (
    *("submit", "start", "end", "walltime", "procs", "requested_procs", "memory", "nodes"),
    *("requested_nodes", "requested_memory", "held_memory", "gpus", "requested_gpus"),
    *("exclusive", "array_id", "array_throttle", "nice"),
)
_THROTTLED = "JobArrayTaskLimit"


class Controller(NamedTuple):
    site: Site
    jobcomp: Path | None
    """Where the finished jobs are, if not in the accounting database."""
    hides_jobs: bool


class Reading(NamedTuple):
    ended: pd.DataFrame
    """`id`, `TEXTS` and `NUMBERS`. `submit` is when a job became eligible."""
    position: Position | None = None
    present: pd.DataFrame | None = None
    """The waiting and running jobs. Only the last reading has them, and `reasons`."""
    reasons: dict[str, str] | None = None
    """Why each job is pending, in Slurm's word, by the id that users see."""


def read_controller(jobcomp: Path | None = None, since: float | None = None) -> Controller:
    """With `since`, the site has its past outages and reservations."""
    texts = live.site_texts(since)
    config = texts["config.txt"]
    if jobcomp is None and not live.has_accounting(config):
        if "filetxt" not in live.setting(config, "JobCompType"):
            raise BatwiseError(
                "Slurm keeps no history: it has neither slurmdbd nor JobCompType=jobcomp/filetxt"
            )
        jobcomp = Path(live.setting(config, "JobCompLoc"))
    site = parse_site(texts, live.setting(config, "ClusterName") or "the cluster")
    return Controller(site, jobcomp, "jobs" in live.setting(config, "PrivateData").lower())


def read_jobs(
    controller: Controller, since: float, now: float, position: Position
) -> Iterator[Reading]:
    """The jobs that have ended since a time or position, in parts, and at last the others."""
    latest = _fields(pd.DataFrame())
    if controller.jobcomp:
        queued, reasons = _queued()
        for jobs, after in follow(controller.jobcomp, position):
            yield Reading(latest := _fields(jobs), after)
    else:
        for until, rows in live.accounted_rows(since, now - DAY, live.REQUEST_FIELDS):
            jobs = _fields(parse_slurm(live.sacct_text([rows], live.REQUEST_FIELDS)))
            yield Reading(jobs[jobs["end"] <= until])
        queued, reasons = _queued()
        latest = _fields(live.accounted_jobs(max(since, now - DAY), now + DAY))
    # squeue knows which jobs are really there, while sacct has stale ones. But once a job runs,
    # only sacct still tells what it asked for, and it is what the history will say.
    ended, runs = latest[latest["end"].notna()], ["id", "submit"]
    present = queued[
        ~pd.MultiIndex.from_frame(queued[runs]).isin(pd.MultiIndex.from_frame(ended[runs]))
    ]
    asked = latest[latest["start"].notna()].drop_duplicates(runs, keep="last")
    asked = present[runs].merge(asked, how="left", on=runs).set_axis(present.index)
    requests = [
        "requested_procs",
        "requested_nodes",
        "requested_memory",
        "requested_gpus",
        "memory",
    ]
    present = present.assign(**{name: asked[name].fillna(present[name]) for name in requests})
    yield Reading(ended, None, present, reasons)


def _queued() -> tuple[pd.DataFrame, dict[str, str]]:
    jobs = live.queued_jobs()
    pending = jobs[jobs["state"] == "PENDING"]
    if column(pending, "array_id").notna().any():
        arrays = live.queued_jobs(tasks=False)  # only this listing shows their throttles
        throttles = column(arrays, "array_throttle").groupby(column(arrays, "array_id")).max()
        jobs = jobs.assign(array_throttle=column(jobs, "array_id").map(throttles))
    # The model applies throttles itself. Jobs that wait for what it lacks hold up nobody.
    eligible = jobs["eligible"].mask(jobs["reason"] == _THROTTLED, jobs["submit"])
    eligible = eligible.mask(
        (jobs["reason"] == "Licenses") | jobs["reason"].str.startswith("JobHeld")
    )
    reasons = dict(zip(pending["name"], pending["reason"], strict=True))
    return _fields(jobs.assign(eligible=eligible)), reasons


def _fields(jobs: pd.DataFrame) -> pd.DataFrame:
    """A job that is held or waits for another is not queued yet, and is left out."""
    table = jobs.reindex(columns=["id", *TEXTS, *NUMBERS]).astype(dict.fromkeys(NUMBERS, float))
    table[list(TEXTS)] = table[list(TEXTS)].astype(object).fillna("")
    eligible = jobs.get("eligible", table["submit"])
    eligible = eligible.fillna(table["submit"].where(table["start"].notna()))
    table = table.assign(
        id=table["id"].astype(str),
        submit=np.maximum(eligible, table["submit"]),
        requested_procs=table["requested_procs"].fillna(table["procs"]),
        exclusive=table["exclusive"].fillna(0),
    )
    return table[(table["submit"] > 0) & (table["procs"] > 0)]


def utc_offset() -> float:
    return float(time.localtime().tm_gmtoff)
