"""A job log in the one shape that the rest of batwise reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from batwise.errors import BatwiseError


@dataclass(frozen=True, eq=False)
class Workload:
    """The jobs of a log that can be simulated, sorted by submit time and then id.

    `jobs` has a default index, and the columns that `batwise.workloads.schema` declares. Its
    runtimes, walltimes and processors are above 0.
    """

    name: str
    jobs: pd.DataFrame
    procs: int | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)
    epoch: float | None = None
    """Unix time of submit time 0."""
    utc_offset: float = 0.0
    """Seconds to add to a Unix time for the site's clock."""
    profiles: Mapping[str, Mapping[str, Any]] | None = None
    """Batsim's profiles by name. Without a delay profile, a job's runtime is NaN."""
    source: str | None = None
    sha256: str | None = None
    """Of the source's content, decompressed; of several files, of their sorted digests."""
    without_walltime: int = 0
    """How many of the jobs made no request, and so were given the largest."""
    sources: tuple[str, ...] = ()
    """Every file that was read."""

    def machine_size(self) -> int:
        if self.procs is None:
            raise BatwiseError(
                f"{self.source or self.name}: the log does not say how many processors the "
                "machine has; give --procs"
            )
        return self.procs
