"""The KBJ paper's experiment: learn from the tutors, then count high slowdowns on another log."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from batwise import bundled, progress
from batwise.campaigns.campaign import held_warnings
from batwise.errors import BatwiseError, warn
from batwise.outputs import StrPath
from batwise.policies.orders import TUTORS
from batwise.policies.presets import PolicyLike
from batwise.reports.comparison import Case, comparison_table
from batwise.reports.digest import Digest
from batwise.reports.figures import COLORS, GREY, legend_below, new_figure
from batwise.reports.folders import write_comparison
from batwise.reports.page import Section, check_figure_format
from batwise.reports.provenance import provenance_of
from batwise.reports.verdict import answer
from batwise.reports.wording import count, duration, number
from batwise.schedules.schedule import Schedule
from batwise.simulation import simulate
from batwise.training.kbj import train_kbj
from batwise.workloads.read import Log, read_log
from batwise.workloads.workload import Workload

_KINDS = "kbj-slowdown", "kbj"
_PAPERS_TUTORS = "fcfs", "saf"
_SETTINGS = {"easy": "with EASY", "none": "without backfilling"}
_QUARTERS = "0-25%", "25-50%", "50-75%", "75-100%"
_BINS = {"1-25": 25, "25-50": 50, "50-75": 75, "75-100": 100, "100-125": 125, "125-150": 150}
_HIGH = "over 150"


def study_kbj(
    log: Log,
    train: Sequence[Log] = (),
    *,
    backfills: Sequence[str] = ("easy", "none"),
    procs: int | None = None,
    folder: StrPath = "batwise-study-kbj",
    figure_format: str = "svg",
) -> pd.DataFrame:
    """Compare both KBJs with the tutors on `log`, write the report and return its table.

    The KBJs learn from `train`, where the tutors backfill as in the comparison; without it they
    are the shipped models. `procs` is the size of `log`'s machine. In the table, `above_150` lists
    the jobs with a higher bounded slowdown in each quarter of the largest request.
    """
    check_figure_format(figure_format)
    if not backfills or set(backfills) - set(_SETTINGS):
        raise BatwiseError(f"the study backfills with {' or '.join(_SETTINGS)}")
    workload, teachers = read_log(log, procs=procs), [read_log(item) for item in train]
    workload.machine_size()
    cases: list[Case] = []
    histograms = {}
    for backfill in backfills:
        policies: dict[str, PolicyLike] = {name: name for name in (*TUTORS, *_KINDS)}
        if teachers:
            progress.note(f"Training both KBJs {_SETTINGS[backfill]}.")
            for kind in _KINDS:
                policies[kind] = model = train_kbj(teachers, kind, backfill=backfill)
                model.save(Path(folder, f"{kind}-{backfill}.json"))
        case, histograms[backfill] = _compare(workload, policies, backfill, gantt=not cases)
        cases.append(case)
    for message in cases[0].warnings:
        warn(message)
    claims = map(_claim, cases, histograms, histograms.values())
    write_comparison(
        folder,
        cases,
        provenance_of([workload, *(teachers or (bundled.MODELS / f"{k}.json" for k in _KINDS))]),
        title=f"KBJ and its tutors on {workload.name}",
        lead="\n\n".join([answer(cases[:1]), *claims]),
        more=[_section(workload, backfill, counts) for backfill, counts in histograms.items()],
        figure_format=figure_format,
    )
    table = comparison_table(cases)
    rows = [(backfill, name) for backfill in backfills for name in (*TUTORS, *_KINDS)]
    return table.assign(
        workload=workload.name,
        backfill=[backfill for backfill, _ in rows],
        above_150=[histograms[backfill].loc[name, _HIGH].tolist() for backfill, name in rows],
    )


def _compare(
    workload: Workload, policies: dict[str, PolicyLike], backfill: str, gantt: bool
) -> tuple[Case, pd.DataFrame]:
    digests, counts = {}, {}
    with (
        held_warnings() as said,
        progress.bar(f"Simulating {_SETTINGS[backfill]}", len(policies)) as advance,
    ):
        for name, policy in policies.items():
            schedule = simulate(workload, policy, backfill=backfill)
            digests[name] = Digest.of(schedule, gantt=gantt)
            counts[name] = histogram(schedule)
            advance(1)
    case = Case(
        workload=f"{workload.name} {_SETTINGS[backfill]}",
        baseline="fcfs",
        digests=digests,
        warnings=said,
        spotlight=list(_KINDS),
    )
    return case, pd.concat(counts, names=["policy", "request"])


def histogram(schedule: Schedule) -> pd.DataFrame:
    """Jobs by quarter of the largest request (rows) and by slowdown. A bin includes its top."""
    jobs = schedule.completed()
    share = jobs["walltime"] / schedule.jobs["walltime"].max()
    quarter = pd.cut(share, np.linspace(0, 1, 5), labels=_QUARTERS)
    slowdown = pd.cut(jobs["bsld"], [0, *_BINS.values(), np.inf], labels=[*_BINS, _HIGH])
    counts = jobs.groupby([quarter, slowdown], observed=False).size().to_numpy()
    return pd.DataFrame(counts.reshape(4, -1), index=_QUARTERS, columns=[*_BINS, _HIGH])


def _claim(case: Case, backfill: str, counts: pd.DataFrame) -> str:
    high = counts[_HIGH].unstack()
    used = counts.loc["fcfs"].sum(axis=1) > 0
    held = (high.loc[list(_KINDS)] <= high.loc[list(_PAPERS_TUTORS)].min()).loc[:, used].sum(axis=1)
    setting = _SETTINGS[backfill]
    tutor = next(name for name in case.ranking() if name in TUTORS)
    slowdown, kbj, best = (
        f"{number(digest['mean_bsld'])} (worst wait {duration(digest['max_wait'])})"
        for digest in (case.digests[name] for name in (*_KINDS, tutor))
    )
    return (
        f"{setting[0].upper()}{setting[1:]}, the mean bounded slowdown is {slowdown} under "
        f"kbj-slowdown, {kbj} under kbj and {best} under the best tutor, {tutor}. By the paper's "
        "test, no more jobs above 150 than the better of fcfs and saf, kbj-slowdown passes in "
        f"{held['kbj-slowdown']} of {used.sum()} ranges of request and kbj in {held['kbj']}."
    )


def _section(workload: Workload, backfill: str, counts: pd.DataFrame) -> Section:
    text = (
        "The paper's figure: bounded slowdowns of the jobs whose request falls in each quarter of "
        f"the largest request, {duration(workload.jobs['walltime'].max())}. The paper reads it by "
        "counting the jobs above 150, which the table does for every policy."
    )
    high = counts[_HIGH].unstack(sort=False)
    shown = high.add_prefix("Request ").assign(All=high.sum(axis=1)).reset_index(names="Policy")
    heading = f"Slowdown by request, {_SETTINGS[backfill]}"
    table = counts.add_prefix("bsld ").reset_index()
    return Section(f"histograms-{backfill}", heading, text, _figure(counts), table, shown)


def _figure(counts: pd.DataFrame) -> Figure:
    figure, grid = new_figure(2, 2, height=6.0, sharex=True, sharey=True)
    drawn = dict(
        zip((*_PAPERS_TUTORS, *_KINDS), (GREY, COLORS[4], COLORS[0], COLORS[5]), strict=True)
    )
    places = np.arange(counts.shape[1])
    for axes, quarter in zip(grid.flat, _QUARTERS, strict=True):
        for position, (policy, color) in enumerate(drawn.items()):
            jobs = counts.loc[(policy, quarter)]
            axes.bar(places + 0.2 * position - 0.3, jobs, 0.18, color=color, label=policy)
        axes.set(title=f"Request {quarter} of the largest: {count(jobs.sum(), 'job')}")
        axes.set(ylim=(0.7, 2 * counts.max(axis=None)), yscale="log")
        axes.set(xlabel="Bounded slowdown", ylabel="Jobs")
        axes.set_xticks(places, counts.columns)
        axes.tick_params("x", labelsize=8)
        axes.grid(False, axis="x")
        axes.label_outer()
    legend_below(grid[0, 0])
    return figure
