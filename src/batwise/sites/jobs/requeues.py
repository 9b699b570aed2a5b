"""Join the runs of a job that was preempted and queued again. Accounting has a row for each."""

import pandas as pd

from batwise.workloads.others import CANCELLED_AFTER, RAN
from batwise.workloads.schema import stored

JOINED = "later run of a preempted job"
"""The reason under which the other rows are counted as dropped."""
PREEMPTIONS, LOST, RESTARTED = "preemptions", "lost_work", "restarted_after"
"""Further columns: how often a job was preempted, the CPU-seconds that it lost by that, and the
seconds from its first start to its last."""


def base_ids(jobs: pd.DataFrame) -> pd.Series:
    """Slurm's ids, without the number that tells a job's later rows from its first."""
    ids = jobs["id"]
    return ids if ids.dtype.kind == "i" else ids.astype(str).str.replace(r"-\d+$", "", regex=True)


def with_runs_joined(jobs: pd.DataFrame) -> pd.DataFrame:
    """Each job keeps its first row, with the runtime, state and `counted` of its last."""
    preempted = stored(jobs, "state") == "PREEMPTED"
    if not preempted.any():
        return jobs
    ids = base_ids(jobs).astype(str)
    runs = jobs[ids.isin(ids[preempted])].sort_values("submit", kind="stable")
    again = preempted[runs.index].groupby(ids).shift(fill_value=False)
    first = runs.index.to_series().where(~again).groupby(ids).ffill().astype(int)
    last = runs.index.to_series().groupby(first).last()
    start = runs["submit"] + runs["wait"]
    figures = {
        PREEMPTIONS: preempted.groupby(first).sum(),
        LOST: (runs["runtime"] * runs["procs"] * preempted[runs.index]).groupby(first).sum(),
        RESTARTED: start.groupby(first).last() - start.groupby(first).first(),
    }
    jobs = jobs.assign(
        **{name: its.reindex(jobs.index, fill_value=0) for name, its in figures.items()}
    )
    for name in jobs.columns.intersection(["runtime", "state", "counted", RAN]):
        jobs.loc[last.index, name] = jobs[name][last].to_numpy()
    if CANCELLED_AFTER in jobs:
        cancelled = (jobs["submit"] + jobs[CANCELLED_AFTER])[last].to_numpy()
        jobs.loc[last.index, CANCELLED_AFTER] = cancelled - jobs["submit"][last.index]
    return jobs.drop(runs.index[again]).reset_index(drop=True)
