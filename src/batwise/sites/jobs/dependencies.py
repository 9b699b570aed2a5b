"""What each job waited for before it was eligible, as its submit line says or its times suggest."""

import re

import numpy as np
import pandas as pd

from batwise.sites.jobs.options import options_of
from batwise.sites.jobs.requeues import RESTARTED, base_ids
from batwise.workloads.schema import column, stored

DEPENDENCY, GUESSED = "dependency", "dependency_inferred"
"""Further columns. The first is as Slurm spells one, such as `afterany:12:13_4,after:14`."""
_LATE = 2.0
"""Seconds by which Slurm's times may disagree."""
_NOTICE = 30.0
"""Seconds within which Slurm finds that a dependency is met."""
_NEAREST_ENDS = 5


def with_dependencies(jobs: pd.DataFrame) -> pd.DataFrame:
    """With those columns, if any job has a dependency."""
    codes, lines = pd.factorize(stored(jobs, "submit_line"))
    deferring = np.flatnonzero(lines.str.contains(r" (?:--(?:de|h|be)|-[a-zA-Z]*[dHb])"))
    said = pd.DataFrame([options_of(lines[n]) for n in deferring], deferring, dtype=object)
    said = said.reindex(index=range(len(lines)), columns=["dependency", "hold", "begin"])
    held = said[["hold", "begin"]].notna().any(axis=1).to_numpy()[codes]
    rows = np.flatnonzero(said["dependency"].notna().to_numpy()[codes])
    given = pd.Series(said["dependency"].to_numpy()[codes[rows]], rows, dtype=str)
    late = jobs["submit"] > column(jobs, "submitted") + _LATE
    guessed = _inferred(
        jobs, jobs[late & ~held & ~column(jobs, "script_read")].drop(rows, errors="ignore")
    )
    if not len(given) + len(guessed):
        return jobs
    texts = pd.concat([_spelt_out(jobs, given), guessed]).reindex(jobs.index, fill_value="")
    submitted = column(jobs, "submitted")
    return jobs.assign(
        **{DEPENDENCY: texts.astype("category"), GUESSED: jobs.index.isin(guessed.index)},
        # Its user also held it, until the time that the log gives.
        submitted=submitted.where(~held | (texts == ""), jobs["submit"]),
    )


def _spelt_out(jobs: pd.DataFrame, given: pd.Series) -> pd.Series:
    """With the ids that `singleton` and `aftercorr` stand for."""
    if len(single := given.index[given.str.contains("singleton")]):
        own = jobs[jobs["user"].isin(jobs["user"][single])]
        own = own.assign(name=_names(own), at=column(own, "submitted")).sort_values(
            "at", kind="stable"
        )
        alike = [own["user"], column(own, "application")]
        before = own["name"].groupby(alike).shift()
        before = before.where(before != own["name"]).groupby(alike).ffill().fillna("")
        given[single] = [given[n].replace("singleton", f"afterany:{before[n]}") for n in single]
    tasks = column(jobs, "array_task")
    for row in given.index[given.str.contains("aftercorr")]:
        task = "" if np.isnan(tasks[row]) else f"_{tasks[row]:.0f}"
        parts = re.split(r"(?<=[,?])", given[row])
        given[row] = "".join(re.sub(r"(\d+)", rf"\1{task}", p) if "corr" in p else p for p in parts)
    return given


def _names(jobs: pd.DataFrame) -> pd.Series:
    """Each job's id, or its array's."""
    arrays = column(jobs, "array_id")
    return arrays.astype("Int64").astype(str).where(arrays.notna(), base_ids(jobs).astype(str))


def _inferred(jobs: pd.DataFrame, late: pd.DataFrame) -> pd.Series:
    """A job that became eligible just as an earlier one of its user ended likely waited for it."""
    late = late[late["id"] == base_ids(late)]  # a requeue also makes a job eligible late
    own = jobs[jobs["user"].isin(late["user"])]
    ends = own["submit"] + own["wait"] + own["runtime"] + own.get(RESTARTED, 0)
    own = own.assign(end=ends, at=column(own, "submitted"), name=_names(own)).dropna(subset="end")
    own = own.sort_values("end", kind="stable")
    is_last = own["end"] == own.groupby("name")["end"].transform("max")
    tasks = "_" + column(own, "array_task").astype("Int64").astype(str)
    own["name"] = own["name"].where(is_last | column(own, "array_id").isna(), own["name"] + tasks)
    asking = pd.DataFrame({"user": late["user"], "when": late["submit"] + _LATE, "row": late.index})
    asking, found = asking.sort_values("when"), [pd.Series(dtype=str)]
    for back in range(_NEAREST_ENDS * (len(asking) > 0 and len(own) > 0)):
        before = own.groupby("user")[["end", "at", "name"]].shift(back)
        before = before.assign(user=own["user"], when=own["end"])
        pairs = pd.merge_asof(asking, before, on="when", by="user").set_index("row")
        fits = pairs["end"] >= pairs["when"] - _LATE - _NOTICE
        fits &= pairs["at"] <= column(late, "submitted")[pairs.index]
        fits &= (
            pairs["name"].str.partition("_")[0] != _names(late)[pairs.index]
            if fits.any()
            else False
        )
        found.append("afterany:" + pairs["name"][fits].astype(str))
    texts = pd.concat(found)
    return texts[~texts.index.duplicated()]
