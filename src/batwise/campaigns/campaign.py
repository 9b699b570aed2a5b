"""Run every policy on every window of every log at every load."""

import contextlib
import functools
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from batwise import progress
from batwise.campaigns import kept
from batwise.campaigns.kept import Finished
from batwise.campaigns.windows import excerpt, window_rows
from batwise.campaigns.workers import Failure, Workers
from batwise.drivers.simulation import simulate
from batwise.errors import BatwiseError, BatwiseWarning
from batwise.platforms.simgrid import read_platform
from batwise.policies.policy import Policy
from batwise.reports.comparison import Case, told_apart
from batwise.reports.digest import Digest
from batwise.reports.provenance import Provenance, checksum
from batwise.reports.runs import JOBS_FILE, write_run
from batwise.reports.wording import count
from batwise.schedules.schedule import Schedule
from batwise.workloads.workload import Workload

_MOST_RUNS = 50_000
_MANY_JOBS = 4_000_000
"""So many simulated jobs repay starting processes, even under the quickest policy."""


class Run(NamedTuple):
    log: int
    load: float
    policy: Policy
    window: int | None
    """Counted from 1; None is the whole log."""
    rows: slice
    gantt: bool


@dataclass(frozen=True)
class Campaign:
    workloads: Sequence[Workload]
    policies: Sequence[Policy]
    baseline: str
    provenance: Provenance
    window: float | None = None
    loads: Sequence[float] = (1.0,)
    procs: int | None = None
    platform: Path | None = None
    engine: str = "embedded"
    folder: Path | None = None
    """Where finished runs are kept."""
    schedules: bool = False
    """Whether each run's jobs file is written there too."""
    source: str | None = None
    """The checksum of batwise that Dask's workers must have, since we keep their results."""

    def run(self, *, dask: str | None = None, cores: int | None = None) -> "Results":
        runs = self._plan()
        keys = self._keys(runs)
        results: list[Any] = [self._recall(*pair) for pair in zip(runs, keys, strict=True)]
        missing = [position for position, result in enumerate(results) if result is None]
        if len(missing) < len(runs):
            progress.note(f"{len(runs) - len(missing)} of {len(runs)} runs were already finished.")
        tasks = [runs[position] for position in missing]
        jobs = sum(task.rows.stop - task.rows.start for task in tasks)
        warm = functools.partial(_warm, list(dict.fromkeys(task.policy for task in tasks)))
        slow = self.engine == "batsim" or jobs > _MANY_JOBS
        shared = replace(self, policies=(), source=kept.source() if dask else None)
        with (
            Workers(shared, dask=dask, cores=cores, warm=warm, slow=slow) as workers,
            progress.bar(f"Simulating {count(len(tasks), 'run')}", len(tasks)) as advance,
        ):
            for task, result in workers.each(_simulate, tasks):
                position = missing[task]
                if not isinstance(result, Failure):
                    result = self._keep(runs[position], keys[position], *result)
                results[position] = result
                advance(1)
        if all(isinstance(result, Failure) for result in results):
            raise BatwiseError(results[0].cause)
        return Results(self, runs, results)

    def _plan(self) -> list[Run]:
        hosts = self.platform and read_platform(self.platform).procs
        windows = [
            window_rows(workload, self.window, hosts or workload.machine_size())
            for workload in self.workloads
        ]
        total = sum(map(len, windows)) * len(self.loads) * len(self.policies)
        if total > _MOST_RUNS:
            raise BatwiseError(
                f"{total:,} runs are more than the {_MOST_RUNS:,} of one campaign; "
                "give a longer --window"
            )
        first = 0, self.loads[0], 1
        return [
            Run(
                log,
                load,
                policy,
                number if self.window else None,
                rows,
                gantt=self.folder is not None and (log, load, number) == first,
            )
            for log, load, policy in itertools.product(
                range(len(windows)), self.loads, self.policies
            )
            for number, rows in enumerate(windows[log], 1)
        ]

    def _keys(self, runs: list[Run]) -> list[str]:
        if self.folder is None:
            return [""] * len(runs)
        logs = list(map(kept.content_of, self.workloads))
        policies = {policy: policy.fingerprint() for policy in self.policies}
        setting = self.procs, self.platform and checksum(self.platform), self.engine
        return [
            kept.key_of(logs[run.log], run.rows, run.load, policies[run.policy], setting)
            for run in runs
        ]

    def _recall(self, run: Run, key: str) -> Finished | None:
        finished = self.folder and kept.recall(self.folder, key)
        if not finished or (run.gantt and not finished.digest.gantt):
            return None
        if self.schedules:
            file = self._folder_of(run) / JOBS_FILE
            if not file.is_file() or checksum(file) != finished.jobs_sha256:
                return None
        return finished

    def _keep(self, run: Run, key: str, finished: Finished, schedule: Schedule | None) -> Finished:
        if schedule is not None:
            finished.jobs_sha256 = write_run(self._folder_of(run), schedule, self.provenance)
        if self.folder is not None:
            kept.keep(self.folder, key, finished)
        return finished

    def _folder_of(self, run: Run) -> Path:
        parts = [
            _folder_names(self.workloads)[run.log],
            f"load-{run.load!r}" if run.load != 1 else "",
            f"window-{run.window}" if run.window else "",
            _folder_names(self.policies)[self.policies.index(run.policy)],
        ]
        return Path(self.folder or "", "schedules", *parts)


