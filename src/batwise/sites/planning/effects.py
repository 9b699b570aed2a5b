"""What a change does to the waits, set against the noise between repeats of the same run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from batwise.reports.comparison import noticeable_change
from batwise.reports.digest import means
from batwise.reports.likeness import lost_jobs
from batwise.reports.wait_limit import WaitLimit
from batwise.sites.model.run import OWN_POLICY
from batwise.sites.planning.trials import Outcome

BASELINE = OWN_POLICY
GAIN, TRADE, LOSS, NOISE, UNLIKE = "gain", "trade", "loss", "within noise", "not comparable"
_LEAST_NOISE = 0.01
"""Of the baseline's mean. A quiet site's repeats may agree more closely than any model is right."""
_DEVIATIONS, _SURE, _FOR_GROUPS = 2, 0.95, 0.99
"""Users and accounts are many, so each one's change has to be surer."""
_SHED = 0.005
"""With this share of the jobs or of the work left undone, shorter waits prove nothing."""


def noise(before: np.ndarray, after: np.ndarray, confidence: float = 0.95) -> np.ndarray:
    """The difference of means that timing alone could make. Repeats lie along the last axis.

    It is two standard deviations of one run, which more repeats do not shrink, since the real
    cluster runs only once. With few repeats, the confidence interval of the difference is wider
    and counts instead. One run of each tells nothing of it.
    """
    deviation, error, freedom = _spread(before, after)
    interval = stats.t.ppf((1 + confidence) / 2, freedom) * error
    found = np.maximum(max(_DEVIATIONS, interval) * deviation, _LEAST_NOISE * before.mean(-1))
    return found if freedom else found + np.inf


def _spread(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, float, int]:
    """One run's standard deviation, the error of the means' difference in those, and the degrees
    of freedom."""
    counts = before.shape[-1], after.shape[-1]
    squares, freedom = before.var(-1) * counts[0] + after.var(-1) * counts[1], sum(counts) - 2
    return np.sqrt(squares / max(1, freedom)), np.sqrt(1 / counts[0] + 1 / counts[1]), freedom


def values(outcomes: Sequence[Outcome], metric: str) -> np.ndarray:
    return np.array([outcome.digest[metric] for outcome in outcomes])


def group_values(outcomes: Sequence[Outcome], by: str, column: str) -> pd.DataFrame:
    """A row for each partition, account, user or size, and a column for each repeat."""
    return _group_means(outcomes, by)[column]


def _group_means(outcomes: Sequence[Outcome], by: str) -> pd.DataFrame:
    tables = [means(outcome.digest.tallies(by)).astype(float) for outcome in outcomes]
    return pd.concat(tables, axis=1, keys=range(len(tables)), sort=True).swaplevel(axis=1)


