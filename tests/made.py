"""Small workloads written out in tests."""

from dataclasses import replace

import numpy as np
import pandas as pd

from batwise.workloads.workload import Workload


def workload(procs, *jobs):
    """Each job is (submit, procs, runtime, walltime), then a user if it matters."""
    rows = [(*job, "u")[:5] for job in jobs]
    table = pd.DataFrame(rows, columns=["submit", "procs", "runtime", "walltime", "user"])
    table = table.astype({"submit": float, "runtime": float, "walltime": float})
    return Workload("made", table.assign(id=np.arange(1, len(rows) + 1), wait=np.nan), procs)


def with_arrays(log, seed):
    """Some jobs become arrays, whose tasks differ only in their runtimes."""
    random = np.random.default_rng(seed)
    tasks = random.choice([1, 1, 1, 2, 7], len(log.jobs))
    jobs = log.jobs.loc[log.jobs.index.repeat(tasks)].reset_index(drop=True)
    runtimes = random.choice([5.0, 50, 100, 200, 400, 900], len(jobs))
    return replace(log, jobs=jobs.assign(id=jobs.index + 1, runtime=runtimes))


def starts(schedule):
    return schedule.jobs["start"].fillna(-1).tolist()
