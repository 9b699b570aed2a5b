"""The figures of a comparison. A few policies are drawn in colour, and the rest as context."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from batwise.reports.comparison import Case, is_oracle
from batwise.reports.digest import LEVELS, means
from batwise.reports.figures import COLORS, GREY, PALE, legend_below, new_figure
from batwise.reports.verdict import gentler_policy, size_class
from batwise.reports.wording import time_unit

_MOST_FEATURED = 4
_WAIT_TICKS = {1: "1 s", 60: "1 min", 3600: "1 h", 86400: "1 day", 30 * 86400: "30 days"}
_MORE_WAIT_TICKS = {10: "10 s", 600: "10 min", 6 * 3600: "6 h", 7 * 86400: "1 week"}


def featured(case: Case) -> dict[str, str]:
    """The baseline and the best policies, each with its colour."""
    ranking = case.ranking()
    if not case.challenger():
        return dict(zip(ranking[:_MOST_FEATURED], COLORS, strict=False))
    picks = [case.baseline, case.challenger(), *case.spotlight, gentler_policy(case), *ranking]
    names = list(dict.fromkeys(filter(None, picks)))[:_MOST_FEATURED]
    return dict(zip(names, (GREY, *COLORS), strict=False))


def tradeoff(case: Case) -> Figure:
    figure, axes = new_figure(height=4.2)
    colors, policies = featured(case), case.ranking()
    worst = np.array([max(1.0, case.digests[name]["max_wait"]) for name in policies])
    slowdown = np.array([case.digests[name]["mean_bsld"] for name in policies])
    unit, unit_name = time_unit(min(worst.min(), 86400))
    axes.scatter(
        worst / unit, slowdown, 55, [colors.get(name, PALE) for name in policies], zorder=3
    )
    axes.set(xscale="log", yscale="log", title=case.name)
    axes.set(xlabel=f"Worst wait ({unit_name})", ylabel="Mean bounded slowdown")
    axes.margins(0.15, 0.12)
    # The staircase passes through the policies that no other beats on both counts.
    real = [at for at in np.argsort(worst) if not is_oracle(policies[at])]
    lowest = np.minimum.accumulate(slowdown[real])
    axes.step(worst[real] / unit, lowest, where="post", color=PALE, linewidth=1)
    _name_points(axes, policies, np.column_stack([worst / unit, slowdown]), colors)
    return figure


def _name_points(axes: Axes, names: list[str], points: np.ndarray, colors: dict[str, str]) -> None:
    """Put each name in the nearest place beside its point that covers no name and no point."""
    axes.autoscale_view()
    places = (axes.transScale + axes.transLimits).transform(points)
    height = 0.045
    taken = [(x - 0.006, x + 0.006, y) for x, y in places]
    for name, point, (x, y) in zip(names, points, places, strict=True):
        width = 0.0085 * len(name)
        options = [
            (left, left + width, y + step * height)
            for step in sorted(range(-12, 13), key=abs)
            for left in (x + 0.013, x - 0.013 - width)
        ]
        free = (
            (left, right, level)
            for left, right, level in options
            if left > 0
            and right < 1
            and 0.02 < level < 0.98
            and not any(
                a < right and left < b and abs(c - level) < 0.99 * height for a, b, c in taken
            )
        )
        left, right, level = next(free, options[0])
        taken.append((left, right, level))
        leader = {"arrowstyle": "-", "color": PALE, "shrinkA": 0, "relpos": (left < x, 0.5)}
        axes.annotate(
            name,
            tuple(point),
            (left if left > x else right, level),
            textcoords="axes fraction",
            ha="left" if left > x else "right",
            va="center",
            fontsize=9,
            bbox={"color": "white", "pad": 0.5},
            zorder=2.5,
            color="black" if name in colors else GREY,
            arrowprops=leader if level != y else None,
        )


def ratios(cases: Sequence[Case]) -> Figure:
    """Each policy's slowdown over the baseline's, with its interval, beside its worst wait."""
    policies = list(dict.fromkeys(name for case in cases for name in case.ranking()))
    height = 0.9 + 0.12 * len(cases) + len(policies) * (0.18 + 0.07 * len(cases))
    figure, (left, right) = new_figure(1, 2, height=height, sharey=True, width_ratios=(3, 2))
    for position, case in enumerate(cases):
        names = case.ranking()
        shift = 0.7 * ((position + 0.5) / len(cases) - 0.5)
        rows = [policies.index(name) + shift for name in names]
        value, low, high = np.array([case.ratio(name, "bsld") for name in names]).T
        style = {"color": COLORS[position % len(COLORS)], "linestyle": "", "markersize": 5}
        style["marker"] = "osD^vP"[position % 6]
        left.hlines(rows, low, high, color=style["color"], linewidth=1.2)
        left.plot(value, rows, label=case.name, **style)
        right.plot([max(1, case.digests[name]["max_wait"]) / 3600 for name in names], rows, **style)
    left.axvline(1, color=GREY, linewidth=1)
    left.set(xscale="log", xlabel=f"Mean bounded slowdown over that of {cases[0].baseline}")
    left.set_yticks(range(len(policies)), policies)
    left.invert_yaxis()
    right.set(xscale="log", xlabel="Worst wait (hours)")
    if len(cases) > 1:
        legend_below(left)
    return figure


def distributions(case: Case) -> Figure:
    figure, (left, right) = new_figure(1, 2, sharey=True)
    colors = featured(case)
    for policy in case.ranking():
        digest = case.digests[policy]
        style = {"color": colors.get(policy, PALE), "linewidth": 0.8, "linestyle": "-"}
        if policy in colors:
            style |= {"linewidth": 1.8, "zorder": 3, "label": policy}
            style["linestyle"] = ("-", "-", "--", ":")[list(colors).index(policy)]
        for axes, above in (left, digest.bsld_above), (right, digest.wait_above):
            reached = min(len(LEVELS), sum(map(bool, above)) + 1)
            axes.plot(LEVELS[:reached], 100 * np.array(above[:reached]) / digest["jobs"], **style)
    most_jobs = max(case.digests[policy]["jobs"] for policy in colors)
    left.set(ylim=(50 / most_jobs, 120), yscale="log", ylabel="Jobs above (%)")
    left.set(xscale="log", xlabel="Bounded slowdown")
    right.set(xscale="log", xlabel="Wait")
    _mark_waits(right, "x")
    legend_below(left)
    return figure


def _mark_waits(axes: Axes, side: str) -> None:
    axis = getattr(axes, f"{side}axis")
    low, high = getattr(axes, f"get_{side}lim")()
    marks = _WAIT_TICKS | (_MORE_WAIT_TICKS if side == "y" or high < 1e4 * low else {})
    ticks = {at: label for at, label in sorted(marks.items()) if low <= at <= high}
    if len(ticks) > 1:
        axis.set_ticks(list(ticks), list(ticks.values()))
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_label_text(f"{axis.get_label_text()} (seconds)")


def timeline(case: Case) -> Figure:
    figure, (top, bottom) = new_figure(2, height=4.8, sharex=True)
    drawn = list(featured(case).items())[:2]
    origin = min(case.digests[policy].times[0] for policy, _ in drawn)
    unit, unit_name = time_unit(max(case.digests[name].times[-1] for name, _ in drawn) - origin)
    for policy, color in drawn:
        digest = case.digests[policy]
        edges, lengths = (np.array(digest.times) - origin) / unit, np.diff(digest.times).clip(1e-9)
        for axes, integral in (top, digest.busy), (bottom, digest.queued):
            axes.stairs(
                np.diff(integral) / lengths, edges, baseline=None, color=color, label=policy
            )
    top.set(ylabel="Utilization", ylim=(0, 1.03))
    top.yaxis.set_major_formatter(PercentFormatter(1))
    bottom.set(ylabel="Jobs in the queue", ylim=(0, None))
    bottom.set_xlabel(f"{unit_name.capitalize()} since the first submission")
    legend_below(top)
    return figure


def sizes(case: Case) -> Figure:
    figure, panels = new_figure(1, 2, height=4.0)
    colors = featured(case)
    powers = sorted({power for policy in colors for power in case.digests[policy].sizes})
    for (policy, color), marker in zip(colors.items(), "osD^", strict=False):
        table = means(case.digests[policy].sizes).reindex(powers)
        for axes, column in zip(panels, ("mean_wait", "max_wait"), strict=True):
            waits = table[column].clip(1).to_numpy()
            axes.plot(waits, color=color, marker=marker, markersize=4, label=policy)
    for axes, label in zip(panels, ("Mean wait", "Worst wait"), strict=True):
        axes.set(yscale="log", xlabel="Processors", ylabel=label)
        axes.set_xticks(range(len(powers)), map(size_class, powers), rotation=45, ha="right")
        _mark_waits(axes, "y")
    legend_below(panels[0])
    return figure


def fairness(case: Case, challenger: str) -> Figure:
    policies = [name for name in case.ranking() if name != case.baseline]
    figure, (left, right) = new_figure(1, 2, height=max(4.2, 1.4 + 0.22 * len(policies)))
    users = case.changes(challenger, "users")
    waits = users[["baseline_wait", "mean_wait"]].clip(1)
    shares = np.array(
        [
            [(change == kind).mean() for kind in (-1, 0, 1)]
            for change in (case.changes(name, "users")["change"] for name in policies)
        ]
    )
    kinds = ("Waits less", COLORS[0]), ("About the same", PALE), ("Waits longer", COLORS[1])
    for position, (label, color) in enumerate(kinds):
        some = users["change"] == position - 1
        areas = 6 + 90 * np.sqrt(users["jobs"][some] / users["jobs"].max())
        left.scatter(*waits[some].to_numpy().T, areas, color, alpha=0.6, lw=0, rasterized=True)
        begins = shares[:, :position].sum(1)
        right.barh(range(len(policies)), shares[:, position], 0.7, begins, color=color, label=label)
    span = waits.min(axis=None) / 1.5, waits.max(axis=None) * 1.5
    left.plot(span, span, color=GREY, linewidth=0.8)
    left.set(xscale="log", yscale="log", xlim=span, ylim=span)
    left.set(xlabel=f"User's mean wait, {case.baseline}", ylabel=f"User's mean wait, {challenger}")
    _mark_waits(left, "x")
    _mark_waits(left, "y")
    right.set_yticks(range(len(policies)), policies)
    right.set(xlabel=f"Users, against {case.baseline}", xlim=(0, 1))
    right.set_ylim(max(len(policies), 4) - 0.4, -0.6)
    right.xaxis.set_major_formatter(PercentFormatter(1))
    legend_below(right)
    return figure
