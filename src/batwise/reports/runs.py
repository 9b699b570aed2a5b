"""One run's folder: Batsim's jobs file, and a record of what that file cannot say."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from batwise.files.outputs import StrPath
from batwise.platforms.machine import Machine
from batwise.reports.provenance import Input, Provenance, checksum, provenance_of
from batwise.reports.records import load_record, save_record
from batwise.schedules.out_jobs import read_out_jobs, write_out_jobs
from batwise.schedules.schedule import Schedule

JOBS_FILE = "out_jobs.csv"
_RECORD, _KIND = "run.json", "run"


class _Record(BaseModel):
    workload: str
    policy: str
    procs: int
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
    save_record(Path(folder, _RECORD), _KIND, record, indent=1)
    return record.jobs_sha256


def read_run(jobs_file: Path) -> tuple[Schedule, Provenance | None]:
    """Read any jobs file. The record beside it counts only if it was written for that content."""
    schedule, beside = read_out_jobs(jobs_file), jobs_file.with_name(_RECORD)
    if jobs_file.name != JOBS_FILE or not beside.is_file():
        return schedule, None
    record = load_record(beside, _KIND, _Record)
    if record.jobs_sha256 != checksum(jobs_file):
        return schedule, None
    known = record.model_dump(include={"workload", "policy", "engine_seconds", "joules"})
    return replace(schedule, machine=Machine(record.procs), **known), record.provenance
