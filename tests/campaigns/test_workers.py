import os
import socket
import time

import pytest

from batwise.campaigns import workers
from batwise.campaigns.workers import Failure, Workers
from batwise.errors import BatwiseError


def test_little_work_stays_in_this_process_and_warms_once():
    warmed = []
    with Workers(10, cores=2, warm=warmed.append) as pool:
        assert pool.map(lambda shared, task: shared + task, [1, 2, 3]) == [11, 12, 13]
        assert pool.map(lambda *_: os.getpid(), [1, 2]) == [os.getpid()] * 2
    assert warmed == [10]


def test_much_work_moves_to_other_processes(monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", 0)
    with Workers(None, cores=2) as pool:
        first, *rest = pool.map(lambda *_: os.getpid(), range(4))
    assert first == os.getpid()
    assert os.getpid() not in rest


def test_a_task_that_raises_or_dies_does_not_sink_the_rest():
    def divide(shared, task):
        return os._exit(1) if task == "die" else shared / task

    with Workers(12, cores=2, slow=True) as pool:
        results = dict(pool.each(divide, [1, "die", 0, 4, 6]))
        with pytest.raises(BatwiseError, match="ZeroDivisionError"):
            pool.map(divide, [0, 1])
    assert results == {
        0: 12,
        1: Failure("its process died; it may have run out of memory"),
        2: Failure("ZeroDivisionError: division by zero"),
        3: 3,
        4: 2,
    }


def test_dask_warms_each_machine_once_and_runs_rounds_until_it_is_lost(cluster, tmp_path):
    def warm(_):
        (tmp_path / f"warm-{os.getpid()}").touch()

    with Workers([5], dask=cluster.scheduler_address, warm=warm) as pool:
        assert pool.map(lambda shared, task: shared[0] * task, [1, 2, 3]) == [5, 10, 15]
        assert pool.map(lambda _, task: task, [(len, "ab")]) == [(len, "ab")]
        assert len(list(tmp_path.glob("warm-*"))) == 1
        results = pool.each(lambda _, seconds: time.sleep(seconds), [0] + [0.2] * 20)
        next(results)
        cluster.close()
        with pytest.raises(BatwiseError, match="lost the Dask scheduler"):
            list(results)


def test_an_absent_dask_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with (
            pytest.raises(BatwiseError, match=f"no Dask scheduler answers at {address}"),
            Workers(None, dask=address) as pool,
        ):
            pool.map(max, [1])
