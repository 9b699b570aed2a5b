"""What a log holds, in a few figures."""

from typing import Any

import numpy as np
import pandas as pd

from batwise.workloads.workload import Workload


def summarize(workload: Workload) -> dict[str, Any]:
    """Times are seconds. A figure that the log cannot give is NaN or None."""
    jobs = workload.jobs
    span = float(jobs["submit"].max() - jobs["submit"].min())
    run = np.minimum(jobs["runtime"], jobs["walltime"])
    capacity = (workload.procs or 0) * span
    first = None
    if workload.epoch is not None and len(jobs):
        clock = workload.epoch + workload.utc_offset + jobs["submit"].min()
        first = str(np.datetime64(int(clock), "s"))
    return {
        "workload": workload.name,
        "jobs": len(jobs),
        "dropped": dict(workload.dropped),
        "procs": workload.procs,
        "peak_procs": _peak_procs(jobs),
        "oversized": int((jobs["procs"] > (workload.procs or np.inf)).sum()),
        "users": int(jobs["user"][jobs["user"] != ""].nunique()),
        "first_submit": first,
        "span": span,
        "load": float((run * jobs["procs"]).sum(skipna=False) / capacity) if capacity > 0 else None,
        "without_walltime": workload.without_walltime,
        "over_walltime": int((jobs["runtime"] > jobs["walltime"]).sum()),
        **{name: _spread(jobs[name]) for name in ("runtime", "walltime", "wait")},
        "job_procs": _spread(jobs["procs"]),
        "columns": [name for name in jobs if _is_known(jobs[name])],
        "sha256": workload.sha256,
    }


def _is_known(column: pd.Series) -> bool:
    return bool((column.notna() & (column != "")).any())


def _spread(values: pd.Series) -> dict[str, float]:
    figures = values.dropna().quantile([0, 0.5, 0.9, 1]).tolist()
    return dict(zip(("min", "median", "p90", "max"), figures, strict=True))


def _peak_procs(jobs: pd.DataFrame) -> int | None:
    """The most processors that the log shows in use at once: a hint at the machine's size."""
    timed = jobs.dropna(subset=["wait", "runtime"])
    if timed.empty:
        return None
    start = timed["submit"] + timed["wait"]
    times = np.concatenate([start + timed["runtime"], start])
    changes = np.concatenate([-timed["procs"], timed["procs"]])
    return int(changes[np.argsort(times, kind="stable")].cumsum().max())
