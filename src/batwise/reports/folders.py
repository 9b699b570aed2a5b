"""Output folders: write them with a versioned record, and report on them or on Batsim's."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from batwise.arguments import listed
from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath
from batwise.reports.comparison import (
    Case,
    comparison_table,
    default_baseline,
    told_apart,
    without_shared_setting,
)
from batwise.reports.digest import Digest
from batwise.reports.page import Section, write_report
from batwise.reports.provenance import Provenance, provenance_of
from batwise.reports.records import load_record, save_record
from batwise.reports.runs import read_run
from batwise.reports.sections import comparison_sections, gantts_shown
from batwise.reports.verdict import answer
from batwise.schedules.schedule import Schedule

_RECORD, _KIND = "comparison.json", "comparison"
_MOST_FILES = 200


class _Record(BaseModel):
    provenance: Provenance
    cases: list[Case]


def write_comparison(
    folder: StrPath,
    cases: Sequence[Case],
    provenance: Provenance,
    *,
    title: str = "",
    lead: str = "",
    more: Sequence[Section] = (),
    figure_format: str = "svg",
) -> Path:
    """Write the report, and the record from which `report` can draw it again.

    A study may give its own title and leading answer, and `more` sections to follow the table.
    """
    names = list(dict.fromkeys(case.workload for case in cases))
    subject = " and ".join(names) if len(names) < 3 else f"{len(names)} logs"
    record = _Record(provenance=provenance, cases=list(map(_without_unseen_gantts, cases)))
    save_record(Path(folder, _RECORD), _KIND, record)
    shortened, setting = without_shared_setting(cases)
    summary, *details = comparison_sections(shortened)
    notes = [f"Every policy ran with {setting}."] if setting else []
    notes += [f"Warning: {text}." for case in cases for text in case.warnings]
    return write_report(
        folder,
        title=title or f"Scheduling {subject}",
        answer="\n\n".join([lead or answer(shortened), *dict.fromkeys(notes)]),
        sections=[replace(summary, table=comparison_table(cases)), *more, *details],
        inputs=provenance,
        figure_format=figure_format,
    )


def _without_unseen_gantts(case: Case) -> Case:
    shown = gantts_shown(case)
    digests = {
        policy: digest.model_copy(update={"gantt": shown.get(policy)})
        for policy, digest in case.digests.items()
    }
    return case.model_copy(update={"digests": digests})


def report(
    sources: StrPath | Sequence[StrPath],
    folder: StrPath = "batwise-report",
    *,
    baseline: str | None = None,
    figure_format: str = "svg",
) -> Path:
    """Report on output folders or jobs files, of batwise or of Batsim, and return the page.

    Schedules of the same jobs are compared with one another.
    """
    given = listed(sources)
    files = list(
        {file.resolve(): file for item in given for file in _results_in(Path(item))}.values()
    )
    if len(files) > _MOST_FILES:
        raise BatwiseError(f"{len(files)} results are more than the {_MOST_FILES} of one report")
    provenance = provenance_of(files)
    cases: list[Case] = []
    runs: dict[int, list[tuple[Path, str, str, Digest]]] = {}
    for file in files:
        if file.name == _RECORD:
            record = load_record(file, _KIND, _Record)
            cases += record.cases
            provenance = provenance.after(record.provenance)
            continue
        schedule, origin = read_run(file)
        provenance = provenance.after(origin) if origin else provenance
        same_jobs = runs.setdefault(_identity(schedule), [])
        digest = Digest.of(schedule, gantt=same_jobs is next(iter(runs.values())))
        same_jobs.append((file, schedule.workload, schedule.policy, digest))
    cases += map(_case_of, runs.values())
    return write_comparison(
        folder, _settled(cases, baseline), provenance, figure_format=figure_format
    )


def _results_in(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise BatwiseError(f"{source}: no such folder or file")
    if (source / _RECORD).is_file():
        return [source / _RECORD]
    for pattern in "*jobs.csv*", "*/*jobs.csv*", "*/*/*jobs.csv*":
        if found := sorted(f for f in source.glob(pattern) if not f.name.startswith(".")):
            return found
    if (source / "report.html").is_file():
        raise BatwiseError(f"{source}: it holds no schedules; its report is {source}/report.html")
    raise BatwiseError(f"{source}: it holds neither {_RECORD} nor a jobs file like out_jobs.csv")


def _identity(schedule: Schedule) -> int:
    """Equal for schedules of the same jobs."""
    jobs = schedule.jobs[["submit", "procs"]].round(3)
    return int(pd.util.hash_pandas_object(jobs, index=False).sum())


def _case_of(runs: list[tuple[Path, str, str, Digest]]) -> Case:
    files, workloads, policies, digests = zip(*runs, strict=True)
    names = told_apart(
        [
            f"{policy} in {file.resolve().parent.name}" if policies.count(policy) > 1 else policy
            for file, policy in zip(files, policies, strict=True)
        ]
    )
    # Batsim calls its workloads w0, w1 and so on, which says less than the folder's name does.
    named = (name for name in workloads if not re.fullmatch(r"w\d+(, w\d+)*", name))
    folder = Path(os.path.commonpath([file.resolve().parent for file in files])).name
    return Case(
        workload=next(named, folder),
        baseline=default_baseline(names),
        digests=dict(zip(names, digests, strict=True)),
    )


def _settled(cases: list[Case], baseline: str | None) -> list[Case]:
    """Give each case a name of its own, and the chosen baseline where it has that policy."""
    policies = list(dict.fromkeys(policy for case in cases for policy in case.digests))
    if baseline is not None and baseline not in policies:
        raise BatwiseError(f"the baseline {baseline!r} is not one of: {'; '.join(policies)}")
    for case, name in zip(cases, told_apart([case.name for case in cases]), strict=True):
        case.workload += name.removeprefix(case.name)
        if baseline is not None and baseline in case.digests:
            case.baseline = baseline
    return cases
