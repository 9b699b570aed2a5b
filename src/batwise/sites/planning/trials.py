"""Run a site's jobs under a change, several times over, each time with slightly other timing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from batwise import progress
from batwise.campaigns.campaign import held_warnings
from batwise.campaigns.run_cache import content_of, key_of
from batwise.campaigns.windows import check_load, excerpt
from batwise.campaigns.workers import Failure, Workers
from batwise.errors import BatwiseError, warn
from batwise.files.outputs import StrPath
from batwise.policies.needs import SITE
from batwise.policies.policy import Policy
from batwise.policies.presets import resolve_policy
from batwise.reports.digest import Digest
from batwise.reports.result_files import load_record, save_record
from batwise.reports.setups import Setup
from batwise.reports.wording import count
from batwise.sites.config.changes import changed
from batwise.sites.config.site import SiteWorkload
from batwise.sites.jobs.use import cpu_use, use_by_partition
from batwise.sites.model.arrivals import Stretch
from batwise.sites.model.run import OWN_POLICY, run_site
from batwise.sites.planning.prepared import Prepared
from batwise.sites.planning.replay import Replay, replay_of

_FORMAT = "site-trial"
EVERY_JOB = 0, None
_EARLIER_SHARE, FEWEST_JOBS = 0.6, 20
_STEADY_JOBS = 150_000
"""With so many, one run's mean wait is within a few percent of another's."""
_RECENT = 256
"""So many outcomes are kept in memory."""
_NOT_SLURMS = re.compile(r"(?i)(?:^|(?<=[\s;]))(load|policy|guard)=([^\s;]*)")

Period = tuple[int, int | None]
"""The first row of the jobs, and the row at which they stop."""


class Trial(NamedTuple):
    change: str
    """As the user wrote it; empty for the site as it is."""
    repeat: int
    period: Period = EVERY_JOB
    alone: bool = False
    """Whether the period is run as a site of its own, which is quicker and a little rougher."""


class Outcome(BaseModel):
    digest: Digest
    use: dict[str, dict[str, float | None]]
    """The shares of each partition's `cpu`, `memory` and `gpu` that jobs held."""
    warnings: list[str]


