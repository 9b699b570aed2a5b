"""Simulate a site's jobs, under its own priorities, steered by an order, or by a policy alone."""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from batwise.drivers.embedded import loop
from batwise.drivers.embedded.engine import Engine
from batwise.drivers.embedded.run import kinds_of, labelled
from batwise.drivers.estimates import LogEstimates
from batwise.errors import BatwiseError, warn
from batwise.files.plugins import blaming
from batwise.kernel import scoring
from batwise.kernel.views import OF_A_SITE
from batwise.policies.needs import AGENT, ORDER
from batwise.policies.policy import ORACLE, Policy
from batwise.policies.users.scheduler import Scheduler
from batwise.prediction.runtime.forecast import codes
from batwise.schedules.schedule import Schedule
from batwise.sites.config.gpu_cluster import is_gpu_cluster
from batwise.sites.config.site import SiteWorkload, counted
from batwise.sites.jobs.boot_time import boot_time
from batwise.sites.jobs.doubts import warn_of_doubts
from batwise.sites.jobs.gpu_requests import gpu_requests, lacking
from batwise.sites.kernel import step
from batwise.sites.kernel.direct import step as direct_step
from batwise.sites.kernel.direct.state import Direct, new_direct
from batwise.sites.kernel.site_factor import Steering
from batwise.sites.kernel.state import Kernel, Order, Present, new_kernel, with_space
from batwise.sites.model.agents import AgentScheduler
from batwise.sites.model.arrivals import WHOLE, Arrivals, SiteJobs, Stretch
from batwise.sites.model.gpu_results import gpu_schedule
from batwise.sites.model.model import SiteModel
from batwise.sites.model.results import Run
from batwise.sites.model.rules import YEAR
from batwise.sites.model.shown import shown_jobs
from batwise.sites.model.stepwise import SiteSimulation
from batwise.sites.model.usage import starting_usage
from batwise.workloads.allocator import release_memory
from batwise.workloads.schema import MAX_PROCS

OWN_POLICY = "slurm"


def run_site(
    workload: SiteWorkload,
    policy: Policy | None = None,
    *,
    seed: int = 0,
    steering: Steering | None = None,
) -> Schedule:
    """Without a policy, the site's own. A `seed` other than 0 jitters the controller's timers."""
    if policy is not None and is_gpu_cluster(workload):
        runs = SiteRuns(workload)
        return runs.schedule(*runs.run_directly(policy))
    return SiteRuns(workload).run(policy, seed, steering).schedule()


