"""Decide which jobs get which site factor, and which changes are the most urgent."""

from collections.abc import Mapping

import pandas as pd

from batwise.slurm.steering.controller import Change
from batwise.slurm.steering.ownership import Ownership

STEERED, FOREIGN, INELIGIBLE = "steered", "someone else's factor", "held or not eligible"


def whole_ids(queue: pd.DataFrame) -> pd.Series:
    """For each row, the id by which its array or heterogeneous job is updated as a whole."""
    return queue["name"].str.replace(r"\D.*", "", regex=True).astype(object)


def pending_jobs(
    queue: pd.DataFrame, factors: Mapping[str, int], ownership: Ownership
) -> pd.DataFrame:
    """A row for each pending job or whole array, oldest first. `ownership` is brought up to date.

    Its `status` says whether it may be steered, and `factor` is what it has now.
    """
    queue = queue.assign(job=whole_ids(queue))
    ownership.keep_only(set(queue["job"]))
    pending = queue[queue["state"] == "PENDING"]
    shown: dict[str, set[int]] = {job: set() for job in pending["job"].unique()}
    hidden = set()
    for job, raw in pending[["job", "id"]].drop_duplicates().itertuples(index=False):
        if raw in factors:
            shown[job].add(factors[raw])
        else:
            hidden.add(job)
    status = {}
    for job, values in shown.items():
        foreign = any(ownership.is_foreign(job, value) for value in values)
        status[job] = FOREIGN if foreign else STEERED if values else INELIGIBLE
        if job not in hidden:
            ownership.confirm(job, values)
    jobs = pending.sort_values("submit", kind="stable").drop_duplicates("job")
    return jobs[["job", "user", "queue", "procs", "walltime"]].assign(
        tasks=jobs["job"].map(pending.groupby("job")["tasks"].sum()),
        status=jobs["job"].map(status),
        factor=[max(shown[job], key=abs, default=0) for job in jobs["job"]],
    )


def urgent_changes(jobs: pd.DataFrame, most: int) -> list[Change]:
    """The largest steps from `factor` to `wanted`. The others wait for a later round."""
    steps = (jobs["wanted"] - jobs["factor"]).abs()
    chosen = jobs.loc[steps[steps > 0].sort_values(ascending=False, kind="stable").index[:most]]
    return [Change(*row) for row in chosen[["job", "factor", "wanted"]].itertuples(index=False)]


def clearing_changes(jobs: pd.DataFrame, ownership: Ownership) -> list[Change]:
    """Take our factors off, the lowest first, so that the order holds for as long as it can.

    Slurm does not show a held job's factor, so it is taken to be the one that we left.
    """
    ours = jobs[(jobs["status"] != FOREIGN)]["job"]
    left = {job: max(ownership.factors.get(job) or {0}) for job in ours}
    return sorted((Change(job, old, 0) for job, old in left.items() if old), key=lambda c: c.old)
