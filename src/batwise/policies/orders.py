"""The built-in queue orders. The lowest value goes first.

An order is `order(job)`, asked once at submission, or `order(job, wait)`, asked at each decision.
Of two jobs with the same request, each of these serves the older first.
"""

from collections.abc import Callable
from math import log2, log10, sqrt

from batwise.kernel.views import Request as Request


def fcfs(job: Request) -> float:
    return job.submit


def spt(job: Request) -> float:
    return job.estimate


def sqf(job: Request) -> float:
    return job.procs


def saf(job: Request) -> float:
    return job.estimate * job.procs


# F1 to F4 were fitted by Carastan-Santos and de Camargo (SC'17).
def f1(job: Request) -> float:
    return log10(job.estimate) * job.procs + 870 * log10(job.submit)


def f2(job: Request) -> float:
    return sqrt(job.estimate) * job.procs + 25600 * log10(job.submit)


def f3(job: Request) -> float:
    return job.estimate * job.procs + 6.86e6 * log10(job.submit)


def f4(job: Request) -> float:
    return job.estimate * sqrt(job.procs) + 5.3e5 * log10(job.submit)


def wfp3(job: Request, wait: float) -> float:
    return -((wait / job.estimate) ** 3) * job.procs


def unicef(job: Request, wait: float) -> float:
    # One processor counts as two, since log2(1) would divide by zero.
    return -wait / (log2(max(job.procs, 2.0)) * job.estimate)


TUTORS = {order.__name__: order for order in (fcfs, spt, sqf, saf, f1, f2, f3, f4)}
BUILT_IN: dict[str, Callable[..., float]] = {**TUTORS, "wfp3": wfp3, "unicef": unicef}
DESCRIPTIONS = {
    "fcfs": "first come, first served",
    "spt": "shortest estimate first",
    "sqf": "fewest processors first",
    "saf": "smallest area (estimate times processors) first",
    **{f"f{n}": f"the fitted formula F{n} of size, length and age" for n in (1, 2, 3, 4)},
    "wfp3": "longest wait for its length first, favouring wide jobs",
    "unicef": "longest wait for its length first, favouring narrow jobs",
}
