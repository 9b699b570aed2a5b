"""Cut a log into windows, and press it together to raise its load."""

import itertools
import re
from dataclasses import replace

import numpy as np

from batwise.errors import BatwiseError
from batwise.workloads.workload import Workload

_SPELLINGS = {
    1: ("", "s", "sec", "second", "seconds"),
    60: ("min", "minute", "minutes"),  # a bare m may as well mean months
    3600: ("h", "hour", "hours"),
    86400: ("d", "day", "days"),
    7 * 86400: ("w", "week", "weeks"),
}
_UNITS = {word: seconds for seconds, words in _SPELLINGS.items() for word in words}


def window_seconds(window: float | str) -> float:
    """Read a length such as 15d, 12 hours or 3600."""
    found = re.fullmatch(r"(\d+\.?\d*) *([a-z]*)", str(window).strip().lower())
    seconds = float(found[1]) * _UNITS.get(found[2], 0) if found else 0
    if seconds < 1:
        raise BatwiseError(f"a window is a length such as 15d, 2w, 12h or 30min, not {window!r}")
    return seconds


def check_load(load: float) -> None:
    if not 0.01 <= load <= 100:
        raise BatwiseError(f"a load factor lies between 0.01 and 100, not {load:g}")


def window_rows(workload: Workload, seconds: float | None, procs: int) -> list[slice]:
    """The rows of each window in which jobs were submitted, counted from the first submission.

    A window in which no job fits the machine cannot be simulated, so it joins its neighbour.
    """
    jobs = workload.jobs
    submit = jobs["submit"].to_numpy()
    window = (submit - submit[0]) // (seconds or np.inf)
    simulable = np.unique(window[jobs["procs"].to_numpy() <= procs])
    cuts = [0, *np.searchsorted(window, simulable[1:]).tolist(), len(jobs)]
    return [slice(*ends) for ends in itertools.pairwise(cuts)]


def excerpt(workload: Workload, rows: slice, load: float = 1.0) -> Workload:
    """Those jobs alone, with the gaps between submissions divided by the load factor."""
    jobs = workload.jobs[rows].reset_index(drop=True)
    if load != 1:
        first = workload.jobs["submit"].iloc[0]
        # Batsim tells time to the microsecond.
        submit = (first + (jobs["submit"] - first) / load).round(6)
        jobs = jobs.assign(submit=submit, wait=np.nan)
    return replace(workload, jobs=jobs)
