"""A log's jobs as events, in the one order in which anything that learns may hear of them.

Within an instant, jobs end, then arrive, then start, each in the order of their rows, as in a
simulation. So a new job knows of the ends of its instant, and not of the scheduler's answer to it.
A job that ends at the instant of its start ends last of all.
"""

import numpy as np

EVENT = np.dtype([("time", "f8"), ("kind", "i8"), ("job", "i8")])
"""`job` is a row."""
ENDED, SUBMITTED, STARTED = range(3)
_ENDED_AT_ONCE = 3


def events_of(
    submit: np.ndarray, start: np.ndarray, end: np.ndarray, now: float = np.inf
) -> np.ndarray:
    """The events that a job submitted at `now` knows of. A time of NaN has not come."""
    count = len(submit)
    times = np.concatenate([end, submit, start], dtype=float)
    turns = np.repeat([ENDED, SUBMITTED, STARTED], count)
    turns[:count][end <= np.fmax(submit, start)] = _ENDED_AT_ONCE
    known = (times < now) | ((times == now) & (turns <= SUBMITTED))
    order = np.lexsort((turns, times))
    order = order[known[order]]
    events = np.empty(len(order), EVENT)
    events["time"] = times[order]
    events["kind"], events["job"] = np.divmod(order, max(count, 1))
    return events
