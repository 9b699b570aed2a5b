"""The kernel for a driver that hears of jobs one at a time, as Batsim's does."""

from batwise.errors import BatwiseError
from batwise.kernel import decisions, state
from batwise.kernel.compiling import compiled
from batwise.platforms.machine import Machine
from batwise.policies.policy import ORACLE, Policy
from batwise.prediction.runtime.predictor import Job, Predictor

Hosts = list[tuple[int, int]]
"""Runs of host ids, first and last."""

_UNLIMITED = 1e12
_submit = compiled(decisions.submit)
_finish = compiled(decisions.finish)
_decide = compiled(decisions.decide)


class Estimates:
    """Keeps a predictor told of what the kernel has seen, and asks it about new jobs."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._unfinished: dict[int, Job] = {}
        self._told = 0

    def of(self, job: Job, kernel: state.Kernel) -> float:
        ledger, predictor = kernel.ledger, self._predictor
        events = int(ledger.state["events"])
        for event in ledger.journal[self._told : events].tolist():
            if event >= 0:
                predictor.started(self._unfinished[event], float(ledger.jobs[event]["start"]))
            else:
                entry = ledger.jobs[~event]
                start, end = float(entry["start"]), float(entry["end"])
                predictor.finished(self._unfinished.pop(~event), end, end - start)
        self._told = events
        self._unfinished[job.number] = job
        estimate = float(predictor.submitted(job))
        if estimate != estimate:
            raise BatwiseError(f"{type(predictor).__name__} predicted NaN for a job")
        # Whole seconds, as in the simulator behind the published EASY++ figures.
        return (
            job.walltime if estimate >= job.walltime else min(max(estimate, 1.0) // 1, job.walltime)
        )


class Scheduler:
    """Takes the events of one instant in any order, and applies them as the engine would."""

    def __init__(self, policy: Policy, machine: Machine) -> None:
        self._oracle = policy.estimate == ORACLE
        self._name, self._rules = policy.name, policy.rules(machine)
        self._kernel = state.new_kernel(self._rules, 1024)
        predictor = policy.predictor()
        self._estimates = None if predictor is None else Estimates(predictor)
        self._users: dict[str, int] = {}
        self._kinds: dict[tuple[str, int, float], int] = {}
        self._submitted: list[tuple[Job, float | None]] = []
        self._finished: list[tuple[float, int]] = []
        self.decide(0.0)  # compile now, not while a peer waits

    def submit(self, job: Job, estimate: float | None = None) -> bool:
        """Jobs come numbered 0, 1, 2... by submit time and id. False means rejected.

        `estimate` is for the oracle alone, which a driver that holds the log must supply.
        """
        if self._oracle != (estimate is not None):
            raise BatwiseError(
                "a scheduler is not told true runtimes; for the oracle use `batwise simulate`"
            )
        self._submitted.append((job._replace(walltime=min(job.walltime, _UNLIMITED)), estimate))
        return job.procs <= self._rules.machine.procs

    def finish(self, number: int, now: float) -> None:
        self._finished.append((now, number))

    def decide(self, now: float) -> list[tuple[int, Hosts]]:
        """The jobs to start now, and where."""
        for end, number in sorted(self._finished):
            _finish(self._kernel, number, float(end))
        for job, estimate in self._submitted:
            self._queue(job, estimate)
        self._finished, self._submitted = [], []
        self._kernel = kernel = state.with_space_to_decide(self._kernel)
        before = kernel.hosts.state["grants"]
        _decide(kernel, float(now))
        state.check_scores(kernel, self._rules, self._name)
        started: dict[int, Hosts] = {}
        for job, first, stop in kernel.hosts.grants[before : kernel.hosts.state["grants"]].tolist():
            started.setdefault(job, []).append((first, stop - 1))
        return list(started.items())

    def _queue(self, job: Job, estimate: float | None) -> None:
        capacity = len(self._kernel.ledger.jobs)
        if job.number == capacity:
            larger = state.new_kernel(self._rules, 2 * capacity)
            self._kernel = state.carried_over(self._kernel, larger)
        procs = min(job.procs, self._rules.machine.procs + 1)
        if self._estimates and procs <= self._rules.machine.procs:
            estimate = self._estimates.of(job, self._kernel)
        user = self._users.setdefault(job.user, len(self._users))
        kind = self._kinds.setdefault((job.user, job.procs, job.walltime), len(self._kinds))
        walltime = float(job.walltime)
        _submit(self._kernel, float(job.submit), procs, walltime, estimate or walltime, user, kind)
