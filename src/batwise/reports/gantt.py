"""Gantt charts whose cost is set by their pixels, so that 250,000 jobs draw as fast as ten."""

import base64
import zlib
from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from pydantic import BaseModel

from batwise.reports.page import TEMPLATES
from batwise.reports.wording import time_unit
from batwise.schedules.schedule import Schedule

_WAITS = [
    (60, "under 1 min", "#FCE3A0"),
    (3600, "under 1 h", "#FBB061"),
    (6 * 3600, "under 6 h", "#EE6A5B"),
    (86400, "under 1 day", "#B73779"),
    (7 * 86400, "under 1 week", "#641A80"),
    (2**53, "longer", "#140E36"),
]
"""A job's colour darkens with its wait, so the chart also reads without hue."""
_MOST_JOBS = 400_000
_MOST_BOXES = 1_600_000
_PIXELS = 1200, 400


class Gantt(BaseModel):
    """A schedule packed small enough to ride in a page. A very long one keeps its first jobs."""

    hosts: int
    jobs: int
    left_out: int
    origin: float
    """The first submit time."""
    tick: float
    """Seconds in one unit of the packed times."""
    users: list[str]
    ids: list[str] | None
    """Only where the ids do not pack as numbers."""
    packed: str
    """Six columns with a value for each job, then two with one for each run of hosts."""

    @classmethod
    def of(cls, schedule: Schedule) -> Self:
        row, first, last = schedule.allocations
        ran = np.flatnonzero(schedule.jobs["start"].notna())
        boxes = np.bincount(row, minlength=len(schedule.jobs))[ran]
        kept = min(_MOST_JOBS, int(np.searchsorted(boxes.cumsum(), _MOST_BOXES, "right")))
        order = np.argsort(row, kind="stable")[: boxes[:kept].sum()]
        jobs = schedule.jobs.iloc[ran[:kept]]
        origin = float(schedule.jobs["submit"].min())
        times = jobs[["submit", "start", "finish"]].to_numpy(float) - origin
        tick = max(0.001 if (times % 1).any() else 1.0, times.max(initial=0) / 2**30)
        submit, start, finish = np.round(times / tick).T
        user, users = pd.factorize(jobs["user"])
        numbered = pd.api.types.is_integer_dtype(jobs["id"]) and jobs["id"].abs().max() < 2**30
        columns = [
            np.diff(jobs["id"], prepend=0) if numbered else np.zeros(kept),
            np.diff(submit, prepend=0),
            start - submit,
            finish - start,
            user,
            boxes[:kept],
            first[order],
            (last - first + 1)[order],
        ]
        # Bytes of equal weight lie together, because the high ones are nearly all zero.
        planes = np.concatenate(columns).astype("<i4").view(np.uint8).reshape(-1, 4).T
        return cls(
            hosts=schedule.machine.procs,
            jobs=kept,
            left_out=len(ran) - kept,
            origin=origin,
            tick=tick,
            users=list(map(str, users)),
            ids=None if numbered else list(map(str, jobs["id"])),
            packed=base64.b64encode(zlib.compress(planes.tobytes(), 4)).decode(),
        )

    def boxes(self) -> pd.DataFrame:
        """One row for each run of hosts that a job held. Times count from the first submit."""
        planes = np.frombuffer(zlib.decompress(base64.b64decode(self.packed)), np.uint8)
        values = planes.reshape(4, -1).T.copy().view("<i4").ravel().astype(np.int64)
        _, gap, wait, run, _, boxes = values[: 6 * self.jobs].reshape(6, -1)
        first, size = values[6 * self.jobs :].reshape(2, -1)
        start = gap.cumsum() + wait
        times = {"wait": wait, "start": start, "finish": start + run}
        return pd.DataFrame(
            {name: column.repeat(boxes) * self.tick for name, column in times.items()}
        ).assign(first=first, size=size)


def draw_gantts(panels: list[Axes], gantts: Mapping[str, Gantt]) -> None:
    """Draw each named schedule on one panel, over the same span of time."""
    tables = [gantt.boxes() for gantt in gantts.values()]
    span = max(np.max(boxes["finish"].to_numpy(), initial=1e-3) for boxes in tables)
    unit, unit_name = time_unit(span)
    colors = ListedColormap(["white", *(color for *_, color in _WAITS)])
    for axes, (name, gantt), boxes in zip(panels, gantts.items(), tables, strict=True):
        axes.imshow(
            _pixels(boxes, span, gantt.hosts),
            cmap=colors,
            vmin=0,
            vmax=len(_WAITS),
            origin="lower",
            extent=(0, span / unit, 0, gantt.hosts),
            aspect="auto",
            interpolation="nearest",
        )
        axes.set(title=name, ylabel="Processor")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    panels[-1].set_xlabel(f"{unit_name.capitalize()} since the first submission")
    panels[-1].figure.legend(
        handles=[Patch(color=color, label=f"Waited {label}") for _, label, color in _WAITS],
        loc="outside lower center",
        ncols=len(_WAITS),
        frameon=False,
        fontsize=7.5,
        handlelength=1,
    )


def _pixels(boxes: pd.DataFrame, span: float, hosts: int) -> np.ndarray:
    """The wait class, counted from 1, of the job at each pixel's centre."""
    width, height = _PIXELS[0], min(_PIXELS[1], hosts)
    left, right = (_pixel(boxes[edge] / span * width) for edge in ("start", "finish"))
    low = _pixel(boxes["first"] / hosts * height)
    high = _pixel((boxes["first"] + boxes["size"]) / hosts * height)
    shade = 1 + np.searchsorted([limit for limit, *_ in _WAITS], boxes["wait"], "right")
    # Boxes do not overlap, so marks at their corners sum to the picture.
    corners = np.zeros((height + 1, width + 1), np.int64)
    for y, x, sign in (low, left, 1), (low, right, -1), (high, left, -1), (high, right, 1):
        np.add.at(corners, (y, x), sign * shade)
    return corners.cumsum(0).cumsum(1)[:height, :width]


def _pixel(position: pd.Series) -> np.ndarray:
    return np.ceil(position.to_numpy() - 0.5).astype(np.int64)


def gantt_widget(gantts: Mapping[str, Gantt]) -> Markup:
    """The same chart for a browser, where it zooms down to single jobs."""
    schedules = [{"name": name, **gantt.model_dump()} for name, gantt in gantts.items()]
    return Markup(TEMPLATES.get_template("gantt.html").render(schedules=schedules, waits=_WAITS))
