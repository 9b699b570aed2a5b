"""Save a live cluster as a site's folder."""

import time
from collections.abc import Iterator
from pathlib import Path

from batwise import progress
from batwise.errors import BatwiseError, warn
from batwise.files import outputs
from batwise.files.outputs import StrPath
from batwise.slurm import live
from batwise.slurm.anonymising import anonymised

_MOST_DAYS = 3650


def snapshot_site(output: StrPath, *, days: float = 30, anonymise: bool = False) -> int:
    """Write this host's cluster and its last `days` of jobs to a folder. Returns how many jobs.

    It only reads from Slurm, and needs no privileges. `anonymise` replaces the names of users,
    accounts, jobs and reservations, and leaves out paths, addresses and other free text.
    """
    if not 0 < days <= _MOST_DAYS:
        raise BatwiseError(f"the days must be above 0 and at most {_MOST_DAYS}, not {days:g}")
    folder, now = Path(output), time.time()
    if folder.exists() and not folder.is_dir():
        raise BatwiseError(f"{folder}: not a folder")
    since = now - days * live.DAY
    texts = live.site_texts(since)
    if not live.has_accounting(texts["config.txt"]):
        raise BatwiseError("this cluster has no accounting database (slurmdbd), so no past jobs")
    texts["sacct.txt"] = live.sacct_text(_queries(since, now))
    jobs = texts["sacct.txt"].count("\n") - 1
    if not jobs:
        warn(f"Slurm shows no job in the last {days:g} days")
    if (private := live.setting(texts["config.txt"], "PrivateData")) not in ("", "none"):
        warn(f"PrivateData={private}: unless you are an operator, other users' data is missing")
    for name, text in (anonymised(texts) if anonymise else texts).items():
        outputs.write_text(folder / name, text)
    return jobs


def _queries(since: float, until: float) -> Iterator[list[list[str]]]:
    with progress.bar("Reading jobs", until - since) as advance:
        for end, rows in live.accounted_rows(since, until):
            advance(end - since)
            since = end
            yield rows