class Trials:
    """A context in which a site is run under changes, by `workers` that share it.

    Each outcome is kept in `folder` until the context ends well, so a call that was interrupted
    goes on where it stopped.
    """

    def __init__(
        self, workload: SiteWorkload, folder: StrPath | None, cores: int | None, dask: str | None
    ) -> None:
        self._prepared, self._recent = Prepared(workload), dict[Trial, Outcome]()
        self._workers = Workers(self._prepared, dask=dask, cores=cores, warm=warm)
        self._folder = None if folder is None else Path(folder, "unfinished")
        self._workload, self._content = workload, key_of(folder and content_of(workload))
        self._meanings: dict[str, object] = {}
        if self._folder and (kept := len([*self._folder.glob("trial-*.json")])):
            progress.note(f"Resuming, with {count(kept, 'run')} from {self._folder}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: Any) -> None:
        self._workers.__exit__(*raised)
        if self._folder and raised[0] is None:
            for path in self._folder.glob("trial-*.json"):
                path.unlink()
            with suppress(OSError):
                self._folder.rmdir()

    def replay(self) -> Replay:
        """As `replay_site`, without the reasons for waits, and without preparing the site again.

        A long log runs only once, if more runs would not change how far the model is trusted.
        """
        runs, said = self._prepared.runs("", self._workload)
        for text in said:
            warn(text)
        if len(self._workload.jobs) >= _STEADY_JOBS:
            first = replay_of(runs, 1, explain=False)
            if first.is_beyond_doubt():
                return first
        return replay_of(runs, explain=False)

    def repeated(
        self,
        changes: Sequence[str],
        repeats: Sequence[int],
        period: Period = EVERY_JOB,
        alone: bool = False,
    ) -> dict[str, list[Outcome]]:
        """Each change's outcomes. A repeat's number decides its timing."""
        trials = [Trial(text, n, period, alone) for text in dict.fromkeys(changes) for n in repeats]
        done = {trial: kept for trial in trials if (kept := self._recall(trial))}
        left = [trial for trial in trials if trial not in done]
        with progress.bar(f"Simulating {count(len(left), 'run')}", len(left)) as advance:
            for position, result in self._workers.each(_run, left):
                if isinstance(result, Failure):
                    raise BatwiseError(f"{left[position].change or 'the site'}: {result.cause}")
                done[left[position]] = result
                if path := self._path(left[position]):
                    save_record(path, _FORMAT, result)
                advance(1)
        for trial in trials:  # the latest go last
            self._recent[trial] = self._recent.pop(trial, done[trial])
        self._recent = dict([*self._recent.items()][-_RECENT:])
        return {text: [done[Trial(text, n, period, alone)] for n in repeats] for text in changes}

    def _path(self, trial: Trial) -> Path | None:
        if self._folder is None:
            return None
        # An edited slurm.conf may include other files, so the site that it makes stands for it.
        if trial.change not in self._meanings:
            workload, _, policy = applied(self._workload, trial.change)
            self._meanings[trial.change] = (
                workload.site.fingerprint(),
                policy and policy.fingerprint(),
            )
        key = key_of(self._content, trial, self._meanings[trial.change])
        return self._folder / f"trial-{key}.json"

    def _recall(self, trial: Trial) -> Outcome | None:
        """A run that is absent or damaged is simply made again."""
        if trial in self._recent:
            return self._recent[trial]
        path = self._path(trial)
        with suppress(BatwiseError):
            return load_record(path, _FORMAT, Outcome) if path and path.exists() else None
        return None


def first_later_row(workload: SiteWorkload) -> int:
    """Where the jobs to search on end, and those to check on begin. 0 if either are too few.

    It lies between two instants, so that no array is in both.
    """
    submit = workload.jobs["submit"].to_numpy()
    cut = int(submit.searchsorted(submit[int(_EARLIER_SHARE * len(submit))]))
    return cut if min(cut, len(submit) - cut) >= FEWEST_JOBS else 0


def applied(workload: SiteWorkload, change: str) -> tuple[SiteWorkload, float, Policy | None]:
    """The changed site, with the load factor and the steering order that the change names."""
    own = {key.lower(): value for key, value in _NOT_SLURMS.findall(change)}
    try:
        load = float(own.get("load", 1))
    except ValueError:
        raise BatwiseError(f"load must be a factor such as 1.2, not {own['load']!r}") from None
    check_load(load)
    workload = changed(workload, settings) if (settings := _of_the_site(change)) else workload
    if own.get("policy", OWN_POLICY) == OWN_POLICY:
        if "guard" in own:
            raise BatwiseError("a guard belongs to an order; add one, such as policy=saf")
        return workload, load, None
    policy = resolve_policy(own["policy"], guard=own.get("guard"))
    policy.check(SITE)
    return workload, load, None if policy.needs.site else policy


def _of_the_site(change: str) -> str:
    return ";".join(filter(str.strip, _NOT_SLURMS.sub("", change).split(";"))).strip()


def warm(prepared: Prepared) -> None:
    """Compile the model once, before the workers start."""
    with held_warnings():
        run_site(excerpt(prepared.workload, slice(10)), None)


def _run(prepared: Prepared, trial: Trial) -> Outcome:
    period = trial.period
    if trial.alone:
        prepared, period = prepared.alone(Stretch(*period)), EVERY_JOB
    with held_warnings() as said:
        workload, load, policy = applied(prepared.workload, trial.change)
        runs, doubts = prepared.runs(_of_the_site(trial.change), workload)
        run = runs.run(policy, trial.repeat + 1, stretch=Stretch(*period, load), jitter=True)
        schedule = run.schedule(numbered=False)
    digest = Digest.of(schedule, setup=Setup.of(schedule, workload=workload))
    digest.metrics["utilization"] = cpu_use(workload, schedule.jobs)
    digest.metrics["dropped_work"] = run.dropped_work()
    use = use_by_partition(workload, schedule.jobs)
    return Outcome(digest=digest, use=use.replace(np.nan, None).to_dict(), warnings=doubts + said)
