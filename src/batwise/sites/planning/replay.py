"""Run a site's logged jobs on its model, and say how near the waits come to the logged ones."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from batwise import progress
from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath
from batwise.prediction.wait.estimator import to_log_minutes
from batwise.reports import wording
from batwise.sites.config.site import SiteWorkload
from batwise.sites.jobs import gaps
from batwise.sites.jobs.read import read_site
from batwise.sites.jobs.requeues import LOST, PREEMPTIONS, RESTARTED
from batwise.sites.model.run import SiteRuns
from batwise.workloads.schema import column
from batwise.workloads.workload import Workload

CLOSE, ROUGH, POOR, UNTESTED, UNKNOWN = "close", "rough", "poor", "untested", "unknown"
MOST_RUNS = 1000
_USUAL_RUNS, _FEWEST_RUNS, _JOBS_IN_ALL_RUNS = 25, 3, 150_000
_EXPLAINED_RUNS = 5
_SHORT_WAIT = 120.0
"""Seconds. Slurm's own timers make differences of this size."""
# The most that the mean wait may be off, and the least rank correlation. Two runs of real Slurm
# on the same submissions have been seen to differ by 7%, with a correlation of 0.92.
_BOUNDS = {CLOSE: (0.2, 0.75), ROUGH: (0.5, 0.5)}
_WORDS = {
    CLOSE: (
        "The model follows this cluster closely",
        "Trust it for a change whose effect is beyond the noise, but not for any one job's wait.",
    ),
    ROUGH: (
        "The model follows this cluster only roughly",
        "Trust the direction of a large effect, but not its size.",
    ),
    POOR: (
        "The model does not follow this cluster",
        "Do not act on it: look for what the folder lacks, such as outages, reservations or a "
        "change of configuration.",
    ),
    UNTESTED: (
        "The model is all but untested",
        "Jobs hardly waited, so the log cannot show whether it is right about a busier cluster.",
    ),
    UNKNOWN: ("The model is untested", "The log has no waits to show how far to trust it."),
}


