"""Small workloads written out in tests."""

import numpy as np
import pandas as pd

from batwise.workloads.workload import Workload


def workload(procs, *jobs):
    """Each job is (submit, procs, runtime, walltime), then a user if it matters."""
    rows = [(*job, "u")[:5] for job in jobs]
    table = pd.DataFrame(rows, columns=["submit", "procs", "runtime", "walltime", "user"])
    table = table.astype({"submit": float, "runtime": float, "walltime": float})
    return Workload("made", table.assign(id=np.arange(1, len(rows) + 1), wait=np.nan), procs)


def starts(schedule):
    return schedule.jobs["start"].fillna(-1).tolist()
