"""How a log is to be read, as a call or the environment says."""

import datetime
import os
import zoneinfo
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from batwise.workloads.clocks import zone_of
from batwise.workloads.columns import Columns, Layout
from batwise.workloads.selection import Moment, Selection
from batwise.workloads.workload import Workload


class Options(NamedTuple):
    layout: Layout
    zone: zoneinfo.ZoneInfo | None
    selection: Selection

    @classmethod
    def of(
        cls,
        log: object,
        columns: Columns | None = None,
        timezone: str | None = None,
        partition: str | Sequence[str] | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> "Options":
        """The environment speaks of files, and not of jobs that were read or made earlier."""

        def setting(name: str, given: Any) -> Any:
            from_file = not isinstance(log, Workload | pd.DataFrame)
            return os.environ.get(f"BATWISE_{name}") if given is None and from_file else given

        return cls(
            Layout.of(setting("COLUMNS", columns or None)),
            zone_of(timezone or os.environ.get("BATWISE_TIMEZONE")),
            Selection.of(*map(setting, ("PARTITION", "SINCE", "UNTIL"), (partition, since, until))),
        )

    def zone_or(self, utc_offset: float | None) -> datetime.tzinfo:
        """The zone of the dates that the user gives: the one named, else the log's own."""
        seconds = max(-86399, min(utc_offset or 0, 86399))
        return self.zone or datetime.timezone(datetime.timedelta(seconds=seconds))
