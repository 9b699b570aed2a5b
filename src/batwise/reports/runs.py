"""One run's folder: Batsim's jobs file, and a record of what that file cannot say."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, PositiveInt

from batwise import stored
from batwise.outputs import StrPath
from batwise.platforms.machine import Machine
from batwise.reports.provenance import Input, Provenance, checksum, provenance_of
from batwise.schedules.out_jobs import read_out_jobs, write_out_jobs
from batwise.schedules.schedule import Schedule

JOBS_FILE = "out_jobs.csv"
_RECORD, _KIND, _VERSION = "run.json", "run", 1


class _Record(BaseModel):
    workload: str
    policy: str
    procs: PositiveInt
    engine_seconds: float | None
    joules: float | None
    jobs_sha256: str
    provenance: Provenance


def write_run(folder: StrPath, schedule: Schedule, inputs: Iterable[Input] | Provenance) -> str:
    """Write `out_jobs.csv` and `run.json`, and return the checksum of the first."""
    write_out_jobs(schedule, Path(folder, JOBS_FILE))
    record = _Record(
        workload=schedule.workload,
        policy=schedule.policy,
        procs=schedule.machine.procs,
        engine_seconds=schedule.engine_seconds,
        joules=schedule.joules,
        jobs_sha256=checksum(Path(folder, JOBS_FILE)),
        provenance=inputs if isinstance(inputs, Provenance) else provenance_of(inputs),
    )
    stored.save(Path(folder, _RECORD), _KIND, _VERSION, record.model_dump())
    return record.jobs_sha256


def read_run(jobs_file: Path) -> tuple[Schedule, Provenance | None]:
    """Read any jobs file. The record beside it counts only if it was written for that content."""
    schedule, beside = read_out_jobs(jobs_file), jobs_file.with_name(_RECORD)
    if jobs_file.name != JOBS_FILE or not beside.is_file():
        return schedule, None
    with stored.loading(beside, _KIND, _VERSION) as document:
        record = _Record.model_validate(document)
    if record.jobs_sha256 != checksum(jobs_file):
        return schedule, None
    known = record.model_dump(include={"workload", "policy", "engine_seconds", "joules"})
    return replace(schedule, machine=Machine(record.procs), **known), record.provenance
