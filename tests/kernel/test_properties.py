"""What holds for every combination of order, backfill, estimate, placement and guard."""

import heapq

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made import starts

from batwise.drivers.checking import MACHINE, check_on, crowded_log, hosts_of
from batwise.drivers.embedded.run import run_embedded
from batwise.drivers.handler import Scheduler
from batwise.policies.orders import TUTORS, Request
from batwise.policies.presets import PRESETS, resolve_policy
from batwise.prediction.runtime.logged_jobs import jobs_of

BACKFILLS = ["none", "easy", "conservative", "greedy"]
PLACEMENTS = ["any", "contiguous", "cabinet"]
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("backfill", BACKFILLS)
@pytest.mark.parametrize("name", PRESETS)
@settings(max_examples=2)
@given(seed=seeds, estimate=st.sampled_from([None, "last2", "history"]))
def test_schedules_are_valid_and_blind_to_the_future(name, backfill, seed, estimate):
    log = crowded_log(seed)
    for placement, guard in [(rule, guard) for rule in PLACEMENTS for guard in ("off", 500)]:
        options = {"backfill": backfill, "placement": placement, "guard": guard}
        check_on(log, resolve_policy(name, estimate=estimate, **options))


def pushed_shadows(log, schedule, order, contiguous):
    """Count the decisions after which the blocked job's shadow time is later than before."""
    jobs, held = list(schedule.jobs.dropna(subset="start").itertuples()), hosts_of(schedule)

    def shadow(head, running):
        for time in sorted({job.start + job.walltime for job in running}):
            busy = {
                h for job in running if job.start + job.walltime > time for h in held[job.Index]
            }
            free = "".join("." if host in busy else "f" for host in range(12))
            if "f" * head.procs in (free if contiguous else free.replace(".", "")):
                return time

    pushed = 0
    for now in {job.start for job in jobs}:
        queue = sorted((job for job in jobs if job.submit <= now <= job.start), key=order)
        head = next((job for job in queue if job.start > now), None)
        if head is not None:
            before = [job for job in jobs if job.start < now < job.finish]
            before += queue[: queue.index(head)]
            backfilled = [job for job in queue[queue.index(head) :] if job.start == now]
            pushed += shadow(head, before + backfilled) > shadow(head, before)
    return pushed


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("backfill", ["easy", "conservative", "greedy"])
@pytest.mark.parametrize("name", TUTORS)
def test_only_greedy_pushes_back_the_shadow_time(name, backfill, placement):
    policy, pushed = resolve_policy(name, backfill=backfill, placement=placement), 0
    for log in map(crowded_log, range(4)):

        def order(job, first=log.jobs["submit"][0]):
            request = Request(max(1, job.submit - first), job.walltime, job.walltime, job.procs)
            return TUTORS[name](request), job.Index

        schedule = run_embedded(log, policy, MACHINE)
        pushed += pushed_shadows(log, schedule, order, placement == "contiguous")
    if backfill != "greedy":
        assert pushed == 0
    elif name != "sqf":  # behind the smallest job, nothing fits
        assert pushed > 0


@pytest.mark.parametrize("name", PRESETS)
def test_the_online_scheduler_decides_as_the_engine_does(name):
    number = PRESETS.index(name)
    options = {"backfill": BACKFILLS[number % 4], "placement": PLACEMENTS[number % 3]}
    policy, log = (
        resolve_policy(name, **options),
        crowded_log(number, jobs=1100),
    )  # so that it grows
    scheduler, arriving, ends = Scheduler(policy, MACHINE), jobs_of(log)[::-1], []
    lengths = np.minimum(log.jobs["runtime"], log.jobs["walltime"]).tolist()
    began, held = [-1] * len(lengths), [[] for _ in lengths]
    while arriving or ends:
        now = min([job.submit for job in arriving[-1:]] + [end for end, _ in ends[:1]])
        while arriving and arriving[-1].submit == now:
            scheduler.submit(arriving.pop())
        while ends and ends[0][0] == now:
            scheduler.finish(-heapq.heappop(ends)[1], now)  # last first, unlike the engine
        for job, runs in scheduler.decide(now):
            began[job], held[job] = now, [h for first, last in runs for h in range(first, last + 1)]
            heapq.heappush(ends, (now + lengths[job], -job))
    schedule = run_embedded(log, policy, MACHINE)
    assert (began, held) == (starts(schedule), hosts_of(schedule))
