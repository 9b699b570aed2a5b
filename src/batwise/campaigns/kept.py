"""Finished runs, kept under a name that changes whenever their result may."""

import functools
import hashlib
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

import batwise
from batwise.errors import BatwiseError
from batwise.reports.digest import Digest
from batwise.reports.records import load_record, save_record
from batwise.workloads.workload import Workload

_KIND = "campaign-run"
_LATER = "training", "wait", "server", "studies", "cli"


class Finished(BaseModel):
    digest: Digest
    warnings: list[str]
    jobs_sha256: str | None = None
    """Of the run's `out_jobs.csv`, if one was written."""


def key_of(*causes: object) -> str:
    """Name a run after everything that decides its result, the source of batwise included."""
    return hashlib.sha256(repr((source(), causes)).encode()).hexdigest()[:32]


def content_of(workload: Workload) -> tuple[object, ...]:
    """What a scheduler can see of a workload, whatever file or frame it came from."""
    rows = pd.util.hash_pandas_object(workload.jobs, index=False).to_numpy()
    seen = list(workload.jobs), workload.procs, workload.epoch, workload.utc_offset
    profiles = repr(workload.profiles).encode()
    return workload.name, *seen, hashlib.sha256(rows.tobytes() + profiles).hexdigest()


@functools.cache
def source() -> str:
    """The checksum of the code that a run can reach."""
    package = Path(batwise.__file__).parent
    files = sorted(
        file for file in package.rglob("*.py") if file.relative_to(package).parts[0] not in _LATER
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def keep(folder: Path, key: str, run: Finished) -> None:
    save_record(folder / "runs" / f"{key}.json", _KIND, run)


def recall(folder: Path, key: str) -> Finished | None:
    """A run that is absent or damaged is simply run again."""
    try:
        return load_record(folder / "runs" / f"{key}.json", _KIND, Finished)
    except BatwiseError:
        return None
