"""The page and the plots of a backtest."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from batwise.files.outputs import StrPath
from batwise.prediction.wait.estimator import to_log_minutes
from batwise.prediction.wait.scores import shown_scores, who_waited
from batwise.reports import wording
from batwise.reports.figures import COLORS, GREY, new_figure
from batwise.reports.page import Section, write_report
from batwise.workloads.workload import Workload

_TICKS = {"0": 0, "1 min": 60, "10 min": 600, "1 h": 3600, "6 h": 21600, "2 d": 172800}
_PERIODS = 40


def write_wait_report(
    folder: StrPath,
    workload: Workload,
    scores: pd.DataFrame,
    predictions: Mapping[str, pd.DataFrame],
    figure_format: str,
) -> None:
    best = scores.sort_values("log_mae").iloc[0]
    answer = (
        f"{best['model']} has the lowest error: its predictions are typically off by a factor of "
        f"{np.exp(best['log_mae']):.1f}, and its 80% interval holds "
        f"{wording.percent(best['coverage_80'])} of the waits. {who_waited(scores)}"
    )
    everything = pd.concat(predictions, names=["model"]).reset_index("model")
    sections = [
        Section(
            "scores",
            "Scores",
            "Each job of the log's last 40% is predicted from what was known at its submission. "
            "The log error is the mean distance between ln(1 + minutes) of prediction and wait.",
            table=scores,
            shown=pd.DataFrame(shown_scores(scores)),
        ),
        Section(
            "predictions",
            "Predicted against actual",
            "Darker cells hold more jobs, and a perfect model has all of them on the diagonal.",
            figure=_agreement(predictions),
            table=everything,
            shown=pd.DataFrame(),
        ),
        Section(
            "over-time",
            "Over time",
            "A model that only does well in quiet periods is of little use.",
            figure=_over_time(predictions),
        ),
    ]
    write_report(
        folder,
        title=f"Queue wait prediction on {workload.name}",
        answer=answer,
        sections=sections,
        inputs=[workload],
        figure_format=figure_format,
    )


def _mark_waits(axis: Any, top: float) -> None:
    ticks = {label: at for label, wait in _TICKS.items() if (at := to_log_minutes(wait)) <= top}
    axis.set_ticks(list(ticks.values()), list(ticks))


def _agreement(predictions: Mapping[str, pd.DataFrame]) -> Figure:
    columns = min(3, len(predictions))
    rows = -(-len(predictions) // columns)
    options: dict[str, Any] = {"sharey": True, "squeeze": False}
    figure, grid = new_figure(rows, columns, width=3.3 * columns, height=3.4 * rows, **options)
    top = float(to_log_minutes(max(600, next(iter(predictions.values()))["wait"].max())))
    for axes, (name, table) in zip(grid.flat, predictions.items(), strict=False):
        points = (to_log_minutes(table[key]).clip(max=top) for key in ("wait", "median"))
        colours = {"cmap": "Blues", "norm": LogNorm(0.5, max(2, len(table) / 30))}
        axes.hist2d(*points, bins=36, range=[(0, top)] * 2, rasterized=True, **colours)
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
        axes.set(title=name, xlabel="actual wait")
        _mark_waits(axes.xaxis, top)
        axes.tick_params("x", labelrotation=45)
    for axes in grid[:, 0]:
        axes.set_ylabel("predicted wait")
        _mark_waits(axes.yaxis, top)
    for axes in grid.flat[len(predictions) :]:
        axes.remove()
    return figure


def _over_time(predictions: Mapping[str, pd.DataFrame]) -> Figure:
    figure, (errors, coverage) = new_figure(2, sharex=True)
    for position, (name, table) in enumerate(predictions.items()):
        lines = pd.DataFrame(
            {
                "day": (table["submit"] - table["submit"].iloc[0]) / 86400,
                "error": np.abs(to_log_minutes(table["median"]) - to_log_minutes(table["wait"])),
                "covered": 100.0 * table["wait"].between(table["low"], table["high"]),
            }
        )
        means = lines.groupby(np.arange(len(lines)) * _PERIODS // len(lines)).mean()
        style = {"color": [*COLORS, GREY][position], "linewidth": 1.3}
        errors.plot(means["day"], means["error"], label=name, **style)
        coverage.plot(means["day"], means["covered"], **style)
    errors.set(ylabel="log error", ylim=(0, None))
    coverage.axhline(80, color=GREY, linestyle="--", linewidth=1)
    coverage.set(ylabel="waits in the 80% interval (%)", xlabel="days into the test", ylim=(0, 102))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure
