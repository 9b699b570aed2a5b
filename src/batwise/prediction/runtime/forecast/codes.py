"""What makes two jobs alike, as the numbers that the ledger holds."""

import re
from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from batwise.prediction.runtime.logged_jobs import jobs_of
from batwise.prediction.runtime.predictor import Job
from batwise.workloads.alike import numbered
from batwise.workloads.schema import column
from batwise.workloads.workload import Workload

_OF_SCRIPT = ["user", "application", "workdir", "queue", "memory", "requested_gpus"]
_DIGITS = re.compile(r"\d+")
_CODES = 2**31


def script_of(job: Job) -> tuple[str, str, str, str, float, float]:
    """Jobs with the same user, name, folder, queue and resources probably run the same script."""
    return job.user, _stem(job.application), _stem(job.workdir), job.queue, job.memory, job.gpus


def array_of(job: Job) -> int:
    return int(job.array) % _CODES if job.array >= 0 else -1


def script_codes(workload: Workload) -> np.ndarray:
    """For each job, numbered from 0 as the scripts first appear."""
    known: dict[Hashable, int] = {}
    return coded(workload, _OF_SCRIPT, lambda job: known.setdefault(script_of(job), len(known)))


def array_codes(workload: Workload) -> np.ndarray:
    ids = column(workload.jobs, "array_id").to_numpy(float)
    return np.where(ids >= 0, ids % _CODES, -1).astype(np.int32)


def request_codes(workload: Workload, code: Callable[[Job], tuple[int, ...]]) -> np.ndarray:
    """As `coded`, for codes that depend on the script, the processors and the walltime."""
    return coded(workload, [*_OF_SCRIPT, "procs", "requested_procs", "walltime"], code)


def coded(workload: Workload, columns: list[str], code: Callable[[Job], object]) -> np.ndarray:
    """Each job's code. It is asked only of the first of the jobs that agree in these columns."""
    jobs = workload.jobs
    numbers, firsts = numbered([jobs[name] for name in columns if name in jobs])
    codes = np.array([*map(code, jobs_of(replace(workload, jobs=jobs.iloc[firsts])))])
    return codes.astype(np.int32)[numbers]


def _stem(name: str) -> str:
    """`run_17` is like `run_18`. A name that is only a number, as in SWF, is an identity."""
    return name if name.isdigit() else _DIGITS.sub("#", name)
