"""Remember which jobs a model has learned from, and recognise them in another file."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from batwise.prediction.fitted.arrays import pack, unpack
from batwise.workloads.workload import Workload

_MOST_HASHES = 16_384
# Two unrelated logs share a few hashes by chance, such as bursts of jobs that fail at once.
_SHARE_BY_CHANCE = 0.01


def _hashes(jobs: pd.DataFrame) -> np.ndarray:
    """Sorted hashes of each job with the two before it.

    They leave out ids, names and the origin of time, so they survive a change of format.
    """
    runtime = np.minimum(jobs["runtime"], jobs["walltime"])
    parts = [jobs["procs"], jobs["submit"].diff(), runtime, runtime.shift(1), runtime.shift(2)]
    table = pd.DataFrame(dict(enumerate(parts))).fillna(0).round().astype(np.int64)
    return np.unique(pd.util.hash_pandas_object(table, index=False).to_numpy())


@dataclass(frozen=True, eq=False)
class TrainingLog:
    name: str
    sha256: str | None
    jobs: int
    users: list[str]
    end: float
    """When the last job ended."""
    origin: float
    """The site's clock at time 0."""
    hashes: np.ndarray
    """The lowest of the jobs' hashes, which are an even sample of them."""

    @classmethod
    def of(cls, workload: Workload, end: float) -> Self:
        jobs, origin = workload.jobs, (workload.epoch or 0.0) + workload.utc_offset
        users, hashes = sorted(jobs["user"].unique()), _hashes(jobs)[:_MOST_HASHES]
        return cls(workload.name, workload.sha256, len(jobs), users, end, origin, hashes)

    def shares_jobs_with(self, jobs: pd.DataFrame) -> bool:
        theirs = _hashes(jobs)
        if len(self.hashes) == _MOST_HASHES:
            theirs = theirs[theirs <= self.hashes[-1]]
        shared = len(np.intersect1d(theirs, self.hashes, assume_unique=True))
        return shared > _SHARE_BY_CHANCE * min(len(theirs), len(self.hashes))

    def state(self) -> dict[str, Any]:
        facts = {name: value for name, value in vars(self).items() if name != "hashes"}
        return {**facts, "marks": pack(self.hashes)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            str(state["name"]),
            state["sha256"],
            int(state["jobs"]),
            list(map(str, state["users"])),
            float(state["end"]),
            float(state["origin"]),
            unpack(state["marks"], np.uint64).ravel(),
        )
