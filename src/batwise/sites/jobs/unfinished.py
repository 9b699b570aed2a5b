"""Runtimes for the jobs that the log does not see to their end.

Those are the jobs that still waited or ran, and those that were cancelled while waiting or by
preemption. Each gets the median of the like jobs that ran for longer than it is known to have.
"""

import numpy as np
import pandas as pd

from batwise.workloads.alike import numbered
from batwise.workloads.others import RAN
from batwise.workloads.schema import column, stored

_ALIKE: tuple[list[str], ...] = (["user", "walltime", "requested_procs"], ["user"], [])
_FEWEST = 3


def whole_runtimes(jobs: pd.DataFrame, preempts: bool) -> np.ndarray:
    """Of all these jobs. Without `preempts`, a run that preemption ended counts as whole."""
    runtimes, limits = jobs["runtime"].to_numpy(), jobs["walltime"].to_numpy()
    open_ended = np.isnan(runtimes)
    if preempts:
        open_ended |= (stored(jobs, "state") == "PREEMPTED").to_numpy()
    if not open_ended.any():
        return runtimes
    known, runtimes = np.fmax(runtimes, jobs.get(RAN, 0)), runtimes.copy()
    shares = np.clip(np.nan_to_num(known) / limits, 0, 0.999)
    found, all_alike = np.full(open_ended.sum(), np.nan), np.zeros(len(jobs), np.int32)
    for names in _ALIKE:
        groups = numbered([column(jobs, name) for name in names])[0] if names else all_alike
        done = np.sort((groups + shares)[~open_ended])
        first = done.searchsorted((groups + shares)[open_ended], "right")
        stop = done.searchsorted(groups[open_ended] + 1.0)
        enough = np.isnan(found) & (stop - first >= _FEWEST)
        found[enough] = done[(first + stop)[enough] // 2] % 1
    found = np.where(np.isnan(found), (1 + shares[open_ended]) / 2, found)
    runtimes[open_ended] = np.fmax(np.ceil(found * limits[open_ended]), known[open_ended])
    return runtimes
