"""Join what holds for each user with what each request comes to, as the kernel's rows.

A large log has few of either and many pairs of them, so only the pairs are made by column.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from batwise.compiling.native import NONE, layout
from batwise.sites.kernel.tables import ALTERNATIVE, SUBMISSION
from batwise.sites.model.rules import Choices, Rules

_WAY = layout(choice="i8", shape="i4", number="i4")


class Submission(NamedTuple):
    """A row of the kernel's submissions."""

    first_alternative: int = 0
    alternatives: int = 0
    association: int = 0
    array: int = NONE
    throttle: int = 0
    reservation: int = NONE
    procs: int = 1
    condition: int = NONE
    first_trigger: int = NONE
    nice: int = 0
    held: float = 0.0
    aged: float = 0.0
    requeues: bool = True
    resumes: bool = False


class Admission(NamedTuple):
    """What a request comes to, for all users who are treated alike."""

    number: int
    ways: list[tuple[int, int, int]]
    """Each choice by which it can run, with its shape and its number among all ways."""
    submission: Submission
    """But for its association and its first alternative."""
    refusal: str = ""
    """Why it has no ways."""


class Alternatives:
    """The kernel's table of them. A pair that comes again keeps its rows."""

    def __init__(self) -> None:
        self._rows, self._ways = np.zeros(0, ALTERNATIVE), np.zeros(0, np.int32)
        self._firsts: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def table(self, priorities: Sequence[float]) -> np.ndarray:
        """With the fixed part of each way's priority."""
        table = self._rows.copy()
        table["priority"] = np.array(priorities, float)[self._ways]
        return table

    def submit(
        self,
        choices: Sequence[Choices],
        admissions: Sequence[Admission],
        whose: np.ndarray,
        which: np.ndarray,
    ) -> np.ndarray:
        """The submission of each pair of `choices[whose]` and `admissions[which]`."""
        submissions = np.array([one.submission for one in admissions], SUBMISSION).take(which)
        runs = np.flatnonzero(submissions["alternatives"])
        whose, which, counts = whose[runs], which[runs], submissions["alternatives"][runs]
        keys = _numbers(choices)[whose] << 32 | _numbers(admissions)[which]
        keys, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        known = np.array([self._firsts.get(key, NONE) for key in keys.tolist()], np.int64)
        new = known == NONE
        sizes = counts[firsts[new]]
        known[new] = len(self) + _starts(sizes)
        self._firsts.update(zip(keys[new].tolist(), known[new].tolist(), strict=True))

        rules = [one for each in choices for one in each.rules]
        first_rule = _starts([len(each.rules) for each in choices])[whose]
        ways = np.array([way for one in admissions for way in one.ways], _WAY)
        first_way = _starts([len(one.ways) for one in admissions])[which]
        owners = np.array([isinstance(one, Rules) and one.association for one in rules], np.int32)
        submissions["association"][runs] = owners[first_rule + ways["choice"][first_way]]
        submissions["first_alternative"][runs] = known[places]

        added = (first_way[firsts[new]] - _starts(sizes)).repeat(sizes) + np.arange(sizes.sum())
        self._add(rules, first_rule[firsts[new]].repeat(sizes), ways[added])
        return submissions

    def _add(self, rules: list[Rules | str], first_rules: np.ndarray, ways: np.ndarray) -> None:
        if len(ways):
            blank = np.zeros((), ALTERNATIVE).item()
            rows = [one.alternative if isinstance(one, Rules) else blank for one in rules]
            added = np.array(rows, ALTERNATIVE).take(first_rules + ways["choice"])
            added["shape"] = ways["shape"]
            self._rows = np.concatenate([self._rows, added], dtype=ALTERNATIVE)
            self._ways = np.r_[self._ways, ways["number"]]


def _numbers(things: Sequence[Choices | Admission]) -> np.ndarray:
    return np.array([one.number for one in things], np.int64)


def _starts(sizes: Any) -> np.ndarray:
    return np.cumsum(sizes, dtype=np.int64) - np.asarray(sizes, np.int64)
