"""The pybatsim scheduler. It turns Batsim's events into the kernel's, and decides nothing."""

import math
from collections.abc import Sequence
from typing import Any

from batsim.batsim import BatsimScheduler
from batsim.batsim import Job as BatsimJob
from procset import ProcSet

from batwise.drivers.handler import Scheduler
from batwise.errors import BatwiseError, warn
from batwise.platforms.hosts import Host
from batwise.platforms.machine import Machine
from batwise.platforms.simgrid import machine_of
from batwise.policies.policy import ORACLE, Policy
from batwise.prediction.runtime.predictor import Job
from batwise.prediction.runtime.scripts import blaming
from batwise.workloads.usable import id_order

_LABELS = ("user", "group", "queue", "application", "workdir")
_NO_WALLTIME = 365 * 86400.0


class Driver(BatsimScheduler):
    """It never reads a job's profile, where pybatsim leaks the true runtime.

    `machine` adds the cabinets that Batsim does not tell. `oracle` is each job's true runtime, in
    submit order, for a policy that asks for it.
    """

    def __init__(
        self, policy: Policy, machine: Machine | None = None, oracle: Sequence[float] | None = None
    ) -> None:
        super().__init__({})
        if policy.estimate == ORACLE and oracle is None:
            raise BatwiseError(
                "a scheduler on its own is not told true runtimes; for the oracle use "
                "`batwise simulate --engine batsim`"
            )
        self._policy, self._machine, self._oracle = policy, machine, oracle
        self._arrived: list[BatsimJob] = []
        self._waiting: dict[int, BatsimJob] = {}
        self._running: dict[str, int] = {}
        self._latest_submit = 0.0
        self._some_ended = self._warned = False
        self._count = 0

    def onSimulationBegins(self) -> None:
        self._scheduler = Scheduler(self._policy, self._checked_machine())
        if self.bs.dynamic_job_registration_enabled:
            self.bs.notify_registration_finished()
        if self.bs.scheduler is not self:
            # `pybatsim --protect` wraps the scheduler and does not forward this call.
            self.bs.scheduler.onNoMoreEvents = self.onNoMoreEvents

    def onJobSubmission(self, job: BatsimJob) -> None:
        self._arrived.append(job)

    def onJobCompletion(self, job: BatsimJob) -> None:
        self._scheduler.finish(self._running.pop(job.id), job.finish_time)
        self._some_ended = True
        del self.bs.jobs[job.id]  # pybatsim would keep every job for ever

    def onRequestedCall(self) -> None:
        pass

    def onNoMoreEvents(self) -> None:
        # Batsim sends notices too, and an extra decision could start jobs too early.
        if not (self._arrived or self._some_ended):
            return
        self._some_ended = False
        # Batsim sends simultaneous submissions in string order, where 10 comes before 9.
        for job in sorted(self._arrived, key=lambda job: (job.submit_time, id_order(job.id))):
            self._submit(job)
        self._arrived.clear()
        # Batsim rounds its clock to microseconds, which can put it just before a submission.
        now = max(self.bs.time(), self._latest_submit)
        with blaming(self._policy.estimate):
            started = self._scheduler.decide(now)
        for number, hosts in started:
            job = self._waiting.pop(number)
            job.allocation = ProcSet(*hosts)
            self._running[job.id] = number
            self.bs.execute_jobs([job])

    def onSimulationEnds(self) -> None:
        # Batsim leaves such jobs out of its files, and reports success.
        if left := len(self._waiting) + len(self._running) + len(self._arrived):
            raise BatwiseError(f"Batsim ended the simulation with {left:,} jobs unfinished")

    def _checked_machine(self) -> Machine:
        resources = sorted(self.bs.machines["compute"], key=lambda resource: resource["id"])
        hosts = [Host(each["name"], _properties(each)) for each in resources]
        told = machine_of(hosts, with_power=False)
        if self._machine and self._machine.procs != told.procs:
            raise BatwiseError(
                f"Batsim has {told.procs:,} compute hosts, but the scheduler was told of "
                f"{self._machine.procs:,}"
            )
        machine = self._machine or told
        if self._policy.placement == "cabinet" and not self._machine and not told.cabinets:
            warn(
                "Batsim tells of one cabinet only; if the platform has more, give it as --platform"
            )
        return machine

    def _submit(self, job: BatsimJob) -> None:
        if job.requested_resources < 1:
            self.bs.reject_jobs([job])
            return
        number = self._count
        self._count += 1
        self._latest_submit = job.submit_time
        truth = None if self._oracle is None else self._oracle[number]
        if self._scheduler.submit(self._described(number, job), truth):
            self._waiting[number] = job
        else:
            self.bs.reject_jobs([job])

    def _described(self, number: int, job: BatsimJob) -> Job:
        if job.requested_time <= 0 and not self._warned:
            self._warned = True
            warn(
                f"job {job.id} has no walltime, so it and others like it count as a year long; "
                "`batwise convert` gives them the log's largest request"
            )
        keys = job.json_dict
        labels: dict[str, Any] = {
            key: str(keys[key]) for key in _LABELS if keys.get(key) is not None
        }
        return Job(
            number,
            float(job.submit_time),
            job.requested_resources,
            float(job.requested_time) if job.requested_time > 0 else _NO_WALLTIME,
            memory=_positive(keys.get("memory"), 0.0),
            clock=_positive(keys.get("clock"), job.submit_time),
            **labels,
        )


def _properties(resource: dict[str, Any]) -> dict[str, str]:
    return {**resource.get("zone_properties", {}), **resource.get("properties", {})}


def _positive(value: Any, otherwise: float) -> float:
    return float(value if isinstance(value, int | float) and 0 < value < math.inf else otherwise)
