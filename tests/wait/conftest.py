from dataclasses import replace

import pytest
from threadpoolctl import threadpool_limits

from batwise.drivers.simulation import simulate
from batwise.workloads.generate import generate_workload


@pytest.fixture(scope="session")
def busy_log():
    log = generate_workload(jobs=600, procs=32, seed=3)
    log = replace(log, jobs=log.jobs.assign(submit=log.jobs["submit"] // 2))
    played = simulate(log, "fcfs").jobs
    return replace(log, jobs=log.jobs.assign(wait=played["start"] - played["submit"]))


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """On sets this small, threads only spin."""
    import sklearn.ensemble  # noqa: F401  (its OpenMP has to be loaded to be limited)

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threadpool_limits(1):
        yield