@dataclass(frozen=True, eq=False)
class Replay:
    """`jobs` has `id`, `user`, `partition`, `submit`, `logged_wait`, and of the runs' waits the
    mean, `wait`, and the median, `typical_wait`. Then come the seconds waited for each reason."""

    workload: SiteWorkload
    jobs: pd.DataFrame
    waits: np.ndarray
    """A row for each of `jobs`, and a column for each run."""
    reasons: tuple[str, ...]
    not_modelled: dict[str, float]
    rejected: int
    preemption: dict[str, float]
    """If the site preempts: `preemptions`, `preempted_jobs` and the CPU-seconds of `lost_work`, as
    means over the runs, and each again after `logged_`."""

    def summary(self) -> dict[str, Any]:
        """The figures of `batwise slurm replay --json`."""
        return copy.deepcopy(self._summary)

    @cached_property
    def _summary(self) -> dict[str, Any]:
        means, logged = self.waits.mean(0), self.jobs["logged_wait"]
        singles = pd.DataFrame([_agreement(pd.Series(run), logged) for run in self.waits.T])
        groups = self.jobs.groupby("partition")
        return {
            **self._figures(self.jobs),
            "rejected": self.rejected,
            **self.preemption,
            "partitions": {name: self._figures(jobs) for name, jobs in groups},
            "not_modelled": self.not_modelled,
            "runs": len(means),
            "single_runs": {
                "least_mean_wait": float(means.min()),
                "most_mean_wait": float(means.max()),
                **singles.mean().to_dict(),
            },
        }

    def _figures(self, jobs: pd.DataFrame) -> dict[str, Any]:
        waited = jobs[list(self.reasons)].sum()
        return {
            "jobs": len(jobs),
            "mean_wait": float(jobs["wait"].mean()),
            "logged_mean_wait": float(jobs["logged_wait"].mean()),
            **_agreement(jobs["typical_wait"], jobs["logged_wait"]),
            "reasons": (waited / (waited.sum() or 1)).to_dict(),
        }

    def trust(self) -> str:
        """How far to trust the model of this site, in plain paragraphs."""
        answer, reliance, *rest = self.findings()
        return "\n\n".join([f"{answer} {reliance}", *rest])

    def findings(self) -> list[str]:
        """The same, with a paragraph for the answer and one for what it may be trusted for."""
        summary = self.summary()
        caveats, (answer, reliance) = self._caveats(summary), _WORDS[_fidelity(summary)]
        if not math.isnan(logged := summary["logged_mean_wait"]):
            answer += (
                f": its mean wait is {wording.duration(summary['mean_wait'])}, against "
                f"{wording.duration(logged)} in the log"
            )
        return list(filter(None, [f"{answer}.", reliance, " ".join(caveats), _spread(summary)]))

    def fidelity(self) -> str:
        """In a clause, such as "The model follows this cluster closely"."""
        return _WORDS[_fidelity(self.summary())][0]

    def supports_advice(self) -> bool:
        """Whether the model follows the cluster, at least roughly."""
        return _fidelity(self.summary()) in (CLOSE, ROUGH, UNTESTED)

    def is_beyond_doubt(self) -> bool:
        """Whether the fidelity holds with a mean wait a tenth off and a higher rank correlation,
        which is what more runs bring."""
        summary = self._summary
        others = (
            summary | {"mean_wait": summary["mean_wait"] * factor, "rank_correlation": correlation}
            for factor in (0.9, 1.1)
            for correlation in (summary["rank_correlation"], 1.0)
        )
        return {*map(_fidelity, others)} == {_fidelity(summary)}

    def _caveats(self, summary: dict[str, Any]) -> list[str]:
        caveats = []
        off = [
            f"{name} ({wording.duration(row['mean_wait'])} against "
            f"{wording.duration(row['logged_mean_wait'])})"
            for name, row in summary["partitions"].items()
            if _error(row) > 0.25 and len(summary["partitions"]) > 1
        ]
        if off:
            caveats.append(f"The mean wait is over 25% off in {wording.listing(off[:6])}.")
        if summary.get("preemptions") or summary.get("logged_preemptions"):
            caveats.append(
                f"The model preempts {wording.count(round(summary['preemptions']), 'time')} "
                f"and loses {summary[LOST] / 3600:,.0f} CPU-hours by it, against "
                f"{wording.count(summary['logged_preemptions'], 'time')} and "
                f"{summary['logged_' + LOST] / 3600:,.0f} in the log."
            )
        caveats += filter(None, [gaps.in_words(self.not_modelled)])
        if summary["rejected"]:
            caveats.append(f"{wording.count(summary['rejected'], 'job')} cannot run in the model.")
        value, span = self.workload.site.settings.value, np.ptp(self.jobs["submit"])
        cold = value("PriorityWeightFairShare") and not self.workload.site.usage
        if cold and span < 2 * value("PriorityDecayHalfLife"):
            caveats.append(
                "The log is shorter than two half-lives of fair share, and any usage from before "
                "it is missing, as the folder has no shares.txt."
            )
        return caveats


def replay_site(site: StrPath | Workload, *, runs: int | None = None) -> Replay:
    """Simulate a site's jobs under its own configuration, beside the logged waits.

    Slurm is chaotic, so there are several `runs` with jittered timers: 25, or fewer of a long log.
    """
    if runs is not None and not 1 <= runs <= MOST_RUNS:
        raise BatwiseError(f"runs must be from 1 to {MOST_RUNS:,}, not {runs}")
    return replay_of(SiteRuns(read_site(site)), runs)


