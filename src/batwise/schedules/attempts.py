"""Runs that an outage cut short, as rows beside the jobs: job 12's first is `12#1`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from batwise.schedules.schedule import Allocations, Attempts, Schedule


def attempts_as_jobs(schedule: Schedule) -> Schedule:
    """The attempts follow the jobs, and have True under `interrupted`."""
    if schedule.interrupted is None or schedule.interrupted.runs.empty:
        return schedule
    runs, held = schedule.interrupted
    jobs = schedule.jobs.astype({"id": str})
    extra = jobs.iloc[runs["row"]].drop(columns="energy", errors="ignore")
    numbers = runs.groupby("row")["start"].rank(method="first").astype(int).astype(str)
    extra = extra.assign(
        id=extra["id"] + "#" + numbers.to_numpy(),
        start=runs["start"].to_numpy(),
        finish=runs["finish"].to_numpy(),
        killed=False,
        interrupted=True,
    )
    held = held._replace(row=held.row + len(jobs))
    return replace(
        schedule,
        jobs=pd.concat([jobs.assign(interrupted=False), extra], ignore_index=True),
        allocations=Allocations(*map(np.concatenate, zip(schedule.allocations, held, strict=True))),
        interrupted=None,
    )


def attempts_of(ids: pd.Series, cut_short: pd.DataFrame, held: Allocations) -> Attempts:
    """The reverse, for rows that were read. A row is -1 where the job itself is not in `ids`."""
    rows = pd.Index(ids.astype(str)).get_indexer(cut_short["id"].str.rpartition("#")[0])
    return Attempts(cut_short[["start", "finish"]].reset_index(drop=True).assign(row=rows), held)
