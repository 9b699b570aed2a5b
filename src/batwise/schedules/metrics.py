"""The figures that sum up a schedule."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from batwise.schedules.schedule import Schedule

PERCENTILES = 50, 95, 99


def summarize(schedule: Schedule) -> dict[str, Any]:
    """A schedule's metrics. `mean_locality` needs cabinets, and `joules` needs power figures.

    A completion time runs from a job's submission to its end.
    With outages, `interrupted` counts the attempts that they cut short. A job's wait runs until
    its last attempt, and only that attempt counts as utilization.
    """
    numbers = schedule.jobs.filter(["submit", "start", "finish", "procs", "killed", "kept", "gpus"])
    return summary_of(schedule, dataclasses.replace(schedule, jobs=numbers).completed())


def summary_of(schedule: Schedule, jobs: pd.DataFrame) -> dict[str, Any]:
    """As `summarize`, given its completed jobs."""
    makespan = float(jobs["finish"].max() - jobs["submit"].min())
    busy = float(jobs["run"] @ sizes_of(schedule, jobs))
    summary = {
        "workload": schedule.workload,
        "policy": schedule.policy,
        "jobs": len(jobs),
        "rejected": len(schedule.jobs) - len(jobs),
        "killed": int(jobs["killed"].sum()),
        **wait_metrics(jobs),
        "makespan": makespan,
        "utilization": busy / (makespan * schedule.machine.procs) if makespan > 0 else 0.0,
        "engine_seconds": schedule.engine_seconds,
    }
    if schedule.outages is not None or schedule.interrupted is not None:
        summary["interrupted"] = len(schedule.interrupted.runs) if schedule.interrupted else 0
    if "preemptions" in schedule.jobs:
        summary |= {name: int(schedule.jobs[name].sum()) for name in ("preemptions", "cancelled")}
        summary["lost_work"] = float(schedule.jobs["lost_work"].sum())
    if schedule.gpus:
        used = float(jobs["run"] @ jobs["gpus"])
        summary["gpu_utilization"] = used / (makespan * schedule.gpus) if makespan > 0 else 0.0
    if schedule.fragmentation is not None:
        summary["fragmentation"] = schedule.fragmentation
    if schedule.machine.cabinets:
        summary["mean_locality"] = float(locality_factor(schedule).mean())
    if schedule.joules is not None:
        summary["joules"] = schedule.joules
    return summary


def sizes_of(schedule: Schedule, jobs: pd.DataFrame) -> pd.Series:
    """How many hosts these jobs keep busy. On a GPU cluster that may be a share of one."""
    return jobs["procs" if schedule.fragmentation is None else "gpus"]


def measured(completed: pd.DataFrame) -> dict[str, pd.Series]:
    """What has a mean and percentiles."""
    completion = completed["finish"] - completed["submit"]
    return {"wait": completed["wait"], "bsld": completed["bsld"], "completion": completion}


def wait_metrics(completed: pd.DataFrame) -> dict[str, float]:
    """Waits and slowdowns. A percentile is the least value that so many jobs do not exceed."""
    metrics = {
        "mean_bsld": completed["bsld"].mean(),
        "mean_stretch": stretch(completed).mean(),
        "mean_wait": completed["wait"].mean(),
        "max_wait": completed["wait"].max(),
    }
    for column, series in measured(completed).items():
        values = series.to_numpy() if len(completed) else [np.nan]
        metrics[f"mean_{column}"] = series.mean()
        found = np.percentile(values, PERCENTILES, method="inverted_cdf")
        metrics |= zip((f"p{percent}_{column}" for percent in PERCENTILES), found, strict=True)
    return {name: float(value) for name, value in metrics.items()}


def stretch(completed: pd.DataFrame) -> pd.Series:
    """Time in the system over time running: the slowdown without its bound."""
    return (completed["wait"] + completed["run"]) / completed["run"].where(completed["run"] > 0)


def cabinets_used(schedule: Schedule) -> np.ndarray:
    """For each job, in how many cabinets it had hosts."""
    cabinets = np.array(schedule.machine.cabinets or [0] * schedule.machine.procs)
    row, first, last = schedule.allocations
    # A block is a run of consecutive hosts in one cabinet; a cabinet may have several.
    opens_block = np.diff(cabinets, prepend=-1) != 0
    block = np.cumsum(opens_block) - 1
    spans = block[last] - block[first] + 1
    blocks = np.repeat(block[first] - np.cumsum(spans) + spans, spans) + np.arange(spans.sum())
    pairs = pd.unique(np.repeat(row.astype(np.int64), spans) << 32 | cabinets[opens_block][blocks])
    return np.bincount(pairs >> 32, minlength=len(schedule.jobs))


def locality_factor(schedule: Schedule) -> pd.Series:
    """For each job, the cabinets that it used over the fewest that could hold it."""
    sizes = np.bincount(schedule.machine.cabinets or [0] * schedule.machine.procs)
    fewest = np.searchsorted(np.sort(sizes)[::-1].cumsum(), schedule.jobs["procs"]) + 1
    used = pd.Series(cabinets_used(schedule), index=schedule.jobs.index)
    return used.where(used > 0) / fewest
