"""Time `batwise wait serve` with 5,000 queued jobs, also while it polls and retrains.

    python benchmarks/server.py

The server is the real one, on loopback. Scripts that print files stand in for Slurm's commands.
/health, which does no work, is timed between the questions as the floor.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx
import numpy as np

from batwise.cli.printing import print_table
from batwise.drivers.simulation import simulate
from batwise.workloads.generate import generate_workload

PROCS, ENDED, QUEUED, RUNNING = 4096, 50_000, 5000, 1000
TRAININGS = 1
LONGEST_RUN = 900
PAUSE = 0.02
# Like the real one, it prints the jobs that ended in the window that it is asked for.
SACCT = """#!/bin/sh
for option; do case $option in
    --starttime=*) since=$(date -d "${option#*=}" +%s);;
    --endtime=*) until=$(date -d "${option#*=}" +%s);;
esac; done
awk -F'|' "\\$9 >= $since && \\$9 <= $until" "$0.txt"
"""


def write_slurm(folder: Path) -> None:
    log = generate_workload(jobs=ENDED + QUEUED, procs=PROCS, seed=0)
    jobs = simulate(log, "fcfs").jobs
    now = time.time()
    shift = now - 86400 - jobs["finish"].max()
    lines: dict[str, list[str]] = {"sacct": [], "squeue": []}

    def add(command: str, state: str, job: dict, *times: float) -> None:
        submit, start, end = (*(f"{at:.0f}" for at in times), "N/A", "N/A")[:3]
        number = sum(map(len, lines.values()))
        lines[command].append(
            f"{number}|{state}|{job['user']}|all|batch|{submit}|{submit}|{start}|{end}|"
            f"{job['walltime'] // 60 + 1:.0f}|{job['procs']}|cpu={job['procs']}\n"
        )

    records = jobs.to_dict("records")
    for job in records[:ENDED]:
        add("sacct", "COMPLETED", job, *(shift + job[key] for key in ("submit", "start", "finish")))
    for job in records[:RUNNING]:
        add("squeue", "RUNNING", job | {"procs": PROCS // RUNNING}, now - 7200, now - 60)
    for position, job in enumerate(records[ENDED:]):
        add("squeue", "PENDING", job, now - QUEUED + position)
    outputs = {**lines, "sinfo": [f"batch*|0/0/0/{PROCS}|infinite|1:00:00\n"]}
    for command, text in outputs.items():
        (folder / f"{command}.txt").write_text("".join(text))
        (folder / command).write_text('#!/bin/sh\ncat "$0.txt"\n')
        (folder / command).chmod(0o755)
    (folder / "sacct").write_text(SACCT)


def metric(client: httpx.Client, name: str) -> float:
    found = re.search(rf"^batwise_{re.escape(name)} (\S+)", client.get("/metrics").text, re.M)
    return float(found[1]) if found else 0.0


def measure(client: httpx.Client) -> None:
    deadline = time.monotonic() + LONGEST_RUN
    while client.get("/health").is_error:
        assert time.monotonic() < deadline, client.get("/health").text
        time.sleep(1)
    assert metric(client, 'jobs{state="waiting"}') == QUEUED
    trainings = 'chores_total{chore="training",outcome="done"}'
    goal, random = metric(client, trainings) + TRAININGS, np.random.default_rng(0)
    seconds, failures = defaultdict(list), defaultdict(int)
    while metric(client, trainings) < goal:
        assert time.monotonic() < deadline, "the server does not retrain"
        phase = "retraining" if metric(client, "training") else "between trainings"
        for _ in range(10):
            question = {
                "procs": 2 ** random.integers(12),
                "walltime": random.integers(60, 86400),
                "user": f"user{random.integers(1, 50)}",
            }
            for row, path, fields in (phase, "/v1/wait", question), ("/health", "/health", {}):
                began = time.perf_counter()
                failures[row] += client.get(path, params=fields).is_error
                seconds[row].append(time.perf_counter() - began)
            time.sleep(PAUSE)
    print_table(
        [
            {
                "requests": row,
                "count": f"{len(times):,}",
                "failed": str(failures[row]),
                **{f"p{n} (ms)": f"{1000 * np.percentile(times, n):.1f}" for n in (50, 99, 100)},
                "p50 / floor": f"{np.median(times) / np.median(seconds['/health']):.1f}",
            }
            for row, times in sorted(seconds.items(), reverse=True)
        ]
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_slurm(Path(scratch))
        command = [sys.executable, "-m", "batwise", "wait", "serve", "--state", scratch]
        command += ["--port", "0", "--days", "120", "--poll", "10", "--retrain", "15"]
        environment = {**os.environ, "PATH": f"{scratch}:{os.environ['PATH']}"}
        with subprocess.Popen(
            command, env=environment, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                url = server.stderr.readline().split()[-1]
                with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                    measure(client)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
