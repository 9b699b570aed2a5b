"""Run a site's jobs under a change, several times over, each time with slightly other timing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from batwise import progress
from batwise.campaigns.campaign import held_warnings
from batwise.campaigns.windows import check_load, excerpt
from batwise.campaigns.workers import Failure, Workers
from batwise.drivers.site.run import OWN_POLICY, run_site
from batwise.errors import BatwiseError
from batwise.policies.policy import Policy
from batwise.policies.presets import resolve_policy
from batwise.reports.digest import Digest
from batwise.reports.setups import JobSets, Setup
from batwise.reports.wording import count
from batwise.sites.changes import changed
from batwise.sites.site import SiteWorkload
from batwise.sites.use import use_by_partition
from batwise.workloads.schema import TIMES

JITTER_SECONDS = 5.0
EVERY_JOB = 0, None
_NOT_SLURMS = re.compile(r"(?i)(?:^|(?<=[\s;]))(load|policy|guard)=([^\s;]*)")

Period = tuple[int, int | None]
"""The first row of the jobs, and the row at which they stop."""


class Trial(NamedTuple):
    change: str
    """As the user wrote it; empty for the site as it is."""
    repeat: int
    period: Period = EVERY_JOB


class Outcome(NamedTuple):
    digest: Digest
    use: pd.DataFrame
    """By partition, the shares of its `cpu`, `memory` and `gpu` that jobs held."""
    warnings: list[str]


def repeated(
    workers: Workers, changes: Sequence[str], repeats: Sequence[int], period: Period = EVERY_JOB
) -> dict[str, list[Outcome]]:
    """Each change's outcomes. `workers` share the site. A repeat's number decides its timing."""
    trials = [Trial(text, repeat, period) for text in dict.fromkeys(changes) for repeat in repeats]
    done = {}
    with progress.bar(f"Simulating {count(len(trials), 'run')}", len(trials)) as advance:
        for position, result in workers.each(_run, trials):
            if isinstance(result, Failure):
                raise BatwiseError(f"{trials[position].change or 'the site'}: {result.cause}")
            done[trials[position]] = result
            advance(1)
    return {text: [done[Trial(text, repeat, period)] for repeat in repeats] for text in changes}


def applied(workload: SiteWorkload, change: str) -> tuple[SiteWorkload, float, Policy | None]:
    """The changed site, with the load factor and the steering order that the change names."""
    own = {key.lower(): value for key, value in _NOT_SLURMS.findall(change)}
    try:
        load = float(own.get("load", 1))
    except ValueError:
        raise BatwiseError(f"load must be a factor such as 1.2, not {own['load']!r}") from None
    check_load(load)
    settings = ";".join(filter(str.strip, _NOT_SLURMS.sub("", change).split(";")))
    workload = changed(workload, settings.strip()) if settings else workload
    if own.get("policy", OWN_POLICY) == OWN_POLICY:
        if "guard" in own:
            raise BatwiseError("a guard belongs to an order; add one, such as policy=saf")
        return workload, load, None
    policy = resolve_policy(own["policy"])
    guard = own.get("guard", workload.site.steering_guard(policy.guard))  # as `steer` deploys it
    return workload, load, resolve_policy(policy, guard=guard)


def jittered(workload: SiteWorkload, repeat: int) -> SiteWorkload:
    """Delay each submission by a few seconds. Their order stays, and so do their ties."""
    jobs = workload.jobs
    instants, instant = np.unique(jobs["submit"], return_inverse=True)
    delays = np.random.default_rng(repeat).uniform(0, JITTER_SECONDS, len(instants))
    shifts = (np.sort(instants + delays) - instants)[instant]
    times = jobs.filter(TIMES).add(shifts, axis=0).round(6)
    return replace(workload, jobs=jobs.assign(**times))


def warm(workload: SiteWorkload) -> None:
    """Compile the model once, before the workers start."""
    with held_warnings():
        run_site(excerpt(workload, slice(10)), None)


def _run(site: SiteWorkload, trial: Trial) -> Outcome:
    with held_warnings() as said:
        workload, load, policy = applied(site, trial.change)
        workload = jittered(excerpt(workload, slice(*trial.period), load), trial.repeat)
        schedule = run_site(workload, policy, seed=trial.repeat + 1)
    digest = Digest.of(schedule, setup=Setup.of(schedule, workload=workload))
    # A job is the same job at any load and timing, so here its row stands for its submit time.
    digest.job_sets = JobSets.of(
        replace(schedule, jobs=schedule.jobs.assign(submit=schedule.jobs.index))
    )
    return Outcome(digest, use_by_partition(workload, schedule.jobs), said)
