"""Lay out the report of a comparison."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from batwise.reports import charts
from batwise.reports.comparison import NOTICEABLE, Case, comparison_table, readable
from batwise.reports.figures import new_figure
from batwise.reports.gantt import draw_gantts, gantt_widget
from batwise.reports.packing import Gantt
from batwise.reports.page import Section
from batwise.reports.wording import count, duration, number

_MOST_DETAILED = 3
_MOST_USERS = 10
_GANTT_BYTES = 7_000_000
"""Of the page, which should stay small enough to mail."""


def comparison_sections(cases: Sequence[Case]) -> list[Section]:
    sections = [_summary(cases)]
    failures = [
        {"workload": case.name, "policy": policy, "error": error}
        for case in cases
        for policy, error in case.errors.items()
    ]
    if failures:
        text = "These have no figures. Run the same command again to retry only what failed."
        sections.append(Section("failed", "Failed runs", text, table=pd.DataFrame(failures)))
    ran = [case for case in cases if case.ranking()]
    every_log_first = sorted(ran, key=lambda case: case.load != cases[0].load)
    for position, case in enumerate(every_log_first[:_MOST_DETAILED], 1):
        suffix = f"-{position}" if position > 1 else ""
        subject = case.name if len(cases) > 1 else ""
        sections += [
            replace(section, name=section.name + suffix, subject=subject)
            for section in _details(case)
        ]
    return sections + [_gantt(case) for case in cases if gantts_shown(case)][:1]


def _summary(cases: Sequence[Case]) -> Section:
    table = comparison_table(cases)
    text = (
        "A job's bounded slowdown is its wait plus its runtime, over its runtime; a job shorter "
        "than 10 s counts as 10 s. It is 1 for a job that starts at once."
    )
    compared = [case for case in cases if case.challenger()]
    if compared:
        windowed = any(case.windows > 1 for case in cases)
        units = "windows" if windowed else "20 consecutive stretches of the jobs"
        factor, seconds = NOTICEABLE
        text += (
            f" The ratio is to {compared[0].baseline}, and its 95% interval comes from a paired "
            f"bootstrap over {units}. A user is worse off if their mean wait grows by more than "
            f"{factor - 1:.0%} and by more than {seconds:g} s."
        )
    if len(cases) > _MOST_DETAILED:
        text += f"\n\nThe sections below look closer at {_MOST_DETAILED} of the workloads."
    figure = charts.ratios(compared) if compared else None
    return Section("comparison", "Results", text, figure, table, readable(table))


def _details(case: Case) -> list[Section]:
    sections = []
    if len(case.ranking()) > 1:
        text = (
            "A low mean can be bought by starving a few jobs. Lower and further left is better, "
            "and the line marks the lowest slowdown that is had within each worst wait."
        )
        sections.append(
            Section("tradeoff", "Slowdown against worst wait", text, charts.tradeoff(case))
        )
    text = "The share of jobs above each slowdown and each wait. The tails show who is starved."
    if len(case.ranking()) > len(charts.featured(case)):
        text += " Pale lines are the other policies."
    sections.append(Section("distributions", "Distributions", text, charts.distributions(case)))
    text = "Each step is the mean over its span of time."
    if case.windows > 1:
        text += " Every window starts on an empty machine, and is drawn until the next one starts."
    sections.append(Section("timeline", "Utilization and queue", text, charts.timeline(case)))
    text = "Jobs are grouped by the processors that they ask for."
    by_size = _by_policy(case, "sizes", "procs_up_to")
    sections.append(
        Section("sizes", "Waits by job size", text, charts.sizes(case), by_size, pd.DataFrame())
    )
    if case.has_users():
        challenger = case.challenger()
        text = "The users who wait longest on average."
        if challenger:
            text = (
                "Each dot is a user, larger for more jobs; those above the line wait longer than "
                f"under {case.baseline}. The table lists those who lose most under {challenger}."
            )
        figure = charts.fairness(case, challenger) if challenger else None
        by_user, shown = _by_policy(case, "users", "user"), _worst_off(case, challenger)
        sections.append(Section("users", "Waits by user", text, figure, by_user, shown))
    return sections


def _by_policy(case: Case, group: str, key: str) -> pd.DataFrame:
    tables = {policy: case.changes(policy, group) for policy in case.ranking()}
    return pd.concat(tables, names=["policy", key]).drop(columns="change").reset_index()


def _worst_off(case: Case, challenger: str | None) -> pd.DataFrame:
    users = case.changes(challenger or case.ranking()[0], "users")
    loss = users["mean_wait"] - (users["baseline_wait"] if challenger else 0)
    users = users.loc[loss[loss > 0 if challenger else loss >= 0].nlargest(_MOST_USERS).index]
    columns = {"User": users.index, "Jobs": users["jobs"]}
    if challenger:
        columns[f"Mean wait, {case.baseline}"] = users["baseline_wait"].map(duration)
    return pd.DataFrame(
        columns
        | {
            "Mean wait": users["mean_wait"].map(duration),
            "Worst wait": users["max_wait"].map(duration),
            "Mean slowdown": users["mean_bsld"].map(number),
        }
    )


def gantts_shown(case: Case) -> dict[str, Gantt]:
    """The best policy's chart, the baseline's and then the others', while the page has room."""
    shown: dict[str, Gantt] = {}
    room = _GANTT_BYTES
    for policy in dict.fromkeys([case.challenger(), case.baseline, *case.ranking()]):
        if policy in case.digests and (gantt := case.digests[policy].gantt):
            room -= len(gantt.model_dump_json())
            if shown and room < 0:
                break
            shown[policy] = gantt
    return shown


def _gantt(case: Case) -> Section:
    gantts = gantts_shown(case)
    drawn = dict(list(gantts.items())[:2])
    figure, _ = new_figure(len(drawn), sharex=True)
    draw_gantts(figure.axes, drawn)
    part = f"the first window of {case.name}" if case.windows > 1 else case.name
    text = f"Where and when each job of {part} ran, coloured by its wait. White is idle."
    for policy, gantt in gantts.items():
        if gantt.left_out:
            text += f" To keep the page small, {policy} ends after {count(gantt.jobs, 'job')}."
    return Section("gantt", "Gantt chart", text, figure, widget=gantt_widget(gantts))
