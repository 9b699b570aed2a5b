"""Policies side by side: each against a baseline, on the same jobs."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from batwise.reports import wording
from batwise.reports.digest import Digest, means

NOTICEABLE = 1.1, 60.0
"""A mean wait counts as changed when it differs by this factor and by this many seconds."""
_RESAMPLES = 10_000
_MOST_DRAWS = 25_000_000
_FEWEST_STRETCHES = 5
_METRICS = "jobs rejected mean_bsld mean_wait max_wait makespan utilization engine_seconds"


class Ratio(NamedTuple):
    """A policy's mean over the baseline's, with its 95% interval."""

    value: float
    low: float = np.nan
    high: float = np.nan


class Case(BaseModel):
    """One workload at one load, under each policy."""

    workload: str
    load: float = 1.0
    windows: int = 1
    backfill: str | None = None
    """Only where it is what tells the cases apart."""
    baseline: str
    digests: dict[str, Digest]
    errors: dict[str, str] = {}
    """Why a policy has no digest."""
    warnings: list[str] = []
    spotlight: list[str] = []
    """Policies to draw in colour even if others do better."""

    @property
    def name(self) -> str:
        load = "" if self.load == 1 else f" at load {self.load:g}"
        return (
            self.workload + load + (f" {backfill_phrase(self.backfill)}" if self.backfill else "")
        )

    def ranking(self) -> list[str]:
        """Policies by rising slowdown. Oracles come last, because no site can run them."""
        ran = [policy for policy, digest in self.digests.items() if digest["jobs"]]
        return sorted(ran, key=lambda name: (is_oracle(name), self.digests[name]["mean_bsld"]))

    def challenger(self) -> str | None:
        """The best policy other than the baseline, if the two can be compared."""
        ranking = self.ranking()
        others = [policy for policy in ranking if policy != self.baseline]
        return others[0] if others and self.baseline in ranking else None

    def ratio(self, policy: str, total: str) -> Ratio:
        """Compare `bsld` or `wait`. Each resample draws the same stretches for both policies."""
        if not {policy, self.baseline} <= set(self.ranking()):
            return Ratio(np.nan)
        pair = [pd.DataFrame(self.digests[name].stretches) for name in (policy, self.baseline)]
        used = (pair[0]["jobs"] + pair[1]["jobs"] > 0).to_numpy()
        sums, jobs = (np.array([p[name][used] for p in pair]) for name in (total, "jobs"))
        draws = _draws(int(used.sum()))
        with np.errstate(divide="ignore", invalid="ignore"):
            value = float(np.divide(*(sums.sum(1) / jobs.sum(1))))
            resampled = np.divide(*((sums @ draws) / (jobs @ draws)))
        if used.sum() < _FEWEST_STRETCHES or not np.isfinite(resampled).all():
            return Ratio(value if np.isfinite(value) else np.nan)
        return Ratio(value, *np.quantile(resampled, [0.025, 0.975]).tolist())

    def changes(self, policy: str, group: str) -> pd.DataFrame:
        """Means by `users` or `sizes`, with the baseline's wait and a `change` of -1, 0 or 1."""
        table = means(getattr(self.digests[policy], group))
        baseline = self.digests.get(self.baseline)
        before = means(getattr(baseline, group))["mean_wait"] if baseline else np.nan
        table = table.assign(baseline_wait=before)
        now, before = table["mean_wait"], table["baseline_wait"]
        factor, seconds = NOTICEABLE
        worse = now > np.maximum(factor * before, before + seconds)
        better = before > np.maximum(factor * now, now + seconds)
        return table.assign(change=worse.astype(int) - better.astype(int))

    def has_users(self) -> bool:
        return any(user for digest in self.digests.values() for user in digest.users)


