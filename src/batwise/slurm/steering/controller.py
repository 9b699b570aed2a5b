"""Read and set site factors. This is the only place where batwise changes anything in Slurm."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from batwise.errors import BatwiseError
from batwise.slurm import commands, live
from batwise.slurm.commands import SlurmError


class Refused(BatwiseError):
    """Slurm does not let this user set site factors."""


class Change(NamedTuple):
    job: str
    """The id of a job, or of a whole array."""
    old: int
    new: int


def check_steerable(config: str) -> None:
    if (priority := live.setting(config, "PriorityType")) != "priority/multifactor":
        raise BatwiseError(f"site factors need PriorityType=priority/multifactor, not {priority}")
    plugin = live.setting(config, "PrioritySiteFactorPlugin")
    if plugin not in ("", "(null)") and not plugin.endswith("none"):
        raise BatwiseError(f"PrioritySiteFactorPlugin={plugin} already sets the site factors")


def read_factors() -> dict[str, int]:
    """By raw job id, for the eligible pending jobs whose priority Slurm still computes."""
    text = commands.run("sprio", "--noheader", "--format=%i %Y %S %A %B %F %J %P %Q %N %T")
    return {
        job: int(factor)
        for job, priority, factor, terms in re.findall(r"(?m)^ *(\d+) +(\d+) +(-?\d+)(.*)", text)
        # A priority that someone has fixed by hand shows no terms, and ignores a site factor.
        if int(priority) <= 1 or re.search("[1-9]", factor + terms)
    }


class Updater:
    """Sends at most `rate` updates in any second."""

    def __init__(self, rate: int) -> None:
        if rate < 1:
            raise BatwiseError(f"the rate must be 1 update a second or more, not {rate}")
        self._rate, self._next = rate, 0.0

    def send(self, changes: Sequence[Change]) -> Iterator[Change]:
        """Yield each change once it is made."""
        for first in range(0, len(changes), self._rate):
            batch = changes[first : first + self._rate]
            time.sleep(max(0.0, self._next - time.monotonic()))
            lines = "".join(f"update JobId={job} SiteFactor={new}\n" for job, _, new in batch)
            try:
                complaints = commands.attempt("scontrol", lines=lines).stderr.splitlines()
            finally:
                self._next = time.monotonic() + 1
            if any("permission denied" in line.lower() for line in complaints):
                raise Refused(
                    "Slurm refused to set a site factor; this user needs an operator's rights, "
                    "as given by: sacctmgr modify user NAME set AdminLevel=Operator"
                )
            if fault := next((line for line in complaints if _is_fault(line)), None):
                raise SlurmError(f"scontrol failed: {fault:.300}")
            gone = set(re.findall(r"for job (\d+)$", "\n".join(complaints), re.MULTILINE))
            yield from (change for change in batch if change.job not in gone)


def _is_fault(line: str) -> bool:
    """Whether a complaint is about Slurm as a whole. One job must not hold up the others."""
    return bool(re.search(r"unable to contact|connect|timed out|socket|fatal", line, re.IGNORECASE))
