"""A pybatsim scheduler that makes every kind of request, at random."""

import random

from batsim.batsim import BatsimScheduler
from procset import ProcSet


class Restless(BatsimScheduler):
    """Options: `power` switches hosts, `delay` is the time that some decisions take."""

    def onSimulationBegins(self):
        self.idle = ProcSet((0, self.bs.nb_compute_resources - 1))
        self.off, self.away = ProcSet(), ProcSet()
        self.queue, self.running, self.closed = [], [], False

    def onJobSubmission(self, job):
        if job.requested_resources > self.bs.nb_compute_resources or random.random() < 0.03:
            self.bs.reject_jobs([job])
        else:
            self.queue.append(job)
            self.fill()
        if random.random() < 0.2:
            self.bs.wake_me_up_at(self.bs.time() + random.choice([10, 20, 60]))

    def onJobCompletion(self, job):
        self.running = [each for each in self.running if each is not job]
        self.idle |= job.allocation
        self.fill()

    def onRequestedCall(self):
        self.called = True

    def onJobsKilled(self, jobs):
        for job in jobs:
            if random.random() < 0.7:
                self.bs.resubmit_job(job)

    def onMachinePStateChanged(self, hosts, pstate):
        if pstate == "0":
            self.idle |= ProcSet(hosts)
        else:
            self.off |= ProcSet(hosts)

    def onReportEnergyConsumed(self, joules):
        assert joules >= 0

    def onNotifyEventMachineUnavailable(self, hosts):
        self.away |= hosts

    def onNotifyEventMachineAvailable(self, hosts):
        self.away -= hosts

    def onBeforeEvents(self):
        self.called = False

    def onNoMoreEvents(self):
        self.fill()
        if self.called and self.running:
            self.bs.kill_jobs([self.running.pop()])
        if self.options.get("power") and self.bs.running_simulation:
            self.switch()
        done = self.bs.nb_jobs_completed + self.bs.nb_jobs_rejected == len(self.bs.jobs)
        if self.bs.no_more_static_jobs and done and not self.closed:
            self.closed = True
            self.bs.notify_registration_finished()
        if random.random() < 0.5:
            self.bs.consume_time(self.options.get("delay", 0))

    def fill(self):
        while self.queue and self.queue[0].requested_resources <= len(self.idle - self.away):
            job = self.queue.pop(0)
            job.allocation = ProcSet(*list(self.idle - self.away)[: job.requested_resources])
            self.idle -= job.allocation
            self.running.append(job)
            self.bs.execute_job(job)

    def switch(self):
        if self.queue and self.off:
            self.bs.set_resource_state(self.off, 0)
            self.off = ProcSet()
        elif not self.queue and self.idle and random.random() < 0.5:
            self.bs.set_resource_state(self.idle, 1)
            self.bs.request_consumed_energy()
            self.idle = ProcSet()
