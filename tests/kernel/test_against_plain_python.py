"""The kernel against the rules written the slow and obvious way."""

import inspect
import math

import pytest
from made import starts

from batwise.drivers.checking import crowded_log, hosts_of
from batwise.drivers.simulation import simulate
from batwise.policies.orders import BUILT_IN, Request


class PlainScheduler:
    def __init__(self, log, order, backfill, contiguous, guard):
        self.jobs, self.size = list(log.jobs.itertuples()), log.procs
        self.order, self.backfill, self.contiguous, self.guard = order, backfill, contiguous, guard
        self.starts, self.hosts = [-1] * len(self.jobs), [[] for _ in self.jobs]
        self.running, self.waiting = [], []
        arriving = list(self.jobs)
        while arriving or self.running:
            self.now = min([job.submit for job in arriving[:1]] + list(map(self.end, self.running)))
            self.running = [job for job in self.running if self.end(job) > self.now]
            while arriving and arriving[0].submit == self.now:
                job = arriving.pop(0)
                self.waiting += [job] * (job.procs <= self.size)
            self.decide()

    def end(self, job):
        return self.starts[job.Index] + min(job.runtime, job.walltime)

    def score(self, job):
        request = Request(max(1, job.submit - self.jobs[0].submit), *[job.walltime] * 2, job.procs)
        arguments = (request, self.now - job.submit)[
            : len(inspect.signature(self.order).parameters)
        ]
        return self.order(*arguments), job.Index

    def pick(self, job, busy):
        free = [host for host in range(self.size) if host not in busy]
        for first in range(len(free) - job.procs + 1):
            chosen = free[first : first + job.procs]
            if not self.contiguous or chosen[-1] - chosen[0] < job.procs:
                return chosen
        return None

    def holdings(self):
        return [
            (self.now, self.starts[job.Index] + job.walltime, self.hosts[job.Index])
            for job in self.running
        ]

    def place(self, job, time, held):
        """The hosts that the job gets if it can run from `time` beside all that is held."""
        during = [item for item in held if item[0] < time + job.walltime and time < item[1]]
        if self.contiguous:
            return self.pick(job, {host for *_, ids in during for host in ids})
        for moment in [time] + [start for start, *_ in during if start > time]:
            if job.procs + sum(len(ids) for a, b, ids in during if a <= moment < b) > self.size:
                return None
        if time > self.now:
            return range(job.procs)
        return self.pick(job, {host for *_, ids in self.holdings() for host in ids})

    def reservation(self, job, held):
        for time in sorted({self.now} | {end for _, end, _ in held}):
            if ids := self.place(job, time, held):
                return time, time + job.walltime, ids

    def start(self, job, reserved):
        ids = self.place(job, self.now, self.holdings() + reserved)
        if ids:
            self.starts[job.Index], self.hosts[job.Index] = self.now, ids
            self.waiting.remove(job)
            self.running.append(job)
        return ids

    def decide(self):
        overdue = [job for job in self.waiting if self.now - job.submit > self.guard]
        queue = overdue + sorted(set(self.waiting) - set(overdue), key=self.score)
        reserved = []
        if self.backfill == "conservative":
            for job in queue:
                if not self.start(job, reserved):
                    reserved.append(self.reservation(job, self.holdings() + reserved))
            return
        while queue and self.start(queue[0], []):
            queue.pop(0)
        if queue and self.backfill != "none":
            if self.backfill == "easy":
                reserved = [self.reservation(queue[0], self.holdings())]
            for job in sorted(queue[1:], key=self.score):
                self.start(job, reserved)


@pytest.mark.parametrize("placement", ["any", "contiguous"])
@pytest.mark.parametrize("backfill", ["none", "easy", "conservative", "greedy"])
@pytest.mark.parametrize("order", BUILT_IN)
def test_same_starts_and_hosts(order, backfill, placement):
    for seed, guard in enumerate([math.inf, 600, 0]):
        log = crowded_log(seed + 10 * list(BUILT_IN).index(order), jobs=50)
        plain = PlainScheduler(log, BUILT_IN[order], backfill, placement == "contiguous", guard)
        schedule = simulate(log, order, backfill=backfill, placement=placement, guard=guard)
        assert starts(schedule) == plain.starts
        assert hosts_of(schedule) == plain.hosts
