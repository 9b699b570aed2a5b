"""What a site makes of a request at submission: whether it may run, and in which ways."""

import bisect
import math
import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from batwise.compiling.native import NONE
from batwise.sites.config.site import Site
from batwise.sites.jobs.requests import Request, RequestTable
from batwise.sites.model import controller, moves
from batwise.sites.model.hardware import Hardware, Listed
from batwise.sites.model.rules import YEAR, Choices, RuleBook, Rules, forbidden
from batwise.sites.model.submissions import Admission, Alternatives, Submission
from batwise.workloads.alike import numbered

_TUNING = re.compile(r"Priority(Weight\w+|MaxAge|FavorSmall|Flags)|bf_(?!licenses)\w+")


class Admissions:
    """Of all requests so far. `recorded` is the site on which the logged jobs ran."""

    def __init__(self, site: Site, recorded: Site) -> None:
        self._site, self._recorded_site = site, recorded
        self.hardware = Hardware(site, controller.billing_rule(site))
        self.rules, self.alternatives = RuleBook(site, self.hardware), Alternatives()
        self.ways: list[tuple[Any, ...]] = []
        """What the fixed part of each one's priority follows from."""
        names = dict.fromkeys(one.name for one in site.reservations)
        self.reservations = {name: number for number, name in enumerate(names)}
        self._licences, self._requeues = site.licences(), site.settings.value("JobRequeue")
        self._walls = _walltime_thresholds(site, recorded)
        self._admissions: dict[Any, Admission] = {}
        self._submissions: dict[tuple[int, int], Submission] = {}

    @cached_property
    def _recorded(self) -> "Admissions":
        site = self._recorded_site
        return self if site == self._site else Admissions(site, site)

    def hold_for(self, site: Site) -> bool:
        """Whether a changed site would admit every request just as this one has."""
        thresholds = _walltime_thresholds(site, self._recorded_site)
        fine_enough = self._walls is None or thresholds is not None
        alike = _differ_in_tuning_only(self._site, site)
        return alike and fine_enough and self.rules.accounts.counts_tests_for(site)

    def admit_logged(self, asked: RequestTable) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
        """Logged requests' submissions and time limits, and by number why any can never run.

        Those jobs did run, so a rule that would have refused one then was waived or is newer.
        """
        moved = RequestTable.of(map(self._moved, asked)) if self._site.moves else asked
        whose, firsts = moved.by_choices()
        examples = [moved[n]._replace(walltime=math.inf) for n in firsts.tolist()]
        choices = [*map(self.rules.choices, examples)]
        walltimes = np.minimum(moved.walltimes, self._cut_limits(examples)[whose])
        limits = np.minimum(walltimes, YEAR)
        if (unlimited := ~np.isfinite(walltimes)).any():
            limits[unlimited] = np.array([*map(self.rules.walltime, examples)])[whose[unlimited]]

        def admission(number: int, logged: bool) -> Admission:
            return self._admission(moved[number]._replace(walltime=float(limits[number])), logged)

        treatments = np.array([one.treatment for one in choices], np.int32)[whose]
        lengths = self._length(limits, np.searchsorted)
        which, firsts = numbered([*map(pd.Series, (treatments, moved.form_numbers, lengths))])
        admissions = [admission(number, False) for number in firsts.tolist()]
        refused = np.flatnonzero(np.array([not one.ways for one in admissions], bool)[which])
        waived = {number: admission(number, True) for number in refused.tolist()}
        which[refused] = len(admissions) + np.arange(len(refused))
        admissions += waived.values()
        submissions = self.alternatives.submit(choices, admissions, whose, which)
        submissions["resumes"] = walltimes < asked.walltimes
        return submissions, walltimes, {n: one.refusal for n, one in waived.items() if not one.ways}

    def _moved(self, request: Request) -> Request:
        """What the user would ask for at the changed site."""
        for move in self._site.moves:
            if moves.applies(move, request, self.rules.default_partition):
                other = moves.moved(move, request)
                request = other if self._admission(other, False).ways else request
        return request

    def _cut_limits(self, requests: list[Request]) -> np.ndarray:
        """The longest time limit that each may have, if that has been cut, else infinity.

        A job that needs longer then runs in parts.
        """
        new, old = (
            (site.partitions, site.qos, site.associations, site.enforces_limits())
            for site in (self._site, self._recorded_site)
        )
        longest = np.full(len(requests), math.inf)
        for number, request in enumerate(requests if new != old else ()):
            allowed = self.rules.allowed_time(request)
            if allowed < self._recorded.rules.allowed_time(request):
                longest[number] = allowed
        return longest

    def submission(self, request: Request) -> Submission | str:
        """A request's row, or why it can never run."""
        choices, admission = self.rules.choices(request), self._admission(request, False)
        key = choices.number, admission.number
        if admission.ways and key not in self._submissions:
            (row,) = self.alternatives.submit([choices], [admission], *np.zeros((2, 1), int))
            self._submissions[key] = Submission(*row.tolist())
        return admission.refusal or self._submissions[key]

    def _admission(self, request: Request, logged: bool) -> Admission:
        walltime, choices = self.rules.walltime(request), self.rules.choices(request)
        if walltime != request.walltime:
            request = request._replace(walltime=walltime)
        waived = self._recorded._refuses(request) if logged else (False,) * len(choices.rules)
        key = choices.treatment, self._length(walltime), request[5:], waived  # after `walltime`
        if (known := self._admissions.get(key)) is None:
            known = self._admissions[key] = self._admit(request, choices, waived)
        return known

    def _length(self, walltime: Any, search: Any = bisect.bisect_left) -> Any:
        """Equal for time limits that are treated alike."""
        return walltime if self._walls is None else search(self._walls, walltime)

    def _refuses(self, request: Request) -> tuple[bool, ...]:
        """For each of its choices."""
        allowed = {choice for choice, *_ in self._admission(request, False).ways}
        return tuple(n not in allowed for n in range(len(self.rules.choices(request).rules)))

    def _admit(self, request: Request, choices: Choices, waived: tuple[bool, ...]) -> Admission:
        shapes = [self._shape(request, *pair) for pair in zip(choices.rules, waived, strict=True)]
        ways, procs = [], 0
        for choice, (rules, shape) in enumerate(zip(choices.rules, shapes, strict=True)):
            if not (isinstance(rules, str) or isinstance(shape, str)):
                own = self.rules.accounts.associations[rules.association].priority
                ways.append((choice, shape.row, len(self.ways)))
                self.ways.append((request, shape, rules.partition, rules.qos, own))
                procs = procs or shape.held_cpus
        if not ways:
            return Admission(len(self._admissions), ways, Submission(), str(shapes[0]))
        submission = Submission(
            alternatives=len(ways),
            reservation=self.reservations.get(request.reservation, NONE),
            procs=procs,
            nice=max(-(2**31), min(request.nice, 2**31 - 1)),
            requeues=self._requeues if request.requeue is None else request.requeue,
        )
        return Admission(len(self._admissions), ways, submission)

    def _shape(self, request: Request, rules: Rules | str, waived: bool) -> Listed | str:
        if isinstance(rules, str):
            return rules
        shape = self.hardware.shape(request, rules.partition, rules.preemptor)
        if waived or isinstance(shape, str):
            return shape
        return forbidden(request, shape, rules, self._licences) or shape


def _walltime_thresholds(*sites: Site) -> list[float] | None:
    """The time limits at which a request's treatment may change, in order. None if at any."""
    owners: list[Any] = [one for site in sites for one in (*site.qos, *site.associations)]
    limits = [item for one in owners for item in one.limits.items()]
    relative = "SMALL_RELATIVE_TO_TIME" in sites[0].settings.value("PriorityFlags")
    if relative or any("minutes" in scope for (scope, _), _ in limits):
        return None
    walls = {cap for (_, resource), cap in limits if resource == "wall"}
    return sorted(walls | {part.max_time for site in sites for part in site.partitions})


def _differ_in_tuning_only(site: Site, other: Site) -> bool:
    """Whether they differ only in how they weigh priorities and how deep they backfill."""
    ours, theirs = ({**one.settings.given, **one.settings.parameters} for one in (site, other))
    names = {name for name, _ in ours.items() ^ theirs.items()}
    flags = {*site.settings.value("PriorityFlags")} ^ {*other.settings.value("PriorityFlags")}
    tuned = all(map(_TUNING.fullmatch, names)) and flags <= {"SMALL_RELATIVE_TO_TIME"}
    return tuned and replace(other, settings=site.settings) == site