class SiteRuns:
    """A site made ready once for many runs. Changes of one site can share its `jobs`."""

    def __init__(self, workload: SiteWorkload, jobs: SiteJobs | None = None) -> None:
        self.workload, self.jobs = workload, jobs or SiteJobs(workload)
        self._gpu_cluster = is_gpu_cluster(workload)
        if self._gpu_cluster:
            self.jobs.requests = gpu_requests(self.jobs.table, workload.site)
            self.jobs.runtime = np.minimum(self.jobs.runtime, workload.jobs["walltime"].to_numpy())
        epoch, span = (workload.epoch or 0.0) + self.jobs.origin, self.jobs.submit.max() + YEAR / 10
        self.model = SiteModel(workload.site, epoch, span, workload.recorded, boot_time(workload))
        numbers, asked = self.jobs.requests
        self._submissions, self._walltimes, why = self.model.admissions.admit_logged(asked)
        if self._gpu_cluster:
            why = {number: lacking(asked[number]) for number in why}
        rows = np.flatnonzero((self._submissions["alternatives"] == 0)[numbers])
        refusals = pd.Series([why[number] for number in numbers[rows].tolist()], rows, dtype=object)
        self.refusals = refusals[refusals.index < self.jobs.counted]
        """Why each counted job that can never run cannot, by its row."""
        self._latest: tuple[Stretch, Arrivals] | None = None
        if jobs is None and not self._gpu_cluster:
            warn_of_doubts(workload)
            self.jobs.warn_of_dependencies(workload.name)
        if len(self.refusals) == self.jobs.counted:
            raise BatwiseError(f"{workload.name}: no job can run; {self.refusals.iloc[0]}")
        self._warn_of_refusals()

    def _warn_of_refusals(self) -> None:
        for reason, count in self.refusals.value_counts().head(5).items():
            warn(f"{self.workload.name}: {counted(count, 'job')} left out, as {reason}")

    def retuned(self, workload: SiteWorkload) -> "SiteRuns | None":
        """For the same jobs at a changed site, if they need not be admitted again."""
        if (model := self.model.retuned(workload.site)) is None:
            return None
        runs = copy.copy(self)
        runs.workload, runs.model, runs._latest = workload, model, None
        runs._warn_of_refusals()
        return runs

    def arrivals(self, stretch: Stretch = WHOLE) -> Arrivals:
        if (latest := self._latest) is None or latest[0] != stretch:
            arrivals = self.jobs.arrivals(stretch, self._submissions, self._walltimes)
            if self._gpu_cluster:
                procs = self.jobs.table["procs"].clip(upper=MAX_PROCS).to_numpy()[arrivals.rows]
                arrivals.submissions["procs"] = arrivals.jobs["procs"] = procs
            arrivals.jobs["kind"] = kinds_of(arrivals.jobs)
            begins = self.jobs.begin_of(stretch)
            if self.model.settings["share_weight"] and (begins > -np.inf or self.model.site.usage):
                at = max(begins, 0.0)
                arrivals = replace(arrivals, present=Present(usage=self.usage(at), usage_at=at))
            self._latest = latest = stretch, arrivals
            release_memory(len(arrivals.jobs))
        return latest[1]

    def usage(self, time: float) -> np.ndarray:
        """Each association's, by the log."""
        numbers, known = self.jobs.requests.numbers, self._submissions
        billed = known["association"][numbers], self.model.usage_rates(known)[numbers]
        return starting_usage(self.model, *billed, *self.jobs.logged_runs(), time)

    def run(
        self,
        policy: Policy | None = None,
        seed: int = 0,
        steering: Steering | None = None,
        *,
        explain: bool = False,
        stretch: Stretch = WHOLE,
        jitter: bool = False,
    ) -> Run:
        """With `jitter`, the seed also delays the submissions by some seconds."""
        arrivals, order, estimates = self.arrivals(stretch), None, None
        arrivals = arrivals.jittered(seed) if jitter else arrivals
        if policy is not None and policy.needs.kind != ORDER:
            return self.run_directly(policy, stretch, arrivals)[0]
        if policy is not None:
            arrivals = replace(arrivals, jobs=arrivals.jobs.copy())
            order, estimates = self._steered(policy, steering or Steering(), arrivals)
        name, tables = policy.name if policy else OWN_POLICY, self.model.tables()
        given = order, seed, arrivals.present, explain, arrivals.dependencies
        kernel = new_kernel(tables, arrivals.submissions, *given)

        def attend(kernel: Kernel) -> Kernel:
            if order:
                scoring.check(kernel.steered.scoring, order.scorer, name)
            return with_space(kernel)

        world = loop.new_world(arrivals.jobs, None, self.model.outages(), arrivals.cancellations)
        with blaming(policy and policy.estimate):
            engine = Engine(step, kernel, world, estimates)
            seconds = engine.run(attend, name)
        return Run(
            self.workload, self.jobs, stretch, arrivals, attend(engine.kernel), name, seconds
        )

    def run_directly(
        self, policy: Policy, stretch: Stretch = WHOLE, arrivals: Arrivals | None = None
    ) -> tuple[Run, Direct]:
        """With the policy in place of Slurm's two passes."""
        arrivals = arrivals or self.arrivals(stretch)
        with blaming(policy.estimate, getattr(policy.order, "path", None)):
            if policy.needs.kind == ORDER:
                engine, order = self._direct_engine(policy, arrivals)

                def attend(direct: Direct) -> Direct:
                    assert order is not None
                    scoring.check(direct.site.steered.scoring, order.scorer, policy.name)
                    return direct

                seconds = engine.run(attend, policy.name)
                attend(engine.kernel)
            else:
                own: Any = policy.order.loaded()
                scheduler = AgentScheduler(own) if policy.needs.kind == AGENT else own.new()
                simulation = self.simulation(policy, scheduler, arrivals)
                engine, seconds = simulation.engine, simulation.run(policy.name)
        given = self.workload, self.jobs, stretch, arrivals, engine.kernel.site
        return Run(*given, policy.name, seconds), engine.kernel

    def simulation(
        self, policy: Policy, scheduler: Scheduler, arrivals: Arrivals
    ) -> SiteSimulation:
        engine, _ = self._direct_engine(policy, arrivals)
        return SiteSimulation(
            engine, self.model, shown_jobs(self.model, self.jobs, arrivals), scheduler
        )

    def schedule(self, run: Run, direct: Direct) -> Schedule:
        return gpu_schedule(run, direct, self.model) if self._gpu_cluster else run.schedule()

    def _direct_engine(self, policy: Policy, arrivals: Arrivals) -> tuple[Engine, Order | None]:
        arrivals = replace(arrivals, jobs=arrivals.jobs.copy())
        order, estimates = self._steered(policy, Steering(), arrivals)
        given = order, 0, arrivals.present, False, arrivals.dependencies
        kernel = new_kernel(self.model.tables(), arrivals.submissions, *given)
        direct = new_direct(kernel, self._gpu_cluster, policy.backfill == "greedy")
        world = loop.new_world(arrivals.jobs, None, self.model.outages(), arrivals.cancellations)
        return Engine(direct_step, direct, world, estimates), order

    def _steered(
        self, policy: Policy, steering: Steering, arrivals: Arrivals
    ) -> tuple[Order | None, LogEstimates | None]:
        """The order and its estimates. What else it reads of the jobs is added to `arrivals`."""
        guard, order = policy.steering_guard(self.workload.site.steering_guard()), None
        if policy.needs.kind == ORDER:
            order = Order(policy.scorer(), self.model.spread, guard, steering)
        jobs, predictor = arrivals.jobs, policy.predictor()
        if policy.estimate == ORACLE:
            jobs["estimate"] = np.minimum(jobs["runtime"], jobs["walltime"])
        if order and order.scorer.labelled:
            order = replace(
                order,
                label=lambda bare: labelled(
                    bare, shown_jobs(self.model, self.jobs, arrivals), *OF_A_SITE
                ),
            )
        scripts = order and order.scorer.reads_scripts
        if not (scripts or predictor):
            return order, None
        table = self.jobs.table.take(arrivals.rows).reset_index(drop=True)
        times = pd.DataFrame(jobs[["submit", "runtime", "walltime"]])
        epoch = self.workload.epoch and self.model.epoch
        shown = replace(self.workload, jobs=table.assign(**times), epoch=epoch)
        if scripts:
            jobs["script"], jobs["array"] = codes.script_codes(shown), codes.array_codes(shown)
        return order, None if predictor is None else LogEstimates(predictor, shown)


def run_arrivals(
    model: SiteModel,
    submissions: np.ndarray,
    arrivals: np.ndarray,
    scorer: scoring.Scorer | None = None,
    guard: float = math.inf,
    seed: int = 0,
    present: Present | None = None,
    steering: Steering | None = None,
    explain: bool = False,
) -> Kernel:
    """The short way, without pandas. The starts are the kernel's `ledger.jobs["start"]`.

    From a `present`, the run ends when the awaited job starts or the work allowed is spent, and
    the site's past outages do not apply. `kernel.state["now"]` is the time that it reached.
    """
    order = Order(scorer, model.spread, guard, steering or Steering()) if scorer else None
    kernel = new_kernel(model.tables(), submissions, order, seed, present, explain)
    world = loop.new_world(arrivals, None, None if present else model.outages())
    if present:
        world.state["awaited"] = present.awaited
    engine = Engine(step, kernel, world)
    while engine.advance(4096) and kernel.state["work"] < kernel.state["most_work"]:
        engine.use(with_space(engine.kernel))
    return engine.kernel
