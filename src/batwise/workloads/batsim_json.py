"""Batsim's JSON workloads."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from xopen import xopen

from batwise.files.outputs import StrPath, replacing
from batwise.workloads.usable import (
    MAX_PROCS,
    MAX_SECONDS,
    TEXT_COLUMNS,
    LogError,
    map_distinct,
    usable_workload,
)
from batwise.workloads.workload import Workload

Profiles = Mapping[str, Mapping[str, Any]]
_PROFILE_TYPES = (
    "delay", "composed", "parallel", "parallel_homogeneous", "parallel_homogeneous_total",
    "parallel_homogeneous_pfs", "data_staging", "smpi", "usage_trace", "send", "recv",
)  # fmt: skip
_LABELS = ("user", *TEXT_COLUMNS)


def parse_batsim_json(document: Mapping[str, Any]) -> Workload:
    jobs, profiles = document["jobs"], document.get("profiles")
    if not jobs:
        raise LogError("the log has no jobs")
    if not isinstance(profiles, dict):
        raise LogError('a Batsim workload needs "profiles"')
    delays = _delays(profiles)
    rows = []
    for position, job in enumerate(jobs, 1):
        try:
            rows.append(_record(job, delays))
        except LogError as error:
            raise LogError(str(error), f"entry {position} of jobs") from None
    size = _number(document, "nb_res", MAX_PROCS, whole=True)
    epoch = _number(document, "epoch")
    return usable_workload(
        pd.DataFrame(rows),
        procs=int(size) if size > 0 else None,
        epoch=None if math.isnan(epoch) else epoch,
        utc_offset=_number(document, "utc_offset", default=0.0),
        profiles=profiles,
    )


def _record(job: Any, delays: Mapping[str, float]) -> dict[str, Any]:
    for key in ("id", "subtime", "res", "profile"):
        if not isinstance(job, dict) or job.get(key) is None:
            raise LogError(f'"{key}" is missing')
    if str(job["profile"]) not in delays:
        raise LogError(f"its profile {job['profile']!r:.60} is not defined")
    return {
        "id": str(_exact(job["id"])),
        "submit": _number(job, "subtime"),
        "runtime": delays[str(job["profile"])],
        "walltime": _number(job, "walltime"),
        "procs": _number(job, "res", MAX_PROCS, whole=True),
        "wait": _number(job, "wait"),
        "memory": _number(job, "memory", 2.0**53),
        **{key: "" if job.get(key) is None else str(job[key]) for key in _LABELS},
    }


def _number(
    entry: Mapping[str, Any],
    key: str,
    largest: float = MAX_SECONDS,
    *,
    whole: bool = False,
    default: float = math.nan,
) -> float:
    value = entry.get(key)
    if value is None:
        return default
    if type(value) not in (int, float) or not abs(value) <= largest or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        raise LogError(f'"{key}" is {value!r:.40}, not {kind} up to {largest:.3g}')
    return float(value)


def _delays(profiles: Profiles) -> dict[str, float]:
    """How long each profile lasts; NaN where that depends on the platform."""
    delays: dict[str, float] = {}

    def delay(name: str, within: tuple[str, ...]) -> float:
        if name in delays:
            return delays[name]
        profile = profiles.get(name)
        if name in within or len(within) > 100:
            raise LogError("it contains itself, or is nested over 100 deep")
        if not isinstance(profile, Mapping) or "type" not in profile:
            raise LogError(f'{name!r:.60} is not defined with a "type"')
        if profile["type"] not in _PROFILE_TYPES:
            raise LogError(f"Batsim 4 has no profile type {profile['type']!r:.60}")
        seconds = math.nan
        if profile["type"] == "delay":
            if math.isnan(seconds := _number(profile, "delay")):
                raise LogError('"delay" is missing')
        elif profile["type"] == "composed":
            if not isinstance(profile.get("seq"), list):
                raise LogError('"seq" must list its parts')
            parts = [delay(str(part), (*within, name)) for part in profile["seq"]]
            seconds = sum(parts) * _number(profile, "repeat", whole=True, default=1)
            if seconds > MAX_SECONDS:
                raise LogError(f"it lasts over {MAX_SECONDS:.3g} s")
        delays[name] = seconds
        return seconds

    for name in profiles:
        try:
            delay(name, ())
        except LogError as error:
            raise LogError(str(error), f"profile {name!r:.60}") from None
    return delays


def with_compute_profiles(workload: Workload, flops: float) -> Workload:
    """Replace each delay by a computation that lasts as long on hosts of that speed.

    Batsim counts a delay's hosts as idle, so only these give its energy figures a meaning.
    """
    jobs = workload.jobs
    timed = jobs["runtime"].notna()
    names = map_distinct(jobs["runtime"], lambda seconds: f"compute-{_exact(seconds)}", object)
    profiles = dict(workload.profiles or {}) if not timed.all() else {}
    for name, seconds in zip(names[timed], jobs["runtime"][timed], strict=True):
        profiles[name] = {"type": "parallel_homogeneous", "cpu": seconds * flops, "com": 0}
    names = np.where(timed, names, jobs.get("profile", ""))
    return replace(workload, jobs=jobs.assign(profile=names, runtime=math.nan), profiles=profiles)


def write_batsim_json(workload: Workload, path: StrPath) -> None:
    """Write a workload that reads back the same. Users and the like go in extra job keys."""
    jobs = workload.jobs
    names, profiles = _job_profiles(workload)
    columns = {
        "id": jobs["id"].tolist(),
        "subtime": jobs["submit"].tolist(),
        "walltime": jobs["walltime"].tolist(),
        "res": jobs["procs"].tolist(),
        **{key: jobs[key].tolist() for key in (*_LABELS, "wait", "memory") if key in jobs},
        "profile": names,
    }
    if jobs["id"].dtype.kind == "i" and jobs["id"].max() > MAX_PROCS:
        columns["id"] = list(map(str, columns["id"]))  # Batsim reads 32-bit integers only.
    head: dict[str, Any] = {"nb_res": workload.machine_size()}
    if workload.epoch is not None:
        head |= {"epoch": _exact(workload.epoch), "utc_offset": _exact(workload.utc_offset)}
        # Batsim passes a job's extra keys on to the scheduler, but not the workload's.
        columns["clock"] = (jobs["submit"] + workload.epoch + workload.utc_offset).tolist()
    job_lines = (
        json.dumps(
            {key: _exact(value) for key, value in zip(columns, row, strict=True) if _known(value)}
        )
        for row in zip(*columns.values(), strict=True)
    )
    profile_lines = (
        f"{json.dumps(name)}: {json.dumps(_with_trace_moved(profile, workload.source, path))}"
        for name, profile in profiles.items()
    )
    with replacing(path) as scratch, xopen(scratch, "wt", threads=0) as stream:
        stream.write(json.dumps(head).removesuffix("}") + ',\n"jobs": [\n')
        stream.write(",\n".join(job_lines) + '\n],\n"profiles": {\n')
        stream.write(",\n".join(profile_lines) + "\n}}\n")


def _job_profiles(workload: Workload) -> tuple[list[str], Profiles]:
    """A job keeps its own profile, unless it has none or its runtime says otherwise."""
    profiles = dict(workload.profiles or {})
    delays = _delays(profiles)
    runtimes = workload.jobs["runtime"].tolist()
    names = list(workload.jobs.get("profile", [""] * len(runtimes)))
    for position, seconds in enumerate(runtimes):
        if not math.isnan(seconds) and delays.get(names[position]) != seconds:
            name = f"d{_exact(seconds)}"
            while delays.setdefault(name, seconds) != seconds:
                name += "_"
            profiles.setdefault(name, {"type": "delay", "delay": _exact(seconds)})
            names[position] = name
    return names, profiles


def _with_trace_moved(
    profile: Mapping[str, Any], source: str | None, path: StrPath
) -> Mapping[str, Any]:
    # Batsim appends a trace's path to the workload's folder, even an absolute path.
    if source is None or not isinstance(profile.get("trace"), str):
        return profile
    trace = Path(source).parent.resolve() / profile["trace"]
    return {**profile, "trace": os.path.relpath(trace, Path(path).parent.resolve())}


def _exact(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _known(value: Any) -> bool:
    return value != "" and value == value
