import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from server.fake_slurm import ended_jobs, job_line

from batwise.errors import BatwiseError
from batwise.prediction.wait.feature_matrix import Request, features_of
from batwise.prediction.wait.timeline import Timeline
from batwise.slurm.server import refresh
from batwise.slurm.server.store import Store
from batwise.workloads.read import read_log


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "history.sqlite")


def test_what_counts_as_waiting_and_running(fake_slurm, store):
    now = int(time.time())
    then = now - 500
    fake_slurm.prints(
        sacct=job_line(1, "RUNNING", then, then + 5)
        + job_line(2, "RUNNING", then, then + 5)  # stale: the controller does not know it
        + job_line(3, "COMPLETED", then, then + 5, now - 1)  # ended after squeue saw it
        + job_line(4, "CANCELLED by 7", then, "None", then + 9)
        + job_line(5, "REQUEUED", then, then + 1, then + 2),
        squeue=job_line(1, "RUNNING", then, then + 5, now + 99, procs=16)  # holds a whole node
        + job_line(3, "RUNNING", then, then + 5, now + 99)
        + job_line(5, "PENDING", then + 2, now + 9, now + 99, partition="debug,batch")
        + job_line(6, "PENDING", then, "N/A", "N/A", eligible="N/A")  # held
        + job_line(7, "PENDING", then, "N/A", "N/A", eligible=now + 3600)  # --begin
        + job_line(8, "PENDING", then + 3, "N/A", "N/A", limit="UNLIMITED", partition="debug"),
    )
    cluster, started = refresh.poll(store, 1, None)
    assert (cluster.state.waiting, cluster.state.running, started) == (2, 1, 3)
    jobs = store.timeline().jobs
    assert jobs["procs"].tolist() == [2] * 7
    assert jobs["queue"][4:6].tolist() == ["debug", "debug"]
    assert jobs["walltime"][4:6].tolist() == [3600, 600]


def test_the_servers_features_equal_those_of_an_export(fake_slurm, store, tmp_path):
    now, random = int(time.time()), np.random.default_rng(1)
    submits = np.sort(now - 50 * random.integers(1, 100, 80))
    starts = submits + random.integers(0, 900, 80)
    ends = starts + random.integers(1, 2000, 80)
    sacct, squeue, export = [], [], []
    for number, (submit, start, end) in enumerate(zip(submits, starts, ends, strict=True)):
        job = {"procs": 1 + number % 3, "user": f"u{number % 4}"}
        # Leave room for the time that the poll takes.
        start, end = (at + 600 * (at >= now) for at in (start, end))
        export.append(job_line(number, "COMPLETED", submit, start, end, **job))
        state = ("PENDING", submit) if start > now else ("RUNNING", submit, start)
        sacct.append(export[-1] if end < now else job_line(number, *state, **job))
        squeue.append("" if end < now else sacct[-1])
    fake_slurm.prints(sacct="".join(reversed(sacct)), squeue="".join(squeue))
    state = refresh.poll(store, 1, None)[0].state
    assert min(state.waiting, state.running) > 3
    asked = now + 500
    live = state.features([Request(2, 3600, 1024**2, "u1", "physics", "batch")], asked)

    export.append(job_line(99, "COMPLETED", asked, asked, asked + 1, user="u1"))
    header = (
        "JobID|State|User|Account|Partition|Submit|Eligible|Start|End|Timelimit|ReqCPUS|ReqTRES"
    )
    (tmp_path / "sacct.txt").write_text("\n".join([header, "".join(export)]))
    exported = replace(read_log(tmp_path / "sacct.txt"), utc_offset=state.utc_offset)
    np.testing.assert_array_equal(live, features_of(Timeline.of_workload(exported), np.array([80])))


def test_polls_add_to_the_history_and_forget_the_old(fake_slurm, store):
    lines = ended_jobs(30).splitlines(keepends=True)
    for window in lines[:20], lines[10:], []:
        fake_slurm.prints(sacct="".join(window))
        started = refresh.poll(store, 14, None)[1]
    assert started == 30
    # Two weeks are read once, in slices; later polls go on from the last record.
    assert sum(call.startswith("sacct") for call in fake_slurm.calls()) == 3 + 1 + 1
    assert refresh.poll(store, 0.1, None)[1] == 0


def test_a_failed_poll_loses_nothing(fake_slurm, store):
    fake_slurm.prints(sacct=ended_jobs(5))
    refresh.poll(store, 1, None)
    fake_slurm.prints(sacct="garbage\n")
    with pytest.raises(BatwiseError, match="expected 12 fields"):
        refresh.poll(store, 1, None)
    fake_slurm.fails("squeue")
    with pytest.raises(BatwiseError, match="squeue failed: cat"):
        refresh.poll(store, 1, None)
    assert len(store.timeline().jobs) == 5


def test_a_store_that_cannot_be_read_is_left_alone(tmp_path):
    (tmp_path / "text").write_text("not a database" * 20)
    with pytest.raises(BatwiseError, match="text: file is not a database"):
        Store(tmp_path / "text")
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(BatwiseError, match="format version 2 is unknown"):
        Store(tmp_path / "newer")
