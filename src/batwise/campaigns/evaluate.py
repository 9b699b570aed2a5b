"""Compare policies on logs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from batwise.arguments import listed
from batwise.campaigns.campaign import Campaign
from batwise.campaigns.windows import check_load, window_seconds
from batwise.errors import BatwiseError, warn
from batwise.files.outputs import StrPath, write_csv
from batwise.policies.orders import TUTORS
from batwise.policies.policy import Policy
from batwise.policies.presets import MODELS, PolicyLike, resolve_policy
from batwise.reports.comparison import comparison_table, default_baseline, told_apart
from batwise.reports.folders import write_comparison
from batwise.reports.page import check_figure_format
from batwise.reports.provenance import provenance_of
from batwise.workloads.read import Log, read_log


def evaluate(
    logs: Log | Sequence[Log],
    policies: PolicyLike | Sequence[PolicyLike] | None = None,
    *,
    backfill: str | None = None,
    estimate: Any = None,
    placement: str | None = None,
    guard: float | str | None = None,
    procs: int | None = None,
    platform: StrPath | None = None,
    engine: str = "embedded",
    baseline: PolicyLike | None = None,
    window: float | str | None = None,
    loads: float | Sequence[float] = 1.0,
    folder: StrPath | None = None,
    schedules: bool = False,
    figure_format: str = "svg",
    cores: int | None = None,
    dask: str | None = None,
) -> pd.DataFrame:
    """Return one row for each log, load factor and policy, with its ratios to the baseline.

    Without `policies`, the tutors and the shipped models are compared. The options of `simulate`
    apply to every policy. With a `window` such as "15d", each stretch of that length is simulated
    on its own and the figures are pooled. A policy that fails has its cause under `error`.

    `folder` gets the report and keeps finished runs, so that the same call resumes; with
    `schedules`, it gets each run's `out_jobs.csv` too.
    """
    check_figure_format(figure_format)
    loads = listed(loads)
    for load in loads:
        check_load(load)
    seconds = None if window is None else window_seconds(window)
    if schedules and folder is None:
        raise BatwiseError("schedules need a folder to be written in")
    named = [*TUTORS, *MODELS] if policies is None else listed(policies)
    sources = listed(logs)
    if not (sources and named and loads):
        raise BatwiseError("give at least one log, one policy and one load factor")
    options = {"backfill": backfill, "estimate": estimate, "placement": placement, "guard": guard}
    resolved, baseline_name = _lineup(named, baseline, options)
    workloads = _named_apart([read_log(log, procs=procs) for log in sources])
    files = [
        item
        for item in (*named, baseline, estimate, platform)
        if isinstance(item, str | Path) and Path(item).is_file()
    ]
    campaign = Campaign(
        workloads,
        resolved,
        baseline_name,
        provenance_of([*workloads, *files]),
        window=seconds,
        loads=list(dict.fromkeys(map(float, loads))),
        procs=procs,
        platform=None if platform is None else Path(platform).absolute(),
        engine=engine,
        folder=None if folder is None else Path(folder),
        schedules=schedules,
    )
    results = campaign.run(dask=dask, cores=cores)
    for message in dict.fromkeys(text for case in results.cases for text in case.warnings):
        warn(message)
    for case in results.cases:
        for policy, cause in case.errors.items():
            warn(f"{policy} failed on {case.name}: {cause}")
    if folder is not None:
        write_csv(Path(folder, "runs.csv"), results.run_table())
        write_comparison(folder, results.cases, campaign.provenance, figure_format=figure_format)
    return comparison_table(results.cases)


def _named_apart(items: list[Any]) -> list[Any]:
    names = told_apart([item.name for item in items])
    return [replace(item, name=name) for item, name in zip(items, names, strict=True)]


def _lineup(
    named: list[Any], baseline: PolicyLike | None, options: dict[str, Any]
) -> tuple[list[Policy], str]:
    """The policies, each once, and the baseline's name. A baseline not among them joins them."""
    resolved = {given: resolve_policy(given, **options) for given in named}
    if baseline is not None and baseline not in resolved:
        chosen = resolve_policy(baseline, **options)
        spelt_otherwise = (
            given
            for given, policy in resolved.items()
            if (policy.name, policy.fingerprint()) == (chosen.name, chosen.fingerprint())
        )
        baseline = next(spelt_otherwise, baseline)
        resolved = resolved if baseline in resolved else {baseline: chosen} | resolved
    policies = _named_apart(list(resolved.values()))
    names = dict(zip(resolved, (policy.name for policy in policies), strict=True))
    return policies, default_baseline([*names.values()]) if baseline is None else names[baseline]
