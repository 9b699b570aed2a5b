"""The engine's speed on one core, beside a floor and its peers, and how it scales.

    python benchmarks/engine.py [FOLDER]

FOLDER holds the archive logs; by default `$BATWISE_TEST_DATA/swf`, or the download cache.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import peers
import platformdirs

from batwise.campaigns.windows import excerpt
from batwise.cli.printing import print_table
from batwise.drivers.embedded.run import arrivals_of
from batwise.drivers.simulation import simulate
from batwise.kernel import heap
from batwise.workloads.read import read_log
from batwise.workloads.workload import Workload

PEER_JOBS = 5000
CASES = [
    *[
        ("SDSC-BLUE", order, "easy")
        for order in ("fcfs", "spt", "sqf", "saf", "f1", "f2", "f3", "f4")
    ],
    *[("SDSC-BLUE", order, "easy") for order in ("wfp3", "kbj-slowdown", "kbj", "tuned")],
    *[("SDSC-BLUE", order, "easy") for order in ("easy++", "sjf")],
    ("SDSC-BLUE", "fcfs", "conservative"),
    ("SDSC-SP2", "fcfs", "none"),
    ("CEA-Curie", "fcfs", "easy"),
    ("RICC", "fcfs", "easy"),
]


def engine_seconds(log: Workload, policy: str = "fcfs", backfill: str = "easy") -> float:
    """The best of five, or of as many as fit in three seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 3:
        times.append(simulate(log, policy, backfill=backfill).engine_seconds)
    return min(times)


@numba.njit(_nrt=False)
def _only_events(arrivals: np.ndarray, ends: heap.Heap) -> None:
    for number in range(len(arrivals)):
        while ends.state.size and ends.items[0].key <= arrivals[number].submit:
            heap.pop(ends)
        heap.push(ends, arrivals[number].submit + arrivals[number].runtime, number)


def floor_seconds(log: Workload) -> float:
    """Every job's end goes through a compiled heap, and nothing is scheduled."""
    arrivals, times = arrivals_of(log), []
    for _ in range(6):
        ends, began = heap.new(len(arrivals)), time.perf_counter()
        _only_events(arrivals, ends)
        times.append(time.perf_counter() - began)
    return min(times)


def speeds(logs: dict[str, Workload]) -> None:
    blue = logs["SDSC-BLUE"]
    floor, rows = len(blue.jobs) / floor_seconds(blue), []

    def add(log: str, what: str, rate: float) -> None:
        cells = {"jobs/s": f"{rate:,.0f}", "cost, in floors": f"{floor / rate:,.1f}"}
        rows.append({"log": log, "run": what, **cells})

    add("SDSC-BLUE", "bare event heap", floor)
    for name, policy, backfill in CASES:
        seconds = engine_seconds(logs[name], policy, backfill)
        add(name, f"{policy}, {backfill}", len(logs[name].jobs) / seconds)
    print_table(rows, 2)


def beside_peers(blue: Workload) -> None:
    log = excerpt(blue, slice(0, PEER_JOBS))
    times = {
        "batwise": engine_seconds(log),
        "Batsim, batsched easy_bf": peers.batsim_with_batsched(log, "easy_bf"),
        "Batsim, batsched easy_bf_fast": peers.batsim_with_batsched(log, "easy_bf_fast"),
        "AccaSim": peers.accasim(log),
    }
    rows = [
        {
            f"FCFS with EASY, SDSC-BLUE's first {PEER_JOBS:,} jobs": name,
            "jobs/s": f"{PEER_JOBS / seconds:,.0f}" if seconds else "not installed",
            "time, in batwise's": f"{seconds / times['batwise']:,.0f}" if seconds else "",
        }
        for name, seconds in times.items()
    ]
    print_table(rows)


def scaling(blue: Workload) -> None:
    jobs, span = blue.jobs, blue.jobs["submit"].max() + 1
    copies = [jobs.assign(submit=jobs["submit"] + copy * span) for copy in range(10)]
    tenfold = pd.concat(copies, ignore_index=True).assign(id=np.arange(10 * len(jobs)))
    half, whole = (excerpt(blue, slice(0, len(jobs) // part), load=2) for part in (2, 1))
    longer = engine_seconds(replace(blue, jobs=tenfold)) / engine_seconds(blue)
    ratios = {"ten times the jobs": longer}
    for policy in ("fcfs", "saf"):
        overloaded = engine_seconds(whole, policy)
        ratios[f"{policy}: twice the load"] = overloaded / engine_seconds(blue, policy)
        ratios[f"{policy}: at that load, twice the jobs"] = overloaded / engine_seconds(
            half, policy
        )
    print_table([{"SDSC-BLUE": what, "time ratio": f"{x:.1f}"} for what, x in ratios.items()])
    print(f"Peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MiB")


def whole_command(path: Path) -> None:
    command, rows = [sys.executable, "-m", "batwise", "simulate", path], []
    with tempfile.TemporaryDirectory() as cache:
        for run in ("first run, which compiles", "next run"):
            began, cold = time.perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": cache}
            subprocess.run(command, env=cold, check=True, capture_output=True)
            seconds = time.perf_counter() - began
            rows.append({"batwise simulate SDSC-BLUE": run, "seconds": f"{seconds:.1f}"})
    print_table(rows)


def main(folder: Path) -> None:
    paths = {name: next(folder.glob(f"{name}*"), None) for name, _, _ in CASES}
    if missing := [name for name, path in paths.items() if path is None]:
        sys.exit(f"{folder} lacks {', '.join(missing)}; `batwise download NAME` gets a log")
    blue = read_log(paths["SDSC-BLUE"])
    scaling(blue)  # first, so that the peak memory is its own
    speeds({name: read_log(path) for name, path in paths.items()})
    beside_peers(blue)
    whole_command(paths["SDSC-BLUE"])


if __name__ == "__main__":
    data = os.environ.get("BATWISE_TEST_DATA")
    downloads = platformdirs.user_cache_path("batwise") / "logs"
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(data, "swf") if data else downloads)