@functools.lru_cache(maxsize=2)
def _draws(stretches: int) -> np.ndarray:
    """How often each stretch (row) is drawn in each resample (column)."""
    resamples = min(_RESAMPLES, _MOST_DRAWS // stretches)
    chances = np.full(stretches, 1 / stretches)
    return np.random.default_rng(0).multinomial(stretches, chances, resamples).T.astype(float)


def backfill_phrase(backfill: str) -> str:
    phrases = {"easy": "with EASY", "none": "without backfilling"}
    return phrases.get(backfill, f"with {backfill} backfilling")


def is_oracle(policy: str) -> bool:
    return "oracle" in policy


def default_baseline(policies: Sequence[str]) -> str:
    return next((name for name in policies if name.startswith("fcfs")), policies[0])


def without_shared_setting(cases: Sequence[Case]) -> tuple[Sequence[Case], str]:
    """Take a setting such as "(guard 60 s)" out of the names if all have it. An oracle's stays."""
    names = {name for case in cases for name in (*case.digests, *case.errors)}
    endings = {name.rpartition(" (")[2] if " (" in name else "" for name in names}
    setting = endings.pop()
    if endings or len(names) < 2 or not setting.endswith(")") or is_oracle(setting):
        return cases, ""

    def short(by_name: dict[str, Any]) -> dict[str, Any]:
        return {name.rpartition(" (")[0]: value for name, value in by_name.items()}

    shortened = [
        case.model_copy(
            update={
                "baseline": case.baseline.rpartition(" (")[0],
                "digests": short(case.digests),
                "errors": short(case.errors),
            }
        )
        for case in cases
    ]
    return shortened, setting.removesuffix(")")


def told_apart(names: Sequence[str]) -> list[str]:
    """Number the names that repeat."""
    return [
        f"{name} ({names[: position + 1].count(name)})" if names.count(name) > 1 else name
        for position, name in enumerate(names)
    ]


def comparison_table(cases: Sequence[Case]) -> pd.DataFrame:
    """One row for each workload, load and policy. A failed one has only its `error`."""
    rows = [_row(case, policy) for case in cases for policy in [*case.digests, *case.errors]]
    return pd.DataFrame(rows).astype({"jobs": "Int64", "rejected": "Int64"})


def _row(case: Case, policy: str) -> dict[str, Any]:
    digest = case.digests.get(policy)
    row: dict[str, Any] = {"workload": case.workload, "policy": policy}
    row |= dict.fromkeys(_METRICS.split(), np.nan)
    row |= {name: digest[name] for name in digest.metrics} if digest else {}
    row |= {"load": case.load, "windows": case.windows, "baseline": case.baseline}
    row |= {"backfill": case.backfill} if case.backfill else {}
    for total in "bsld", "wait":
        names = (f"{total}_ratio{end}" for end in ("", "_low", "_high"))
        row |= zip(names, case.ratio(policy, total), strict=True)
    compared = case.has_users() and np.isfinite(row["bsld_ratio"])
    worse = (case.changes(policy, "users")["change"] > 0).mean() if compared else np.nan
    return row | {"users_worse": worse, "error": case.errors.get(policy)}


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison table as it is printed: text, and no column that says nothing."""
    rows = table.astype({"jobs": float, "rejected": float}).to_dict("records")
    cells = pd.DataFrame(map(wording.summary_cells, rows))
    cells.insert(1, "Load", [f"{row['load']:g}" for row in rows])
    cells.insert(1, "Backfill", table.get("backfill", None))
    cells["Slowdown ratio (95%)"] = list(map(_versus, rows))
    cells["Users worse"] = [wording.percent(row["users_worse"]) for row in rows]
    several = table["policy"].nunique() > 1
    silent = {
        "Workload": table["workload"].nunique() == 1,
        "Backfill": cells["Backfill"].nunique() <= 1,
        "Load": (table["load"] == 1).all(),
        "Jobs": several and table["jobs"].nunique() == 1,
        "Rejected": not table["rejected"].any(),
        "Slowdown ratio (95%)": not several,
        "Users worse": not several or table["users_worse"].isna().all(),
    }
    return cells.drop(columns=[heading for heading, dropped in silent.items() if dropped])


def _versus(row: dict[str, Any]) -> str:
    if pd.notna(row["error"]):
        return "failed"
    if row["policy"] == row["baseline"]:
        return "baseline"
    ends = row["bsld_ratio"], row["bsld_ratio_low"], row["bsld_ratio_high"]
    value, low, high = (f"{end:.2f}" if 0.1 <= end < 10 else wording.number(end) for end in ends)
    return value if low == wording.MISSING else f"{value} ({low} to {high})"
