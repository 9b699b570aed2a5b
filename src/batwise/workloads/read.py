"""Read a log of any supported format."""

import io
import re
from pathlib import Path

import pandas as pd
from xopen import xopen

from batwise.outputs import StrPath
from batwise.workloads.workload import Workload

Log = Workload | pd.DataFrame | StrPath


def read_log(log: Log, *, procs: int | None = None) -> Workload:
    if isinstance(log, Workload):
        return log
    with xopen(log, "rt", errors="replace") as stream:
        text = stream.read()
    raw = pd.read_csv(io.StringIO(text), comment=";", sep=r"\s+", header=None)
    jobs = pd.DataFrame(
        {
            "id": raw[0],
            "submit": raw[1].astype(float),
            "runtime": raw[3].astype(float),
            "walltime": raw[8].astype(float),
            "procs": raw[7].where(raw[7] > 0, raw[4]),
            "user": raw[11].astype(str),
            "wait": raw[2].where(raw[2] >= 0),
            "group": raw[12].astype(str),
            "application": raw[13].astype(str),
            "queue": raw[14].astype(str),
            "memory": raw[9].where(raw[9] > 0),
        }
    )
    jobs = jobs[(jobs.runtime > 0) & (jobs.procs > 0)]
    missing = jobs.walltime <= 0
    if missing.any():
        jobs.loc[missing, "walltime"] = max(jobs.walltime.max(), jobs.runtime[missing].max())
    size = re.search(r"MaxProcs:\s*(\d+)", text)
    jobs = jobs.sort_values(["submit", "id"], ignore_index=True)
    return Workload(Path(log).name, jobs, procs or (int(size[1]) if size else None))
