"""A site made ready for the kernel. One model serves any number of runs."""

import bisect
import copy
import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from batwise.compiling.native import NONE
from batwise.platforms.outages import Outage, Outages
from batwise.sites.config.reservations import occurrences
from batwise.sites.config.site import Partition, Qos, Site
from batwise.sites.jobs.requests import INFERRED, Request, RequestTable, requests_of
from batwise.sites.jobs.scripts import arrays_of
from batwise.sites.kernel import limits, tables
from batwise.sites.kernel.tables import Tables
from batwise.sites.model import controller, moves
from batwise.sites.model.accounts import Accounts
from batwise.sites.model.admission import FixedFactors, admit_alike, forbidden, walltime_thresholds
from batwise.sites.model.hardware import Hardware, Listed, licences_of
from batwise.sites.model.preemptees import Preemptees
from batwise.sites.model.submissions import Admission, Alternatives, Choices, Rules, Submission
from batwise.workloads.alike import numbered
from batwise.workloads.schema import column

YEAR = 365 * 86400.0
"""What Slurm plans with for a job without a time limit."""


class SiteModel:
    """Times count from `epoch`, a Unix time. Whatever repeats is followed for `span` seconds.

    `recorded` is the site on which the jobs ran, if this one has been changed since. `boot` is the
    seconds that a node takes to power up.
    """

    def __init__(
        self,
        site: Site,
        epoch: float = 0.0,
        span: float = 0.1 * YEAR,
        recorded: Site | None = None,
        boot: float = 0.0,
    ) -> None:
        self.site, self.epoch = site, epoch
        self.hardware = Hardware(site, controller.billing_rule(site))
        self._preemptees, self._licences = Preemptees(site), site.licences()
        self.accounts = Accounts(site, self.hardware.resources)
        self._recorded_site = recorded or site
        self._partitions = {part.name: number for number, part in enumerate(site.partitions)}
        self._default = next((part.name for part in site.partitions if part.default), "")
        self._qos = {qos.name: qos for qos in site.qos}
        self._resets = controller.resets_of(site, epoch, epoch + span)
        self._names: dict[str, int] = {}
        self._reservations = self._calendar(epoch + span)
        self._span, self._boot = span, boot
        self._requeues = site.settings.value("JobRequeue")
        self._tune()
        self._walls = walltime_thresholds(site, self._recorded_site)
        self._alternatives = Alternatives()
        self._ways: list[tuple[Any, ...]] = []
        """What the fixed part of each one's priority follows from."""
        self._known: dict[Any, Any] = {}
        self._treatments: dict[Any, int] = {}
        self._admissions: dict[Any, Admission] = {}
        # Since 23.11, a partition's lists of accounts cover their subaccounts.
        self._listed_levels = 1 if site.settings.older_than(23, 11) else None
        self._tables: Tables | None = None

    def _tune(self) -> None:
        others = self.hardware.settings() | {
            "boot": self._boot,
            "preempts_by_qos": self._preemptees.by_qos,
            "shares_cores": self._reservations["cpus"].any(),
        }
        self.settings = controller.settings_of(self.site, self.epoch, self._span, others)
        self.spread, self._factors = self.site.settings.spread(), FixedFactors(self.site)
        self._priorities: list[float] = []

    def retuned(self, site: Site) -> "SiteModel | None":
        """The model of a changed site, if it can share this one's submissions."""
        fine_enough = (
            self._walls is None or walltime_thresholds(site, self._recorded_site) is not None
        )
        if not (
            admit_alike(self.site, site) and fine_enough and self.accounts.counts_tests_for(site)
        ):
            return None
        model = copy.copy(self)
        model.site = site
        model._tune()
        return model

    @cached_property
    def _recorded(self) -> "SiteModel":
        site = self._recorded_site
        return self if site == self.site else SiteModel(site, self.epoch, 0.0)

    def _calendar(self, until: float) -> np.ndarray:
        rows = []
        for one in self.site.reservations:
            name = self._names.setdefault(one.name, len(self._names))
            mask = self.hardware.mask(one.nodes)
            nodes, sizes = self.hardware.set_of(mask), self.hardware.nodes["cpus"][mask]
            cpus = one.resources.get("cpu", 0) * (not one.guessed)
            each = math.ceil(cpus / len(sizes)) if 0 < cpus < sizes.sum() - sizes.size / 2 else 0
            flags = bool({"MAINT", "OVERLAP"} & set(one.flags)), "FLEX" in one.flags
            for start, end in occurrences(one, until):
                rows.append((start - self.epoch, end - self.epoch, name, nodes, each, *flags))
        return np.array(sorted(rows), tables.RESERVATION)

    def outages(self) -> Outages:
        """Of nodes by their numbers. No scheduler knows of one ahead."""
        numbers, epoch = self.hardware.index, self.epoch
        rows = [
            Outage(one.start - epoch, one.end - epoch, numbers[one.node], numbers[one.node], False)
            for one in self.site.outages
            if one.node in numbers
        ]
        return Outages(tuple(rows))

    def usage_rates(self, submissions: np.ndarray) -> np.ndarray:
        """What each job adds to its association's usage in a second, on the fewest nodes."""
        made = self.tables()
        if not len(made.alternatives):
            return np.zeros(len(submissions))
        first = made.alternatives[submissions["first_alternative"]]
        held = np.column_stack([first["shape"], first["partition"], submissions["procs"]])
        numbers, firsts = numbered([*map(pd.Series, held.T)])
        distinct = held[firsts]
        amounts, rule = made.asked[distinct[:, 0]], self.settings["billing"]
        amounts[:, tables.CPUS] = distinct[:, 2]
        pairs = zip(amounts.tolist(), made.prices[distinct[:, 1]].tolist(), strict=True)
        bills = np.array([limits.billing(*pair, rule, len(made.capacity)) for pair in pairs])
        return bills[numbers] * first["usage_factor"] * (submissions["alternatives"] > 0)

    def tables(self) -> Tables:
        """For every submission that has been made so far."""
        sizes = len(self._alternatives), len(self.accounts.associations)
        old = self._tables
        tuned = old is not None and old.settings is self.settings
        if not (old and tuned and sizes == (len(old.alternatives), len(old.associations))):
            new = self._ways[len(self._priorities) :]
            self._priorities += [self._factors.total(*way) for way in new]
            rules = _extended(old and old.limits, self.accounts.rules, tables.LIMIT)
            hardware, width = self.hardware, len(self.hardware.resources.names)
            self._tables = old = Tables(
                self.settings,
                hardware.resources.table,
                hardware.nodes,
                hardware.capacity,
                np.array(hardware.sets),
                hardware.prices,
                _extended(old and old.shapes, hardware.shapes, tables.SHAPE),
                _extended(old and old.asked, hardware.asked, np.dtype((float, width))),
                _extended(old and old.gres, hardware.gres, np.dtype((np.int32, width))),
                self._alternatives.table(self._priorities),
                self.accounts.cap_tests(rules, self.site),
                old.associations
                if old and len(old.associations) == sizes[1]
                else self.accounts.tree(),
                hardware.switches,
                hardware.distances,
                *self._preemptees.tables(),
                self._reservations,
                self._resets,
            )
        return old

    def submissions(self, jobs: pd.DataFrame) -> np.ndarray:
        """A row for each of a log's jobs. One that can never run has no alternatives."""
        numbers, asked = requests_of(jobs, self._recorded_site)
        submissions = self.admitted(asked)[0].take(numbers)
        submissions["array"], submissions["throttle"] = arrays_of(
            jobs.drop(columns=INFERRED, errors="ignore")
        )
        submissions["held"] = (jobs["submit"] - column(jobs, "submitted")).clip(lower=0)
        return submissions

    def admitted(self, asked: RequestTable) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
        """Logged requests' submissions and time limits, and by number why any can never run.

        Those jobs did run, so a rule that would have refused one then was waived or is newer.
        """
        moved = RequestTable.of(map(self._moved, asked)) if self.site.moves else asked
        whose, firsts = moved.by_choices()
        examples = [moved[n]._replace(walltime=math.inf) for n in firsts.tolist()]
        choices = [*map(self._choices, examples)]
        walltimes = np.minimum(moved.walltimes, self._cut_limits(examples)[whose])
        limits = np.minimum(walltimes, YEAR)
        if (unlimited := ~np.isfinite(walltimes)).any():
            limits[unlimited] = np.array([*map(self.walltime, examples)])[whose[unlimited]]

        def admission(number: int, logged: bool) -> Admission:
            return self._admission(moved[number]._replace(walltime=float(limits[number])), logged)

        treatments = np.array([one.treatment for one in choices], np.int32)[whose]
        lengths = limits if self._walls is None else np.searchsorted(self._walls, limits)
        which, firsts = numbered([*map(pd.Series, (treatments, moved.form_numbers, lengths))])
        admissions = [admission(number, False) for number in firsts.tolist()]
        refused = np.flatnonzero(np.array([not one.ways for one in admissions], bool)[which])
        waived = {number: admission(number, True) for number in refused.tolist()}
        which[refused] = len(admissions) + np.arange(len(refused))
        admissions += waived.values()
        submissions = self._alternatives.submit(choices, admissions, whose, which)
        submissions["resumes"] = walltimes < asked.walltimes
        return submissions, walltimes, {n: one.refusal for n, one in waived.items() if not one.ways}

    def _moved(self, request: Request) -> Request:
        """What the user would ask for at the changed site."""
        for move in self.site.moves:
            if moves.applies(move, request, self._default):
                other = moves.moved(move, request)
                request = other if self._admission(other, False).ways else request
        return request

    def _cut_limits(self, requests: list[Request]) -> np.ndarray:
        """The longest time limit that each may have, if that has been cut, else infinity.

        A job that needs longer then runs in parts.
        """
        new, old = (
            (site.partitions, site.qos, site.associations, site.enforces_limits())
            for site in (self.site, self._recorded_site)
        )
        longest = np.full(len(requests), math.inf)
        for number, request in enumerate(requests if new != old else ()):
            allowed = self._allowed_time(request)
            if allowed < self._recorded._allowed_time(request):
                longest[number] = allowed
        return longest

    def _allowed_time(self, request: Request) -> float:
        longest = 0.0
        for name in self._partitions.keys() & (request.partitions or self._default).split(","):
            partition = self.site.partitions[self._partitions[name]]
            rules = self._rules(request._replace(qos=request.qos.partition(",")[0]), partition)
            walls = [cap for _, _, resource, cap in rules.binding if resource == "wall"]
            walls += [partition.max_time] * ("PARTITIONTIMELIMIT" not in rules.qos.flags)
            longest = max(longest, min(walls, default=math.inf))
        return longest or math.inf

    def submission(self, request: Request) -> Submission | str:
        """A request's row, or why it can never run."""
        choices, admission = self._choices(request), self._admission(request, False)
        key = "submission", choices.number, admission.number
        if admission.ways and key not in self._known:
            (row,) = self._alternatives.submit([choices], [admission], *np.zeros((2, 1), int))
            self._known[key] = Submission(*row.tolist())
        return admission.refusal or self._known[key]

    def _admission(self, request: Request, logged: bool) -> Admission:
        walltime, choices = self.walltime(request), self._choices(request)
        if walltime != request.walltime:
            request = request._replace(walltime=walltime)
        waived = self._recorded._refuses(request) if logged else (False,) * len(choices.rules)
        key = choices.treatment, self._length(walltime), request[5:], waived  # after `walltime`
        if (known := self._admissions.get(key)) is None:
            known = self._admissions[key] = self._admit(request, choices, waived)
        return known

    def _length(self, walltime: float) -> float:
        """Equal for time limits that are treated alike."""
        return walltime if self._walls is None else bisect.bisect_left(self._walls, walltime)

    def walltime(self, request: Request) -> float:
        """The request's time limit, else the default that Slurm would give it."""
        name = (request.partitions or self._default).partition(",")[0]
        if request.walltime < math.inf or name not in self._partitions:
            return min(request.walltime, YEAR)
        partition = self.site.partitions[self._partitions[name]]
        binding = self._rules(
            request._replace(qos=request.qos.partition(",")[0]), partition
        ).binding
        walls = [cap for _, _, resource, cap in binding if resource == "wall"]
        usual = partition.default_time
        return usual if usual < math.inf else min([*walls, partition.max_time, YEAR])

    def _choices(self, request: Request) -> Choices:
        key = request[:4], request.licences
        if (known := self._known.get(key)) is None:
            rules: list[Rules | str] = []
            for name in dict.fromkeys((request.partitions or self._default).split(",")):
                for qos in dict.fromkeys(request.qos.split(",")):
                    if name in self._partitions:
                        partition = self.site.partitions[self._partitions[name]]
                        rules.append(self._rules(request._replace(qos=qos), partition))
                    else:
                        rules.append(
                            f"there is no partition {name}"
                            if name
                            else "there is no default partition"
                        )
            alike = tuple(one if isinstance(one, str) else one.treatment for one in rules)
            treatment = self._treatments.setdefault(alike, len(self._treatments))
            known = self._known[key] = Choices(len(self._known), rules, treatment)
        return known

    def _refuses(self, request: Request) -> tuple[bool, ...]:
        """For each of its choices."""
        allowed = {choice for choice, *_ in self._admission(request, False).ways}
        return tuple(n not in allowed for n in range(len(self._choices(request).rules)))

    def _admit(self, request: Request, choices: Choices, waived: tuple[bool, ...]) -> Admission:
        shapes = [self._shape(request, *pair) for pair in zip(choices.rules, waived, strict=True)]
        ways, procs = [], 0
        for choice, (rules, shape) in enumerate(zip(choices.rules, shapes, strict=True)):
            if not (isinstance(rules, str) or isinstance(shape, str)):
                own = self.accounts.associations[rules.association].priority
                ways.append((choice, shape.row, len(self._ways)))
                self._ways.append((request, shape, rules.partition, rules.qos, own))
                procs = procs or shape.held_cpus
        if not ways:
            return Admission(len(self._admissions), ways, Submission(), str(shapes[0]))
        submission = Submission(
            alternatives=len(ways),
            reservation=self._names.get(request.reservation, NONE),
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
        given = rules.partition, rules.accounts, rules.qos, rules.binding, self._licences
        return forbidden(request, shape, *given) or shape

    def _rules(self, request: Request, partition: Partition) -> Rules:
        key = request.user, request.account, request.qos, partition.name, request.licences
        if key not in self._known:
            number = self.accounts.number(request.user, request.account, partition.name)
            association = self.accounts.associations[number]
            only = association.qos[0] if len(association.qos) == 1 else "normal"
            name = request.qos or association.default_qos or only
            own, other = self._qos.get(name) or Qos(name), self._qos.get(partition.qos)
            both = [own] if other is None or other is own else [other, own]
            if {"OVERPARTQOS", "PARTITIONQOS"} & set(own.flags):
                both.reverse()
            component = self.hardware.components[self._partitions[partition.name]]
            binding, licences = self.accounts.binding(number, both), [*licences_of(request)]
            places = self.accounts.add_rules(number, binding, partition, component, licences)
            preemptee = self._preemptees.number(partition, own, both)
            preemptor = preemptee if self._preemptees.can_preempt(partition, own) else NONE
            accounts = self.site.lineage(association.account)[: self._listed_levels]
            lists = partition.allowed_accounts, partition.denied_accounts
            caps = [(isinstance(owner, tuple) and owner[0], *rest) for owner, *rest in binding]
            alike = partition.name, name, preemptor, association.priority, *caps
            alike += tuple(accounts * (lists != (("all",), ())))
            treatment = self._treatments.setdefault(alike, len(self._treatments))
            where = self._partitions[partition.name], component, min(partition.tier, 65535)
            row = 0, *where, preemptee, *places, "NORESERVE" not in own.flags, 0.0, own.usage_factor
            given = number, partition, own, binding, preemptor, accounts, row, treatment
            self._known[key] = Rules(*given)
        return self._known[key]


def _extended(old: np.ndarray | None, rows: list[Any], layout: np.dtype) -> np.ndarray:
    done = 0 if old is None else len(old)
    table = np.zeros(len(rows), layout)
    if rows[done:]:
        table[done:] = np.array(rows[done:], table.dtype)
    if old is not None:
        table[:done] = old
    return table
