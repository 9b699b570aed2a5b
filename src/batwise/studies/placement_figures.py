"""The two figures of the placement study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from batwise.reports.figures import COLORS, GREY, legend_below, new_figure
from batwise.schedules.metrics import cabinets_used, locality_factor, stretch
from batwise.schedules.schedule import Schedule

METRICS = {
    "run": "Runtime (s)",
    "wait": "Wait (s)",
    "stretch": "Stretch",
    "locality": "Locality factor",
}
_LINES = {"any": GREY, "contiguous": COLORS[0], "cabinet": COLORS[2]}
_SPREAD = {"1 cabinet": "#FCE3A0", "2 cabinets": "#EE8A5B", "3 or more": "#8C2981"}
_MOST_SIZES = 6


def job_table(runs: Mapping[str, Schedule]) -> pd.DataFrame:
    """The completed jobs of every placement, with the paper's metrics."""
    tables = [
        run.completed().assign(placement=name, stretch=stretch, locality=locality_factor(run))
        for name, run in runs.items()
    ]
    jobs = pd.concat(tables, ignore_index=True)
    return jobs.astype({"placement": pd.CategoricalDtype(list(runs))})


def schedules(runs: Mapping[str, Schedule], jobs: pd.DataFrame) -> Figure:
    """A Gantt chart for each placement, over the wait summed as jobs start."""
    figure, (*charts, below) = new_figure(len(runs) + 1, height=9.0, sharex=True)
    for axes, (name, run) in zip(charts, runs.items(), strict=True):
        _draw_gantt(axes, run)
        axes.set(title=name, ylabel="Host")
        started = jobs[jobs["placement"] == name].sort_values("start")
        total = started["wait"].cumsum()
        below.step(started["start"], total, where="post", color=_LINES[name], label=name)
    below.set(xlim=(0, jobs["finish"].max()), xlabel="Time (s)", ylabel="Cumulative wait (s)")
    below.legend(frameon=False, loc="upper left")
    spread = [Patch(color=color, label=f"In {label}") for label, color in _SPREAD.items()]
    figure.legend(handles=spread, loc="outside upper center", ncols=len(spread), frameon=False)
    return figure


def _draw_gantt(axes: Axes, run: Schedule) -> None:
    row, first, last = run.allocations
    start, finish = (run.jobs[edge].to_numpy()[row] for edge in ("start", "finish"))
    corners = np.array([[start, first], [finish, first], [finish, last + 1], [start, last + 1]])
    colors = np.array(list(_SPREAD.values()))[cabinets_used(run)[row].clip(1, len(_SPREAD)) - 1]
    boxes = PolyCollection(
        list(corners.transpose(2, 0, 1)), facecolors=colors, edgecolors="#555", linewidths=0.15
    )
    boxes.set_rasterized(True)
    axes.add_collection(boxes)
    for host in np.flatnonzero(np.diff(run.machine.cabinets or (0,))) + 1:
        axes.axhline(float(host), color="black", linewidth=0.5)
    axes.set(ylim=(0, run.machine.procs))
    axes.grid(False)


def histograms(jobs: pd.DataFrame) -> Figure:
    """A row for each job size, the commonest if there are many, and a column for each metric."""
    sizes = sorted(jobs["procs"].value_counts().index[:_MOST_SIZES])
    figure, grid = new_figure(
        len(sizes), len(METRICS), height=1.2 + 1.9 * len(sizes), squeeze=False
    )
    for row, size in zip(grid, sizes, strict=True):
        alike = jobs[jobs["procs"] == size]
        for axes, (metric, label) in zip(row, METRICS.items(), strict=True):
            values = [alike[metric][alike["placement"] == name] for name in _LINES]
            edges = _edges(jobs[metric] if metric == "locality" else alike[metric])
            axes.hist(values, edges, color=list(_LINES.values()), label=list(_LINES))
            axes.set(xlabel=label)
            axes.locator_params(integer=True, nbins=5)
            axes.grid(False, axis="x")
        row[0].set(ylabel=f"Jobs of {size} hosts")
    legend_below(grid[0, 0])
    return figure


def _edges(values: pd.Series) -> np.ndarray:
    low, high = values.min(), values.max()
    if (values % 1 == 0).all() and high - low < 8:
        return np.arange(low - 0.5, high + 1)
    # A floor on the width, or microseconds of latency would fill the whole axis.
    return np.linspace(low, max(high, 1.1 * low), 9)
