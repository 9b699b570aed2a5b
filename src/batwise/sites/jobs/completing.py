"""Work out, from all of a site's jobs together, what no single row of its accounting says."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from batwise.sites.config.site import Site
from batwise.sites.jobs.dependencies import with_dependencies
from batwise.sites.jobs.requeues import JOINED, RESTARTED, with_runs_joined
from batwise.sites.jobs.scripts import with_inferred_options
from batwise.workloads.others import CANCELLED_AFTER, RAN
from batwise.workloads.schema import BY_NAME, REFINES, column, stored
from batwise.workloads.workload import Workload

_SURELY_CUT = 20.0
"""How many jobs would have ended, by the log's usual pace, before its first one does."""
_MOST_CUT = 0.3
"""Of the jobs."""


def completed(workload: Workload, site: Site) -> dict[str, Any]:
    """A SiteWorkload's `jobs`, `others`, `begins` and `dropped`."""
    jobs = together(workload)
    if site.preempts():
        jobs = with_runs_joined(jobs)
    jobs = with_dependencies(with_inferred_options(_tasks_in_order(_once_eligible(jobs))))
    counted = jobs.pop("counted").to_numpy(bool)
    others = jobs[~counted].reset_index(drop=True)
    jobs = jobs.drop(columns=[CANCELLED_AFTER, RAN], errors="ignore")
    jobs = jobs[counted].reset_index(drop=True) if len(others) else jobs
    if workload.jobs["id"].dtype != jobs["id"].dtype and jobs["id"].str.isdecimal().all():
        jobs["id"] = jobs["id"].astype(np.int64)
    dropped = Counter(workload.dropped)
    dropped[JOINED] = len(workload.jobs) - len(jobs)
    begins = max(workload.begins, _cut(jobs))
    return {"jobs": jobs, "others": others, "begins": begins, "dropped": dict(+dropped)}


def together(workload: Workload) -> pd.DataFrame:
    """The jobs and then the others in one table, with the column `counted`."""
    jobs, others = workload.jobs.assign(counted=True), workload.others
    if others is None or not len(others):
        return jobs
    parts = [jobs, others.assign(counted=False)]
    for name in {*jobs, *others} & BY_NAME.keys() - {"id"}:
        if name in jobs and jobs[name].dtype == "category":
            pieces = [stored(part, name).astype("category") for part in parts]
            names = pieces[0].cat.categories.union(pieces[1].cat.categories)
            for part, piece in zip(parts, pieces, strict=True):
                part[name] = piece.cat.set_categories(names)
        elif name not in jobs or name not in others or others[name].dtype == "category":
            for part in parts:
                part[name] = part.get(name, np.nan) if name in REFINES else column(part, name)
    if jobs["id"].dtype != others["id"].dtype:
        parts = [part.astype({"id": str}) for part in parts]
    return pd.concat(parts, ignore_index=True)


def _once_eligible(jobs: pd.DataFrame) -> pd.DataFrame:
    """A job that was held for as long as the log follows it is cancelled as it arrives."""
    if CANCELLED_AFTER not in jobs or "eligible" not in jobs:
        return jobs
    unknown = jobs["eligible"].isna() & jobs["wait"].isna() & ~jobs["counted"]
    # A throttled array's last tasks are not eligible, though their array is.
    arrays = (
        jobs["submit"].where(jobs["counted"]).groupby(column(jobs, "array_id")).transform("min")
    )
    submit = arrays.where(unknown).fillna(jobs["submit"])
    after = (jobs[CANCELLED_AFTER] + jobs["submit"] - submit).mask(unknown & arrays.isna(), 0.0)
    return jobs.assign(submit=submit, **{CANCELLED_AFTER: after})


def _tasks_in_order(jobs: pd.DataFrame) -> pd.DataFrame:
    """An array's tasks queue together and by their index, but their ids come as they start."""
    if "array_task" not in jobs:
        return jobs
    rows, arrays = pd.Series(range(len(jobs)), jobs.index), column(jobs, "array_id")
    first = rows.groupby([jobs["submit"], arrays]).transform("min").fillna(rows)
    order = np.lexsort((jobs["array_task"], first))
    return jobs if (np.diff(order) == 1).all() else jobs.iloc[order].reset_index(drop=True)


def _cut(jobs: pd.DataFrame) -> float:
    """When the period that sacct was asked for began, if the cluster was busy then.

    Of the jobs from before that, the log has only those that had not ended.
    """
    stays = (jobs["wait"] + jobs["runtime"] + jobs.get(RESTARTED, 0)).to_numpy()
    first_end = np.nanmin(jobs["submit"].to_numpy() + stays, initial=np.inf)
    ages = first_end - jobs["submit"][jobs["submit"] < first_end].to_numpy()
    if len(ages) > _MOST_CUT * len(jobs) or len(ages) < _SURELY_CUT / 10:
        return -np.inf
    stays = np.sort(stays[:: max(1, len(stays) // 100_000)])
    longer = (1 + len(stays) - stays.searchsorted(ages)) / (1 + len(stays))
    return float(first_end) if -np.log(longer).sum() > _SURELY_CUT else -np.inf
