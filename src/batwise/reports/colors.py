"""One colour for each policy, in every figure of a report."""

import itertools
from collections.abc import Sequence

from batwise.reports.comparison import Case
from batwise.reports.figures import COLORS, GREY
from batwise.schedules.logged import LOGGED

Colors = dict[str, str]

_BLUE, _VERMILION, _GREEN, _PINK, _ORANGE, _SKY, _BLACK = COLORS
_MORE = "#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#8C564B", "#117733"
_USUAL = {"kbj-slowdown": _BLUE, "tuned": _VERMILION, "saf": _ORANGE, "kbj": _SKY, "spt": _GREEN}
"""These keep their colours from one report to the next, too."""
_MOST_FEATURED = 4


def policy_colors(cases: Sequence[Case]) -> Colors:
    """The baseline is grey and the logged schedule black. The plainest go to the featured."""
    names = dict.fromkeys(
        [name for case in cases for name in featured(case)]
        + [name for case in cases for name in case.digests]
    )
    colors = {name: _USUAL[name] for name in names if name in _USUAL}
    colors |= {cases[0].baseline: GREY, LOGGED: _BLACK}
    free = itertools.cycle([color for color in (*COLORS, *_MORE) if color not in colors.values()])
    return colors | {name: next(free) for name in names if name not in colors}


def featured(case: Case) -> list[str]:
    """The few policies that a crowded figure draws in colour: the baseline and the best."""
    ranking = case.ranking()
    picks = [case.baseline, case.challenger(), *ranking[:1], *case.spotlight, *ranking]
    return [name for name in dict.fromkeys(picks) if name in ranking][:_MOST_FEATURED]