@dataclass(frozen=True)
class Results:
    campaign: Campaign
    runs: list[Run]
    outcomes: list[Finished | Failure]

    @functools.cached_property
    def cases(self) -> list[Case]:
        """A policy that failed in any window has no figures, which would not be comparable."""
        cases: dict[tuple[int, float], Case] = {}
        pairs = zip(self.runs, self.outcomes, strict=True)
        for (log, load, policy), group in itertools.groupby(pairs, lambda pair: pair[0][:3]):
            windows = list(group)
            empty = Case(
                workload=self.campaign.workloads[log].name,
                load=load,
                windows=len(windows),
                baseline=self.campaign.baseline,
                digests={},
            )
            case = cases.setdefault((log, load), empty)
            causes = [
                f"window {run.window}: {outcome.cause}" if run.window else outcome.cause
                for run, outcome in windows
                if isinstance(outcome, Failure)
            ]
            if causes:
                case.errors[policy.name] = causes[0]
            else:
                done = [outcome for _, outcome in windows if isinstance(outcome, Finished)]
                case.digests[policy.name] = Digest.pooled([run.digest for run in done])
                said = (text for run in done for text in run.warnings)
                case.warnings = list(dict.fromkeys([*case.warnings, *said]))
        return list(cases.values())

    def run_table(self) -> pd.DataFrame:
        """One row for each run, and so for each window."""
        return pd.DataFrame(
            {
                "workload": self.campaign.workloads[run.log].name,
                "policy": run.policy.name,
                "load": run.load,
                "window": run.window,
                **({} if isinstance(outcome, Failure) else outcome.digest.metrics),
                "error": outcome.cause if isinstance(outcome, Failure) else None,
            }
            for run, outcome in zip(self.runs, self.outcomes, strict=True)
        )


def _folder_names(items: Sequence[Workload | Policy]) -> list[str]:
    """Names that are safe and distinct on any file system."""
    plain = [re.sub(r"[^\w.+]+", "-", item.name.lower())[:100].strip("-.") for item in items]
    return [name.replace(" ", "") or "unnamed" for name in told_apart(plain)]


@contextlib.contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect warnings, to keep with a result: its report and a resumed campaign repeat them."""
    said: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", BatwiseWarning)
        yield said
    said += dict.fromkeys(str(warning.message) for warning in caught)


def _schedule(campaign: Campaign, workload: Workload, policy: Policy) -> Schedule:
    return simulate(
        workload, policy, procs=campaign.procs, platform=campaign.platform, engine=campaign.engine
    )


def _simulate(campaign: Campaign, run: Run) -> tuple[Finished, Schedule | None]:
    if campaign.source not in (None, kept.source()):
        raise BatwiseError("a Dask worker has another batwise than this one; install the same")
    workload = excerpt(campaign.workloads[run.log], run.rows, run.load)
    with held_warnings() as said:
        schedule = _schedule(campaign, workload, run.policy)
    finished = Finished(digest=Digest.of(schedule, gantt=run.gantt), warnings=said)
    return finished, schedule if campaign.schedules else None


def _warm(policies: list[Policy], campaign: Campaign) -> None:
    few_jobs = excerpt(campaign.workloads[0], slice(10))
    for policy in policies if campaign.engine == "embedded" else policies[:1]:
        # The real runs will tell what is wrong.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            _schedule(campaign, few_jobs, policy)
