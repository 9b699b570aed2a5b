"""What a report needs of a schedule, small enough to keep for every run of a campaign."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from batwise.reports import histograms
from batwise.reports.gantt_boxes import Gantt
from batwise.reports.setups import JobSets, Setup
from batwise.schedules.metrics import PERCENTILES, measured, sizes_of, summary_of, wait_metrics
from batwise.schedules.schedule import Schedule

LEVELS = np.logspace(0, 8, 81)
"""Slowdowns, and waits in seconds, above which jobs are counted."""
RUNTIMES = 0, 60, 600, 3600, 6 * 3600, 86400
"""Seconds at which each class of runtimes begins."""
_STRETCHES = 20
_MOMENTS = 151
_GROUPS = "partition", "account"
PAIRS = "account_in_partition"
"""The group whose names are such as "physics in gpu"."""
_ADDED = {"jobs", "rejected", "killed", "interrupted", "makespan", "engine_seconds", "joules"}
_ADDED |= {"preemptions", "cancelled", "lost_work"}
_OVER_TIME = "utilization", "gpu_utilization", "fragmentation"


class Tally(NamedTuple):
    """Totals over some jobs."""

    jobs: int
    wait: float
    bsld: float
    max_wait: float


_Tallier = Callable[[Any], dict[Any, Tally]]


class Digest(BaseModel):
    """The figures of one run, or of a policy's runs over several windows."""

    metrics: dict[str, int | float | None]
    bsld_above: list[int]
    wait_above: list[int]
    users: dict[str, Tally]
    sizes: dict[int, Tally]
    """By the power of two that the job's processors round up to."""
    stretches: list[Tally]
    """Consecutive parts of the workload, the same under every policy, for a paired bootstrap."""
    times: list[float]
    busy: list[float]
    """The share of the machine in use, integrated up to each of `times`."""
    queued: list[float]
    """The number of waiting jobs, integrated likewise."""
    gantt: Gantt | None = None
    setup: Setup = Setup()
    job_sets: JobSets | None = None
    histograms: dict[str, str] = {}
    """Of `wait`, of `bsld` and of `completion`."""
    groups: dict[str, dict[str, Tally]] = {}
    """By `partition` and by `account`, where the schedule has them."""
    widths: dict[int, Tally] = {}
    """As `sizes`, with each class halved: up to 48 processors, 64, 96, 128 and so on."""
    runtimes: dict[int, Tally] = {}
    """By the last of `RUNTIMES` that the job's run reached."""
    too_wide: bool = False
    """Whether a job needs more processors than the machine has."""

    @classmethod
    def of(
        cls,
        schedule: Schedule,
        *,
        gantt: bool = False,
        setup: Setup | None = None,
        warm_up: int = 0,
    ) -> Self:
        """The first `warm_up` jobs count in the machine's figures, but not in those of waits."""
        ran = schedule.completed()
        jobs = ran[ran.index >= warm_up] if warm_up else ran
        submit, start, finish = (
            ran[name].to_numpy(float) for name in ("submit", "start", "finish")
        )
        first = schedule.jobs["submit"].min()
        times = np.linspace(first, finish.max(initial=first), _MOMENTS)
        procs = jobs["procs"].to_numpy().clip(1)
        share = sizes_of(schedule, ran).to_numpy() / schedule.machine.procs
        busy = _elapsed(times, start, share) - _elapsed(times, finish, share)
        queued = _elapsed(times, submit, 1.0) - _elapsed(times, start, 1.0)
        if schedule.interrupted and "kept" in ran:  # the earlier runs did work too
            runs = schedule.interrupted.runs[schedule.interrupted.runs["row"].isin(ran.index)]
            began, ended = runs["start"].to_numpy(), runs["finish"].to_numpy()
            share = sizes_of(schedule, ran.loc[runs["row"]]).to_numpy() / schedule.machine.procs
            busy += _elapsed(times, began, share) - _elapsed(times, ended, share)
            queued -= _elapsed(times, began, 1.0) - _elapsed(times, ended, 1.0)
        powers = 2 ** np.ceil(np.log2(procs)).astype(int)
        lasting = np.searchsorted(RUNTIMES, jobs["run"], "right") - 1
        counted, tallies = max(1, len(schedule.jobs) - warm_up), _tallier(jobs)
        widths = tallies(np.where(procs <= powers // 4 * 3, powers // 4 * 3, powers))
        stretches = tallies((jobs.index.to_numpy() - warm_up) * _STRETCHES // counted)
        metrics = summary_of(schedule, ran)
        if warm_up:
            metrics |= wait_metrics(jobs) | {"jobs": len(jobs)}
        return cls(
            metrics={
                name: None if pd.isna(value) else value
                for name, value in metrics.items()
                if not isinstance(value, str)
            },
            bsld_above=_above(jobs["bsld"]),
            wait_above=_above(jobs["wait"]),
            users=tallies(jobs["user"]),
            sizes=_merged({_power_above(width): tally} for width, tally in widths.items()),
            widths=widths,
            runtimes=tallies(np.take(RUNTIMES, lasting)),
            too_wide="partition" not in ran
            and not schedule.gpus
            and bool((schedule.jobs["procs"] > schedule.machine.procs).any()),
            stretches=[stretches.get(part, _total([])) for part in range(_STRETCHES)],
            times=times.tolist(),
            busy=busy.tolist(),
            queued=queued.tolist(),
            gantt=Gantt.of(schedule) if gantt and len(schedule.allocations.row) else None,
            setup=setup or Setup.of(schedule),
            job_sets=JobSets.of(schedule),
            histograms={name: histograms.histogram(each) for name, each in measured(jobs).items()},
            groups=_groups(jobs, tallies),
        )

    @classmethod
    def pooled(cls, windows: Sequence[Self]) -> Self:
        """Join the runs of consecutive windows. Each window becomes one stretch."""
        if len(windows) == 1:
            return windows[0]
        times = np.linspace(windows[0].times[0], windows[-1].times[-1], _MOMENTS)
        # A window's machine drains after the next window has begun, which the timeline leaves out.
        ends = [window.times[0] for window in windows[1:]] + [np.inf]

        def joined(series: str) -> list[float]:
            parts = [
                np.interp(np.minimum(times, end), window.times, getattr(window, series))
                for window, end in zip(windows, ends, strict=True)
            ]
            return np.sum(parts, axis=0).tolist()

        first = windows[0]
        counts = {
            name: histograms.merged(window.histograms[name] for window in windows)
            for name in first.histograms
        }
        percentiles = {
            f"p{percent}_{name}": histograms.percentile(histogram, percent)
            for name, histogram in counts.items()
            for percent in PERCENTILES
        }
        job_sets = [window.job_sets for window in windows if window.job_sets]
        return cls(
            metrics=_pooled_metrics([window.metrics for window in windows]) | percentiles,
            bsld_above=np.sum([window.bsld_above for window in windows], axis=0).tolist(),
            wait_above=np.sum([window.wait_above for window in windows], axis=0).tolist(),
            users=_merged(window.users for window in windows),
            sizes=_merged(window.sizes for window in windows),
            widths=_merged(window.widths for window in windows),
            runtimes=_merged(window.runtimes for window in windows),
            too_wide=any(window.too_wide for window in windows),
            stretches=[_total(window.stretches) for window in windows],
            times=times.tolist(),
            busy=joined("busy"),
            queued=joined("queued"),
            gantt=first.gantt,
            setup=first.setup,
            job_sets=functools.reduce(operator.add, job_sets) if job_sets else None,
            histograms=counts,
            groups={name: _merged(part.groups[name] for part in windows) for name in first.groups},
        )

    def __getitem__(self, metric: str) -> float:
        value = self.metrics.get(metric)
        return np.nan if value is None else value

    @property
    def on_gpus(self) -> bool:
        """Whether the machine is a GPU cluster, whose GPUs stand for processors."""
        return "fragmentation" in self.metrics

    def tallies(self, by: str) -> dict[Any, Tally]:
        """Totals by `user`, `size`, `runtime`, `partition` or `account`; empty if none is known."""
        if by == "runtime":
            return self.runtimes
        known: dict[str, dict[Any, Tally]] = {"user": self.users, "size": self.sizes}
        found = (known | self.groups).get(by, {})
        return found if any(found) else {}


def size_classes(widths: dict[int, Tally], procs: int) -> dict[int, Tally]:
    """Totals by the most processors in each class: a power of two, up to the machine's size.

    The last such class stays halved, so that the jobs that need the whole machine stand out.
    """

    def bound(width: int) -> int:
        power = _power_above(width)
        return power if power < procs else min(width, procs)

    return _merged({bound(width): tally} for width, tally in widths.items())


def means(tallies: dict[Any, Tally]) -> pd.DataFrame:
    """Jobs, mean slowdown, mean wait and worst wait, indexed as the tallies are."""
    totals = pd.DataFrame(tallies.values(), index=list(tallies), columns=Tally._fields)
    return pd.DataFrame(
        {
            "jobs": totals["jobs"],
            "mean_bsld": totals["bsld"] / totals["jobs"],
            "mean_wait": totals["wait"] / totals["jobs"],
            "max_wait": totals["max_wait"],
        }
    )


def _above(values: pd.Series) -> list[int]:
    return (len(values) - np.searchsorted(np.sort(values), LEVELS, "right")).tolist()


def _power_above(width: int) -> int:
    return 1 << (width - 1).bit_length()


def _tallier(jobs: pd.DataFrame) -> _Tallier:
    """A function from a key for each of these jobs to their totals by key."""
    # `bincount` would copy pandas' read-only arrays at each call.
    wait, bsld = (jobs[name].to_numpy(float, copy=True) for name in ("wait", "bsld"))

    def tallies(by: Any) -> dict[Any, Tally]:
        group, keys = pd.factorize(by)
        worst = np.zeros(len(keys))
        np.maximum.at(worst, group, wait)
        sums = (np.bincount(group, weights).tolist() for weights in (None, wait, bsld))
        return dict(sorted(zip(keys.tolist(), map(Tally, *sums, worst.tolist()), strict=True)))

    return tallies


def _groups(jobs: pd.DataFrame, tallies: _Tallier) -> dict[str, dict[str, Tally]]:
    if not set(_GROUPS) <= set(jobs):
        return {name: tallies(jobs[name]) for name in _GROUPS if name in jobs}
    (rows, accounts), (columns, partitions) = (pd.factorize(jobs[name]) for name in _GROUPS[::-1])
    accounts, partitions, width = accounts.tolist(), partitions.tolist(), len(partitions)
    pairs = [
        (accounts[n // width], partitions[n % width], tally)
        for n, tally in tallies(rows * width + columns).items()
    ]
    groups = {
        "partition": _merged({partition: tally} for _, partition, tally in pairs),
        "account": _merged({account: tally} for account, _, tally in pairs),
    }
    named = {f"{account} in {partition}": tally for account, partition, tally in pairs}
    return groups | ({PAIRS: named} if any(accounts) else {})


def _elapsed(times: np.ndarray, events: np.ndarray, weight: Any) -> np.ndarray:
    """At each time, the weighted sum of the seconds since each earlier event."""
    slot, weights = np.searchsorted(times, events), np.broadcast_to(weight, events.shape)
    passed = np.bincount(slot, weights, len(times)).cumsum()
    moments = np.bincount(slot, weights * (events - times[0]), len(times)).cumsum()
    return (times - times[0]) * passed - moments


def _total(tallies: Iterable[Tally]) -> Tally:
    jobs, wait, bsld, max_wait = zip(Tally(0, 0.0, 0.0, 0.0), *tallies, strict=True)
    return Tally(sum(jobs), sum(wait), sum(bsld), max(max_wait))


def _merged(parts: Iterable[dict[Any, Tally]]) -> dict[Any, Tally]:
    pairs = sorted(pair for part in parts for pair in part.items())
    return {
        key: _total(tally for _, tally in group)
        for key, group in itertools.groupby(pairs, lambda pair: pair[0])
    }


def _pooled_metrics(windows: list[dict[str, Any]]) -> dict[str, Any]:
    table = pd.DataFrame(windows)
    pooled: dict[str, Any] = {}
    for name, column in table.items():
        known = column.dropna()
        if known.empty:
            pooled[name] = None
        elif name in _ADDED:
            pooled[name] = sum(known.tolist())
        elif name.startswith("max_"):
            pooled[name] = max(known.tolist())
        else:
            weights = table["makespan" if name in _OVER_TIME else "jobs"][known.index]
            pooled[name] = float(np.average(known, weights=weights)) if weights.any() else None
    return pooled