@dataclass(frozen=True, eq=False)
class Effect:
    """One change's repeats beside those of the site as it is."""

    name: str
    before: Sequence[Outcome]
    after: Sequence[Outcome]
    limit: WaitLimit

    def mean(self, metric: str) -> float:
        return float(values(self.after, metric).mean())

    def baseline(self, metric: str) -> float:
        return float(values(self.before, metric).mean())

    def noise(self, metric: str) -> float:
        return float(noise(values(self.before, metric), values(self.after, metric)))

    def direction(self, metric: str) -> int:
        """-1 if the metric falls by more than the noise, 1 if it rises by more, else 0."""
        difference = self.mean(metric) - self.baseline(metric)
        return int(np.sign(difference)) if abs(difference) > self.noise(metric) else 0

    @cached_property
    def unlike(self) -> list[str]:
        """Clauses on the jobs that are lost on one side only."""
        pairs = zip(self.after, self.before, strict=False)
        found = (lost_jobs(self.name, new.digest, BASELINE, old.digest) for new, old in pairs)
        return next(filter(None, found), []) or self._shed()

    def more(self, metric: str) -> float:
        """By how much a count, which a run may lack, rises; 0 if timing alone could do that."""
        before, after = (np.nan_to_num(values(runs, metric)) for runs in (self.before, self.after))
        rise = float(after.mean() - before.mean())
        return rise if rise > noise(before, after) or not before.any() else 0.0

    def _shed(self) -> list[str]:
        """Waits fall when work goes undone, which is no gain."""
        if self.direction("mean_wait") >= 0 and self.direction("mean_bsld") >= 0:
            return []
        cpus = self.before[0].digest.setup.procs or 1
        work = self.baseline("utilization") * self.baseline("makespan") * cpus
        clauses = []
        if (undone := self.more("dropped_work")) > _SHED * work:
            clauses.append(
                f"jobs that are refused, or wait until their users cancel them, leave "
                f"{undone / 3600:,.0f} more CPU-hours undone"
            )
        if (cancelled := self.more("cancelled")) > _SHED * self.baseline("jobs"):
            clauses.append(f"preemption cancels {cancelled:,.0f} more of the jobs")
        return clauses

    def wait_limit(self) -> float:
        return self.limit.seconds(self.baseline("max_wait"))

    def verdict(self, metric: str = "mean_wait") -> str:
        if self.unlike:
            return UNLIKE
        within = self.mean("max_wait") <= self.wait_limit()
        return {-1: GAIN if within else TRADE, 0: NOISE, 1: LOSS}[self.direction(metric)]

    def is_sure(self, metric: str = "mean_wait") -> bool:
        """Whether endless repeats would give the same verdict, with 95% confidence."""
        if self.unlike:
            return True
        deviation, error, freedom = _spread(values(self.before, metric), values(self.after, metric))
        size = abs(self.mean(metric) - self.baseline(metric))
        floor, student = _LEAST_NOISE * self.baseline(metric), stats.t.ppf(_SURE, freedom)
        # How far apart the means may be found, if truly they differ by exactly the noise.
        low, high = stats.nct.ppf([1 - _SURE, _SURE], freedom, _DEVIATIONS / error) * error
        if size <= max(low * deviation, floor - student * error * deviation):
            return True
        if size < max(high * deviation, floor + student * error * deviation):
            return False
        worst, error, _ = _spread(values(self.before, "max_wait"), values(self.after, "max_wait"))
        margin = abs(self.mean("max_wait") - self.wait_limit())
        return bool(self.direction(metric) > 0 or margin >= student * error * worst)

    def by(self, group: str) -> pd.DataFrame:
        """Means over the repeats for each partition, account, user or size.

        `change` is -1 or 1 where the mean wait is shorter or longer, noticeably and beyond noise.
        """
        repeats = _group_means(self.after, group)
        after = repeats["mean_wait"]
        before = group_values(self.before, group, "mean_wait").reindex(after.index)
        table = pd.DataFrame(
            {
                "jobs": repeats["jobs"].fillna(0).mean(axis=1),
                "baseline_wait": before.mean(axis=1),
                "mean_wait": after.mean(axis=1),
                "noise": noise(before.to_numpy(), after.to_numpy(), _FOR_GROUPS),
                "max_wait": repeats["max_wait"].mean(axis=1),
            }
        )
        clear = (table["mean_wait"] - table["baseline_wait"]).abs() > table["noise"]
        change = noticeable_change(table["baseline_wait"], table["mean_wait"])
        return table.assign(change=change * (clear & (not self.unlike)))

    def partitions(self) -> pd.DataFrame:
        """The waits by partition, and the shares of its CPUs, memory and GPUs that were held."""
        uses = pd.concat(pd.DataFrame(outcome.use, dtype=float) for outcome in self.after)
        use = uses.groupby(level=0, sort=False).mean().rename_axis("partition")
        table = use.add_suffix("_use").join(self.by("partition"))
        return table.fillna({"jobs": 0, "change": 0}).astype({"change": int})

    def row(self) -> dict[str, Any]:
        """The columns of `evaluate`, as means over the repeats."""
        row: dict[str, Any] = {"policy": self.name}
        row |= {metric: self.mean(metric) for metric in self.after[0].digest.metrics}
        row |= {name: round(row[name]) for name in ("jobs", "rejected", "killed")}
        row |= {"procs": self.after[0].digest.setup.procs, "repeats": len(self.after)}
        for total in "bsld", "wait":
            metric = f"mean_{total}"
            now, band, before = self.mean(metric), self.noise(metric), self.baseline(metric)
            ends = np.array([now, max(0, now - band), now + band])
            ratios = ends / (before if before and not self.unlike else np.nan)
            names = (f"{total}_ratio{end}" for end in ("", "_low", "_high"))
            row |= zip(names, ratios.tolist(), strict=True)
        users = self.by("user")["change"]
        return row | {
            "wait_noise": self.noise("mean_wait"),
            "users_worse": float((users > 0).mean()) if not self.unlike else np.nan,
            "baseline": BASELINE,
            "verdict": None if self.after is self.before else self.verdict(),
            "partitions": self.partitions().to_dict("index"),
        }
