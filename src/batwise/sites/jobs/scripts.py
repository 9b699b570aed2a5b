"""Infer the options that a job's script gave in `#SBATCH` lines, which the accounting lacks.

People run a script many times, so what one of its jobs did shows what all of them were free to do.
"""

import numpy as np
import pandas as pd

from batwise.sites.jobs.requests import INFERRED, distinct_options
from batwise.workloads.alike import numbered
from batwise.workloads.schema import column, stored

_SAME_SCRIPT = (
    *("user", "group", "qos", "walltime", "requested_procs", "requested_nodes"),
    *("requested_memory", "requested_gpus", "constraints"),
)
_ONE_SITTING = 600.0
"""Seconds. Jobs that are submitted this close together are taken to name the same partitions."""
_FEWEST_MOVES = 3
_LATE = 2.0
"""Seconds by which a task's eligible time may lag its array's, or the end that freed it."""


def with_inferred_options(jobs: pd.DataFrame) -> pd.DataFrame:
    """With the column INFERRED, a command line of those options, if there are any."""
    codes, said = distinct_options(stored(jobs, "submit_line"))

    def lacks(*names: str) -> np.ndarray:
        silent = np.array([not options.keys() & names for options in said], bool)[codes]
        return silent & ~column(jobs, "script_read").to_numpy()

    alike = [*(stored(jobs, name) for name in _SAME_SCRIPT), pd.Series(codes)]
    script = pd.Series(numbered(alike)[0], jobs.index)
    found = [
        _spreading(jobs, script)[
            lambda some: lacks("nodes", "ntasks", "ntasks-per-node")[some.index]
        ],
        _partitions(jobs, script)[lambda some: lacks("partition")[some.index]],
        _throttles(jobs),
    ]
    if not any(map(len, found)):
        return jobs
    words = pd.concat(found, axis=1).fillna("").astype(str)
    lines = ("sbatch" + words[0] + words[1] + words[2]).reindex(jobs.index, fill_value="")
    return jobs.assign(**{INFERRED: lines.astype("category")})


def _spreading(jobs: pd.DataFrame, script: pd.Series) -> pd.Series:
    """A job that held more nodes than it asked for had `-n` without `-N`."""
    nodes, asked = column(jobs, "nodes"), column(jobs, "requested_nodes")
    if not (spread := nodes > asked).any():
        return pd.Series(dtype=str, name=0)
    each = column(jobs, "held_memory") / nodes
    for_node = spread & np.isclose(each, column(jobs, "requested_memory") / asked, rtol=0.005)
    memory = (each.where(for_node) / 1024).groupby(script).transform("max")
    free = spread.groupby(script).transform("any")
    words = " -n " + column(jobs, "requested_procs")[free].astype(int).astype(str)
    sizes = " --mem=" + memory[free].dropna().round().astype(int).astype(str)
    return (words + sizes.reindex(words.index, fill_value="")).rename(0)


def _partitions(jobs: pd.DataFrame, script: pd.Series) -> pd.Series:
    """A script names several partitions if its jobs keep starting in one after another."""
    codes, called = pd.factorize(stored(jobs, "application"))
    name = pd.factorize(called.str.replace(r"\d+", "", regex=True))[0][codes]
    script = pd.Series(numbered([script, pd.Series(name)])[0], jobs.index)
    each_queue = script.iloc[numbered([script, stored(jobs, "queue")])[1]]
    script = script[script.isin(each_queue[each_queue.duplicated()])]
    jobs = jobs.filter(["queue", "submit", "array_id", "submit_line"]).loc[script.index]
    table = pd.DataFrame({"queue": column(jobs, "queue"), "at": jobs["submit"]})
    table["array"] = column(jobs, "array_id")
    before = table.groupby(script).shift()
    moved = (table["at"] - before["at"] <= _ONE_SITTING) & (table["queue"] != before["queue"])
    often = moved.groupby(script).transform("sum") >= _FEWEST_MOVES
    # Without the line, a `-p` on it would explain them as well.
    moved &= (table["array"] == before["array"]) | (often & (stored(jobs, "submit_line") != ""))
    pairs = pd.concat([table["queue"][moved], before["queue"][moved]])
    names = pairs.groupby(script[pairs.index].to_numpy()).agg(lambda its: ",".join(sorted({*its})))
    return (" -p " + script.map(names).dropna().astype(str)).rename(1)


def _throttles(jobs: pd.DataFrame) -> pd.Series:
    """A throttled array's tasks become eligible as others end, and as many run as it allows."""
    array = column(jobs, "array_id").where(column(jobs, "array_throttle").isna())
    late = array.notna() & (column(jobs, "eligible") > jobs["submit"] + _LATE)
    suspect = jobs[array.isin(array[late]) & jobs["wait"].notna()]
    words = []
    for _, tasks in suspect.groupby(array):
        starts = np.sort(tasks["submit"] + tasks["wait"])
        ends = np.sort(tasks["submit"] + tasks["wait"] + tasks["runtime"])
        eligible = column(tasks, "eligible")[late].to_numpy()
        freed = ends.searchsorted(eligible + _LATE) > ends.searchsorted(eligible - 60)
        most = (np.arange(1, len(starts) + 1) - ends.searchsorted(starts, "right")).max()
        if freed.mean() >= 0.5:
            words.append(pd.Series(f" --array=%{most}", tasks.index))
    return pd.concat([pd.Series(dtype=str), *words]).rename(2)


def arrays_of(jobs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each job's array by number, or -1, and its throttle as logged or else inferred, or 0."""
    arrays = pd.factorize(column(jobs, "array_id"))[0].astype(np.int32)
    throttles = column(jobs, "array_throttle")
    if INFERRED in jobs:
        lines = jobs[INFERRED].astype("category")
        found = lines.cat.categories.str.extract(r"%(\d+)", expand=False).astype(float)
        throttles = throttles.fillna(pd.Series(found.to_numpy()[lines.cat.codes], jobs.index))
    return arrays, throttles.fillna(0).to_numpy(np.int32) * (arrays >= 0)