def replay_of(prepared: SiteRuns, runs: int | None = None, explain: bool = True) -> Replay:
    """Unless it is to `explain` the waits, which takes longer, it has no reasons."""
    workload, log = prepared.workload, prepared.workload.jobs
    runs = runs or max(_FEWEST_RUNS, min(_USUAL_RUNS, _JOBS_IN_ALL_RUNS // len(log)))
    waits, waited = np.zeros((len(log), runs)), pd.DataFrame(index=range(len(log)))
    explained = _EXPLAINED_RUNS * explain
    preempted = []
    with progress.bar("Replaying the log", runs) as advance:
        for seed in range(runs):
            run = prepared.run(seed=seed, explain=seed < explained)
            waits[:, seed] = run.waits()
            if seed < explained:
                waited = run.waited_for() + (waited if seed else 0)
            if not seed:
                run.warn()
            preempted.append(_preempted(run.times))
            advance(1)
    ran = np.isfinite(waits).all(1)
    rejected = int((~ran).sum())
    ran &= ~(log["submit"] + log["wait"] < workload.begins).to_numpy()  # they were not simulated
    if not ran.any():
        raise BatwiseError(f"{workload.name}: no job starts, for a limit or nodes that stay down")
    jobs = log[["id", "user", "submit"]].assign(
        partition=column(log, "queue"), logged_wait=log["wait"] + log.get(RESTARTED, 0)
    )[ran]
    jobs = jobs.assign(wait=waits[ran].mean(1), typical_wait=np.median(waits[ran], 1))
    shares = waited[ran].div(waited[ran].sum(axis=1), axis=0).fillna(0)
    jobs = jobs.join(shares.mul(jobs["wait"], axis=0)).reset_index(drop=True)
    preemption = {}
    if workload.site.preempts():
        logged = {f"logged_{name}": value for name, value in _preempted(log).items()}
        preemption = pd.DataFrame(preempted).mean().to_dict() | logged
    lacking = gaps.not_modelled(workload)
    return Replay(workload, jobs, waits[ran], tuple(waited), lacking, rejected, preemption)


def _preempted(jobs: Any) -> dict[str, float]:
    """From the columns of simulated or of logged jobs."""
    times = np.asarray(jobs.get(PREEMPTIONS, 0))
    lost = float(np.sum(jobs.get(LOST, 0)))
    return {"preemptions": int(times.sum()), "preempted_jobs": int((times > 0).sum()), LOST: lost}


def _agreement(simulated: pd.Series, logged: pd.Series) -> dict[str, float]:
    known = logged.notna()
    simulated, logged = simulated[known], logged[known]
    errors = pd.Series(np.abs(to_log_minutes(simulated) - to_log_minutes(logged)))
    varies = simulated.nunique() > 1 and logged.nunique() > 1
    correlation = simulated.rank().corr(logged.rank()) if varies else math.nan
    return {"log_mae": float(errors.mean()), "rank_correlation": float(correlation)}


def _error(row: dict[str, Any]) -> float:
    """By what share the mean wait is off, unless by no more than Slurm's timers."""
    off = abs(row["mean_wait"] - row["logged_mean_wait"])
    return off / max(row["logged_mean_wait"], 1.0) if off > _SHORT_WAIT else 0.0


def _fidelity(summary: dict[str, Any]) -> str:
    error, correlation = _error(summary), summary["rank_correlation"]
    if math.isnan(summary["logged_mean_wait"]):
        return UNKNOWN
    if summary["logged_mean_wait"] < _SHORT_WAIT and not error:
        return UNTESTED
    levels = (
        name for name, (most, least) in _BOUNDS.items() if error <= most and correlation >= least
    )
    return next(levels, POOR)


def _spread(summary: dict[str, Any]) -> str:
    sentences, single = [], summary["single_runs"]
    if not math.isnan(correlation := summary["rank_correlation"]):
        sentences.append(f"The jobs' waits have a rank correlation of {correlation:.2f}.")
    if summary["runs"] > 1:
        least, most = (wording.duration(single[f"{end}_mean_wait"]) for end in ("least", "most"))
        sentences.append(
            f"In {summary['runs']} runs, timing alone moved the mean from {least} to {most}."
        )
    return " ".join(sentences)
