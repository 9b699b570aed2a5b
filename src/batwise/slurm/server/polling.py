"""Read a live cluster's finished jobs, from accounting or from jobcomp.log, and its queue.

No field that a user can fill with free text is kept: no name, comment, command or folder.
"""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from batwise.durations import DAY
from batwise.errors import BatwiseError
from batwise.sites.config.configuration import parse_site
from batwise.sites.config.site import Site
from batwise.sites.waits.why import TERM
from batwise.slurm import commands, live
from batwise.slurm.server.jobcomp import Position, follow
from batwise.slurm.server.privacy import Privacy
from batwise.workloads.formats.slurm import parse_slurm
from batwise.workloads.schema import column

TEXTS = (
    *("user", "group", "queue", "qos", "constraints", "reservation", "requested_gpu_type"),
    *("node_list", "name", "state", "gpu_type"),
)
NUMBERS = (
    *("submit", "start", "end", "walltime", "procs", "requested_procs", "memory", "nodes"),
    *("requested_nodes", "requested_memory", "held_memory", "gpus", "requested_gpus"),
    *("exclusive", "array_id", "array_throttle", "nice", "submitted"),
)
_LISTED = (
    *("id", "state", "user", "reason", "restarts", "priority", "nice", "dependency", "licences"),
    *("eligible", "start", "walltime", "expected_start", "node_list", "procs", "gpus"),
    *("requested_memory", "array_throttle", "reservation", "named_nodes", "excluded_nodes"),
)
_THROTTLED = "JobArrayTaskLimit"


class Controller(NamedTuple):
    site: Site
    jobcomp: Path | None
    """Where the finished jobs are, if not in the accounting database."""
    privacy: Privacy
    hidden: frozenset[str]
    """The partitions with Hidden=YES."""


class Reading(NamedTuple):
    ended: pd.DataFrame
    """`id`, `TEXTS` and `NUMBERS`. `submit` is when a job became eligible, and not `submitted`."""
    position: Position | None = None
    present: pd.DataFrame | None = None
    """The waiting and running jobs. Only the last reading has them, and `listed`."""
    listed: pd.DataFrame | None = None
    """The same jobs and those that are not eligible, as `listing` gives them."""


def read_controller(jobcomp: Path | None = None, since: float | None = None) -> Controller:
    """The cluster's configuration and, from `since` on, its past outages and reservations."""
    texts = live.site_texts(since)
    config = texts["config.txt"]
    if jobcomp is None and not live.has_accounting(config):
        if "filetxt" not in live.setting(config, "JobCompType"):
            raise BatwiseError(
                "Slurm keeps no history: it has neither slurmdbd nor JobCompType=jobcomp/filetxt"
            )
        jobcomp = Path(live.setting(config, "JobCompLoc"))
    site = parse_site(texts, live.setting(config, "ClusterName") or "the cluster")
    # slurmdbd.conf has a PrivateData of its own, which is the one that hides users and accounts.
    database = commands.run("sacctmgr", "show", "config") if live.has_accounting(config) else ""
    hidden = re.findall(r"(?m)^PartitionName=(\S+).* Hidden=YES", texts["partitions.txt"])
    return Controller(site, jobcomp, Privacy.of(config, database), frozenset(hidden))


def read_jobs(
    controller: Controller, since: float, now: float, position: Position
) -> Iterator[Reading]:
    """The jobs that have ended since a time or position, in parts, and at last the others."""
    latest = _fields(pd.DataFrame())
    if controller.jobcomp:
        queued, listed = _queued()
        for jobs, after in follow(controller.jobcomp, position):
            yield Reading(latest := _fields(jobs), after)
    else:
        for until, rows in live.accounted_rows(since, now - DAY, live.REQUEST_FIELDS):
            jobs = _fields(parse_slurm(live.sacct_text([rows], live.REQUEST_FIELDS)))
            yield Reading(jobs[jobs["end"] <= until])
        queued, listed = _queued()
        latest = _fields(live.accounted_jobs(max(since, now - DAY), now + DAY))
    # squeue knows which jobs are really there, while sacct has stale ones. But once a job runs,
    # only sacct still tells what it asked for, and it is what the history will say.
    ended, runs = latest[latest["end"].notna()], ["id", "submit"]
    present = queued[
        ~pd.MultiIndex.from_frame(queued[runs]).isin(pd.MultiIndex.from_frame(ended[runs]))
    ]
    asked = latest[latest["start"].notna()].drop_duplicates(runs, keep="last")
    asked = present[runs].merge(asked, how="left", on=runs).set_axis(present.index)
    # sacct shows no GPUs at all unless AccountingStorageTRES lists them.
    asked["requested_gpus"] = asked["requested_gpus"].replace(0, np.nan)
    requests = [
        "requested_procs",
        "requested_nodes",
        "requested_memory",
        "requested_gpus",
        "memory",
    ]
    present = present.assign(**{name: asked[name].fillna(present[name]) for name in requests})
    yield Reading(ended, None, present, listed)


def _queued() -> tuple[pd.DataFrame, pd.DataFrame]:
    jobs = live.queued_jobs()
    pending = jobs[jobs["state"] == "PENDING"]
    if column(pending, "array_id").notna().any():
        arrays = live.queued_jobs(tasks=False)  # only this listing shows their throttles
        throttles = column(arrays, "array_throttle").groupby(column(arrays, "array_id")).max()
        # It shows none once a single task waits, but then as many run as the throttle allows.
        array, running = column(jobs, "array_id"), jobs["state"] == "RUNNING"
        full = (jobs["reason"] == _THROTTLED).groupby(array).any()
        throttles = throttles.fillna(running.groupby(array).sum().clip(lower=1)[full])
        jobs = jobs.assign(array_throttle=array.map(throttles))
    # The model applies these itself. Jobs that wait for what it lacks hold up nobody.
    applied = jobs["reason"].isin([_THROTTLED, "Reservation"])
    eligible = jobs["eligible"].mask(applied, jobs["submit"])
    held = (jobs["priority"] == 0) | jobs["reason"].str.startswith("JobHeld")
    eligible = eligible.mask(held | (jobs["reason"] == "Licenses"))
    return _fields(jobs.assign(eligible=eligible)), listing(jobs)


def listing(queued: pd.DataFrame) -> pd.DataFrame:
    """By the id that users see, what tells why these jobs wait.

    Jobs with the same `namesake` have one user and one name. It is known if any is a singleton.
    """
    jobs = queued.assign(**{name: column(queued, name) for name in _LISTED if name not in queued})
    jobs = jobs.set_index("name")[list(_LISTED)].assign(namesake=np.nan)
    if jobs["dependency"].str.contains("singleton").any():
        named = live.queued_jobs(named=True).set_index("name")
        jobs["namesake"] = named.groupby(["user", "application"]).ngroup()
    if shutil.which("sprio") and (jobs["state"] == "PENDING").any():
        terms = live.priority_terms().reindex(jobs["id"].astype(str))
        jobs = jobs.join(terms.set_axis(jobs.index).add_prefix(TERM))
    return jobs


def _fields(jobs: pd.DataFrame) -> pd.DataFrame:
    """The columns that are stored, of all jobs but those that are held or wait for another."""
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
