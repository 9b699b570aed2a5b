"""Make a schedule of the files that Batsim wrote."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from batwise.drivers.batsim.inputs import Inputs
from batwise.errors import BatwiseError, warn
from batwise.platforms.machine import Machine
from batwise.schedules.out_jobs import read_out_jobs
from batwise.schedules.schedule import Allocations, Schedule
from batwise.workloads.workload import Workload


def read_schedule(inputs: Inputs, workload: Workload, machine: Machine) -> Schedule:
    """Batsim's times, hosts and energy, beside the workload's own columns.

    A job that was queued again is there once for each attempt: as `ID`, then `ID#1` and so on.
    """
    path = Path(f"{inputs.prefix}_jobs.csv")
    if not path.is_file():
        raise BatwiseError("Batsim ended without writing its jobs file")
    recorded = read_out_jobs(path, machine=machine)
    attempts = _attempts(recorded, inputs)
    last = attempts[attempts["row"] >= 0].sort_values(["row", "attempt"])
    last = last.drop_duplicates("row", keep="last")
    if len(last) != len(workload.jobs):
        raise BatwiseError(
            f"Batsim's output does not account for every job: it lists {len(last):,} of "
            f"{len(workload.jobs):,}"
        )
    if foreign := int((attempts["row"] < 0).sum()):
        warn(f"the scheduler added {foreign:,} jobs of its own; the metrics leave them out")
    attempts, joules = _with_busy_power(attempts, recorded, workload)
    own = workload.jobs.filter(["id", "user", "submit", "procs", "walltime", "profile"])
    outcome = attempts.loc[last.index].filter(["start", "finish", "killed", "energy"])
    jobs = own.join(outcome.set_axis(own.index))
    allocations = _allocations(recorded, last.index)
    return replace(
        recorded, workload=workload.name, jobs=jobs, allocations=allocations, joules=joules
    )


def _attempts(recorded: Schedule, inputs: Inputs) -> pd.DataFrame:
    """With each one's `row` in the workload, or -1, and its `attempt`, counted from 0."""
    parts = recorded.jobs["id"].astype(str).str.removeprefix("w0!").str.partition("#")
    return recorded.jobs.assign(
        row=pd.Index(inputs.names).get_indexer(parts[0]),
        attempt=pd.to_numeric(parts[2], errors="coerce").fillna(0),
    )


def _allocations(recorded: Schedule, chosen: pd.Index) -> Allocations:
    rows = chosen.get_indexer(recorded.allocations.row)
    order = np.flatnonzero(rows >= 0)[np.argsort(rows[rows >= 0], kind="stable")]
    return Allocations(rows[order], *(column[order] for column in recorded.allocations[1:]))


def _with_busy_power(
    attempts: pd.DataFrame, recorded: Schedule, workload: Workload
) -> tuple[pd.DataFrame, float | None]:
    """Batsim counts the hosts of a delay job as idle, so add what they draw above that."""
    idle, busy = recorded.machine.idle_watts, recorded.machine.busy_watts
    if not (idle and busy) or recorded.joules is None:
        return attempts, recorded.joules
    row, first, last = recorded.allocations

    def energy(watts: tuple[float, ...]) -> pd.Series:
        below = np.cumsum((0.0, *watts))
        held = np.bincount(row, below[last + 1] - below[first], minlength=len(attempts))
        return (attempts["finish"] - attempts["start"]) * held

    delays = workload.jobs["runtime"].notna().to_numpy()[attempts["row"]]
    surplus = float((energy(busy) - energy(idle))[delays].sum())
    each = energy(busy).where(delays, attempts.get("energy", np.nan))
    return attempts.assign(energy=each), recorded.joules + surplus
