"""The rule that advises a time limit, applied to each job from what was known at its submission."""

import numpy as np
import pandas as pd

from batwise.prediction.runtime.logged_jobs import logged_ends

LATEST = 100
"""A limit rests on so many of the user's latest finished jobs with the same request."""
FEWEST = 10
MARGIN = 1.5
RISK = 0.05
"""A user gets no advice while more than this share of their jobs have outrun the rule's limits."""


def limits_at_submission(jobs: pd.DataFrame, risk: float = RISK) -> pd.Series:
    """The limit that each job would have been advised, or NaN."""
    return _limits(jobs, jobs, risk)


def limits_now(jobs: pd.DataFrame, risk: float = RISK) -> pd.DataFrame:
    """For each `user` and `walltime`, the `jobs` that asked for it and the `limit` for the next."""
    requests = jobs.groupby(["user", "walltime"]).size().reset_index(name="jobs")
    return requests.assign(limit=_limits(jobs, requests.assign(submit=np.inf), risk))


def _limits(jobs: pd.DataFrame, asked: pd.DataFrame, risk: float) -> pd.Series:
    ended = jobs[["user", "walltime"]].assign(
        run=np.minimum(jobs["runtime"], jobs["walltime"]),
        end=logged_ends(jobs),
    )
    ended = ended.sort_values("end", kind="stable")
    runs = ended.groupby(["user", "walltime"])["run"]
    longest = runs.rolling(LATEST, min_periods=FEWEST).max().droplevel([0, 1])
    limit = _rounded_up(MARGIN * longest.reindex(ended.index))
    ended["limit"] = limit.where(limit < ended["walltime"])
    proposed = _known_at(jobs, ended, "limit", ["user", "walltime"])
    tried = ended.assign(proposed=proposed).dropna(subset="proposed")
    outran = (tried["run"] > tried["proposed"]).groupby(tried["user"])
    record = tried.assign(share=outran.cumsum() / (outran.cumcount() + 1))
    limits = proposed if asked is jobs else _known_at(asked, ended, "limit", ["user", "walltime"])
    return limits.mask(_known_at(asked, record, "share", ["user"]) > risk)


def _known_at(asked: pd.DataFrame, ended: pd.DataFrame, name: str, by: list[str]) -> pd.Series:
    """At each submission, the value that the group's last finished job had left."""
    keys = pd.concat([asked[by], ended[by]]).groupby(by).ngroup().to_numpy()
    left = pd.DataFrame({"time": asked["submit"].to_numpy(float), "key": keys[: len(asked)]})
    right = ended[[name]].assign(time=ended["end"].astype(float), key=keys[len(asked) :])
    return pd.merge_asof(left, right, on="time", by="key")[name].set_axis(asked.index)


def _rounded_up(seconds: pd.Series) -> pd.Series:
    """To a figure that a person would type: 5 minutes, half an hour or an hour, by its size."""
    step = np.select([seconds <= 3600, seconds <= 6 * 3600], [300, 1800], 3600)
    return np.ceil(seconds / step) * step
