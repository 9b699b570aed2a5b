"""A site made ready for the kernel. One model serves any number of runs."""

import copy
import math
from typing import Any

import numpy as np
import pandas as pd

from batwise.platforms.outages import Outage, Outages
from batwise.sites.config.reservations import occurrences
from batwise.sites.config.site import Site
from batwise.sites.jobs.requests import INFERRED, requests_of
from batwise.sites.jobs.scripts import arrays_of
from batwise.sites.kernel import limits, tables
from batwise.sites.kernel.tables import Tables
from batwise.sites.model import controller
from batwise.sites.model.admission import Admissions
from batwise.sites.model.fixed_factors import FixedFactors
from batwise.sites.model.rules import YEAR
from batwise.workloads.alike import numbered
from batwise.workloads.schema import column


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
        self.site, self.epoch, self._recorded = site, epoch, recorded or site
        self.admissions = admissions = Admissions(site, self._recorded)
        self.hardware, self.rules = admissions.hardware, admissions.rules
        self.accounts = self.rules.accounts
        self._resets = controller.resets_of(site, epoch, epoch + span)
        self._reservations = self._calendar(epoch + span)
        self._span, self._boot = span, boot
        self._tune()
        self._tables: Tables | None = None

    def _tune(self) -> None:
        others = self.hardware.settings() | {
            "boot": self._boot,
            "preempts_by_qos": self.rules.preemptees.by_qos,
            "shares_cores": self._reservations["cpus"].any(),
        }
        self.settings = controller.settings_of(self.site, self.epoch, self._span, others)
        self.spread, self._factors = self.site.settings.spread(), FixedFactors(self.site)
        self._priorities: list[float] = []

    def retuned(self, site: Site) -> "SiteModel | None":
        """The model of a changed site, if it can share this one's submissions."""
        if not self.admissions.hold_for(site):
            return None
        model = copy.copy(self)
        model.site = site
        model._tune()
        return model

    def _calendar(self, until: float) -> np.ndarray:
        rows = []
        for one in self.site.reservations:
            name = self.admissions.reservations[one.name]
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
        sizes = len(self.admissions.alternatives), len(self.accounts.associations)
        old = self._tables
        tuned = old is not None and old.settings is self.settings
        if not (old and tuned and sizes == (len(old.alternatives), len(old.associations))):
            new = self.admissions.ways[len(self._priorities) :]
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
                self.admissions.alternatives.table(self._priorities),
                self.accounts.cap_tests(rules, self.site),
                old.associations
                if old and len(old.associations) == sizes[1]
                else self.accounts.tree(),
                hardware.switches,
                hardware.distances,
                *self.rules.preemptees.tables(),
                self._reservations,
                self._resets,
            )
        return old

    def submissions(self, jobs: pd.DataFrame) -> np.ndarray:
        """A row for each of a log's jobs. One that can never run has no alternatives."""
        numbers, asked = requests_of(jobs, self._recorded)
        submissions = self.admissions.admit_logged(asked)[0].take(numbers)
        submissions["array"], submissions["throttle"] = arrays_of(
            jobs.drop(columns=INFERRED, errors="ignore")
        )
        submissions["held"] = (jobs["submit"] - column(jobs, "submitted")).clip(lower=0)
        return submissions


def _extended(old: np.ndarray | None, rows: list[Any], layout: np.dtype) -> np.ndarray:
    done = 0 if old is None else len(old)
    table = np.zeros(len(rows), layout)
    if rows[done:]:
        table[done:] = np.array(rows[done:], table.dtype)
    if old is not None:
        table[:done] = old
    return table
