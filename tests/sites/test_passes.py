"""Staged queues whose starts can be worked out by hand from Slurm's rules."""

import numpy as np
import pytest
from sites.made_sites import TWO_NODES, job, made_site, starts

from batwise import BatwiseWarning, resolve_policy
from batwise.sites.jobs.requests import Request
from batwise.sites.jobs.use import use_by_partition
from batwise.sites.kernel.state import Present
from batwise.sites.model.run import SiteRuns, run_arrivals, run_site

NO_BACKFILL = "SchedulerType=sched/builtin\n"
BOTH = {"procs": 8, "nodes": 2}


def cpus(conf, jobs):
    """The first and last CPU of each range that each job held."""
    held = run_site(made_site(conf, jobs)).allocations
    return [
        [*zip(held.first[held.row == row], held.last[held.row == row], strict=True)]
        for row in range(len(jobs))
    ]


def test_a_job_waits_a_second_for_the_controller_and_backfill_for_its_beat():
    jobs = [job(0.1, 10, 4), job(0.2, 10, **BOTH), job(0.25, 5, 4)]
    assert np.multiply(starts(TWO_NODES, jobs), 60).round().tolist() == [7, 608, 30]


def test_backfill_starts_only_what_ends_before_the_promise():
    jobs = [job(0, 10, 4), job(1, 10, **BOTH), job(2, 20), job(2, 5)]
    assert starts(TWO_NODES, jobs) == [0, 10, 20, 2]
    assert starts(NO_BACKFILL + TWO_NODES, jobs) == [0, 10, 20, 20]


def test_a_promise_bars_the_whole_node():
    conf = (
        "DefMemPerCPU=1000\nNodeName=n CPUs=8 RealMemory=8000\nPartitionName=p Nodes=n Default=YES"
    )
    # EASY would start the third job on CPUs that the second leaves spare.
    assert starts(conf, [job(0, 10, 6), job(1, 5, 4), job(2, 30, 1)]) == [0, 10, 10]


@pytest.mark.parametrize(
    ("parameters", "last"),
    [
        ("bf_continue", 130),
        ("bf_window=60", 2),  # the wide job's start is beyond it
        ("bf_min_age_reserve=600", 2),
        ("bf_min_prio_reserve=5", 2),
    ],
)
def test_a_job_without_a_promise_is_overtaken(parameters, last):
    jobs = [job(0, 120, 4), job(1, 10, **BOTH), job(2, 200, 4)]
    assert starts(f"SchedulerParameters={parameters}\n{TWO_NODES}", jobs)[2] == last


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ("bf_max_job_user=2", [2, 2]),
        ("bf_max_job_user=1", [20, 2]),
        ("bf_max_job_part=1", [20, 20]),
        ("bf_max_job_test=1", [20, 20]),
        ("bf_max_job_start=1", [2, 2.5]),
    ],
)
def test_caps_on_the_backfill_pass(parameters, expected):
    jobs = [job(0, 10, 4), job(1, 10, **BOTH), job(2, 2), job(2, 2, user="bob")]
    assert starts(f"SchedulerParameters={parameters}\n{TWO_NODES}", jobs)[2:] == expected


def test_a_blocked_higher_tier_withdraws_its_nodes_but_not_others():
    conf = NO_BACKFILL + TWO_NODES + "PartitionName=top Nodes=n1 PriorityTier=2"
    jobs = [job(0, 10, 3, queue="top"), job(1, 10, 4, queue="top"), job(1, 30, 4), job(1, 5)]
    assert starts(conf, jobs) == [0, 10, 1, 20]


def test_a_job_in_two_partitions_takes_the_first_to_have_room():
    conf = TWO_NODES + "PartitionName=a Nodes=n1\nPartitionName=b Nodes=n2"
    jobs = [
        job(0, 9, 4, queue="a"),
        job(0, 5, 4, queue="b"),
        job(1, 5, 4, queue="a", line="-p a,b"),
    ]
    last = run_site(made_site(conf, jobs)).jobs.iloc[2]
    assert (last["partition"], last["start"]) == ("b", 300)


def test_nodes_go_by_weight_then_by_best_fit():
    conf = TWO_NODES.replace("n[1-2] D", "ALL D") + "NodeName=a CPUs=4 RealMemory=8000 Weight=5"
    jobs = [job(0, 9, 2), job(0, 9, 3), job(0, 9, 1), job(0, 9, 3)]
    assert cpus(conf, jobs) == [[(4, 5)], [(8, 10)], [(11, 11)], [(0, 2)]]


def test_least_loaded_nodes_and_tasks_that_spread():
    assert cpus(TWO_NODES.replace("YES", "YES LLN=YES"), [job(0, 9), job(0, 9)]) == [
        [(0, 0)],
        [(4, 4)],
    ]
    assert cpus(TWO_NODES, [job(0, 9, 3), job(0, 9, 5, line="-n 5")])[1] == [(3, 7)]


def test_threads_come_in_whole_cores_and_exclusive_jobs_hold_the_node():
    conf = TWO_NODES.replace("CPUs=4", "CoresPerSocket=2 ThreadsPerCore=2")
    jobs = run_site(made_site(conf, [job(0, 9), job(0, 9, line="--exclusive")])).jobs
    assert jobs["procs"].tolist() == [2, 4]
    assert (jobs["memory"] / 1024).tolist() == [2000, 4000]
    assert starts("SelectTypeParameters=CR_CPU\n" + conf, [job(0, 9)] * 8) == [0] * 8
    assert starts(conf.replace("YES", "YES OverSubscribe=EXCLUSIVE"), [job(0, 9)] * 3) == [0, 0, 9]


def test_memory_limits_packing_only_where_it_is_counted():
    jobs = [job(0, 9, line="--mem=5000")] * 3
    assert starts(TWO_NODES, jobs) == [0, 0, 9]
    assert starts("SelectTypeParameters=CR_Core\n" + TWO_NODES, jobs) == [0, 0, 0]
    assert starts(TWO_NODES.replace("DefMemPerCPU=1000", ""), [job(0, 9)] * 3) == [0, 0, 9]


def test_typed_gpus_and_features():
    conf = """DefMemPerCPU=1
    NodeName=n1 CPUs=8 RealMemory=99 Gres=gpu:a100:1,gpu:t4:2 Feature=new,ib
    NodeName=n2 CPUs=1 RealMemory=99 Feature=old,ib
    PartitionName=p Nodes=ALL Default=YES"""
    gpus = [job(0, 9, line=f"--gres=gpu:{what}") for what in ("a100:1", "2", "a100:1")]
    assert starts(conf, gpus) == [0, 0, 9]
    assert starts(conf, [job(0, 9, constraints=text) for text in ("old", "new|old", "ib&old")]) == [
        0,
        0,
        9,
    ]


def test_a_job_at_a_limit_holds_up_nobody():
    jobs = [job(0, 9), job(0, 9), job(0, 9, user="bob")]
    qos = "Name|MaxJobsPU\nnormal|1"
    assert starts(NO_BACKFILL + TWO_NODES, jobs, qos=qos) == [0, 9, 0]
    stop = "SchedulerParameters=assoc_limit_stop\n"
    assert starts(stop + NO_BACKFILL + TWO_NODES, jobs, qos=qos) == [0, 9, 9]
    assert starts(TWO_NODES.replace("=limits", "=none"), jobs, qos=qos) == [0, 0, 0]


def test_group_limits_hold_at_every_level_and_a_qos_overrides_them():
    associations = """Account|User|Par Name|GrpTRES|MaxJobs
    science|||cpu=3|
    lab||science||2
    lab|ann|||2
    other||science||
    other|bob|||"""
    jobs = [*[job(0, 9, group="lab")] * 3, *[job(0, 20, user="bob", group="other")] * 2]
    assert starts(TWO_NODES, jobs, associations=associations) == [0, 0, 9, 0, 9]
    qos = "Name|GrpTRES|MaxJobsPU\nnormal|cpu=8|3"
    assert starts(TWO_NODES, jobs, associations=associations, qos=qos) == [0] * 5


def test_a_shared_node_counts_once_and_running_minutes_run_down():
    assert starts(TWO_NODES, [job(0, 9, 2)] * 3, qos="Name|MaxTRESPU\nnormal|node=1") == [0, 0, 9]
    assert starts(TWO_NODES, [job(0, 30)] * 2, qos="Name|GrpTRESRunMins\nnormal|cpu=40") == [0, 20]


def test_an_array_keeps_to_its_throttle():
    tasks = [job(0, 5, array_id=7, array_throttle=2)] * 5
    assert starts(TWO_NODES, [*tasks, job(0, 5)]) == [0, 0, 5, 5, 10, 0]


def test_an_arrays_tasks_start_by_their_index():
    tasks = [job(0, 5, array_id=7, array_throttle=1, array_task=task) for task in (2, 0, 1)]
    jobs = run_site(made_site(TWO_NODES, tasks)).jobs
    assert dict(zip(jobs["id"], jobs["start"], strict=True)) == {2: 0, 3: 300, 1: 600}


@pytest.mark.parametrize(("policy", "estimate"), [("kbj", None), ("tuned", None), ("spt", "last2")])
def test_learned_orders_and_predictors_steer_a_site(policy, estimate):
    long = job(1, 200, array_id=7, **BOTH)
    jobs = [job(0, 30, **BOTH), long, long, job(1, 1, 2, user="bob", nodes=2)]
    assert starts(TWO_NODES, jobs)[3] == 430
    assert starts(TWO_NODES, jobs, resolve_policy(policy, estimate=estimate)) == [0, 31, 231, 30]


def test_maintenance_drains_the_nodes_and_a_reservation_serves_its_jobs():
    reservation = "ReservationName=r StartTime=600 EndTime=1200 Nodes=n[1-2] Flags=MAINT"
    jobs = [job(0, 11), job(0, 10), job(0, 5, reservation="r")]
    assert starts(TWO_NODES, jobs, reservations=reservation) == [20, 0, 10]
    daily = reservation.replace("MAINT", "DAILY")
    assert starts(TWO_NODES, [job(1440, 11)], reservations=daily) == [1460]


def test_an_outage_is_not_foreseen_and_spares_running_jobs():
    events = "NodeName|TimeStart|TimeEnd|State\nn1|60|1200|DRAIN\nn2|60|900|DOWN*"
    assert starts(TWO_NODES, [job(0, 30, 4), job(2, 5)], events=events) == [0, 15]


def test_a_job_that_no_node_is_left_for_ends_the_run():
    events = "NodeName|TimeStart|TimeEnd|State\nn2|60|Unknown|DOWN"
    with pytest.warns(BatwiseWarning, match="1 job never starts"):
        found = starts(TWO_NODES, [job(2, 5, **BOTH), job(3, 5)], events=events)
    np.testing.assert_equal(found, [np.nan, 3])


def test_fair_share_and_age_reorder_the_queue():
    jobs = [job(0, 30, **BOTH), job(1, 5, **BOTH), job(20, 5, user="bob", **BOTH)]
    people = "Account|User\nlab|ann\nlab|bob"
    weights = "PriorityWeightFairShare=1000 PriorityMaxAge=60 PriorityWeightAge={}\n"
    assert starts(weights.format(1000) + TWO_NODES, jobs, associations=people) == [0, 35, 30]
    assert starts(weights.format(9000) + TWO_NODES, jobs, associations=people) == [0, 30, 35]


def test_an_order_acts_through_the_site_factor_and_its_guard():
    jobs = [job(0, 30, **BOTH), job(1, 20, **BOTH), job(20, 5, **BOTH)]
    assert starts(TWO_NODES, jobs, resolve_policy("spt")) == [0, 35, 30]
    assert starts(TWO_NODES, jobs, resolve_policy("spt", guard=1500)) == [0, 30, 50]


@pytest.mark.parametrize(
    ("first", "second", "files", "reason"),
    [
        (job(0, 9, **BOTH), job(1, 9), {}, "CPUs"),
        (job(0, 9, 2, nodes=2, line="--mem=8000"), job(1, 9), {}, "memory"),
        (job(0, 9, 2, nodes=2, line="--gres=gpu"), job(1, 9, line="--gres=gpu:1"), {}, "GPUs"),
        (job(0, 9), job(1, 9), {"qos": "Name|GrpJobs\nnormal|1"}, "limit"),
        (
            job(0, 1),
            job(1, 9),
            {"reservations": "ReservationName=r StartTime=99 EndTime=540 Nodes=n[1-2]"},
            "reservation",
        ),
    ],
)
def test_the_reason_of_a_wait(first, second, files, reason):
    site = made_site(TWO_NODES.replace("CPUs=4", "CPUs=4 Gres=gpu:1"), [first, second], **files)
    waited = SiteRuns(site).run(explain=True).waited_for().iloc[1]
    assert waited[waited > 0].to_dict() == {reason: 480}


def test_a_job_that_only_reserved_cores_keep_out_waits_for_the_reservation():
    cores = "ReservationName=r StartTime=0 EndTime=1200 Nodes=n2 TRES=cpu=2"
    site = made_site(TWO_NODES, [job(0, 30, 4), job(2, 5, 3)], reservations=cores)
    waited = SiteRuns(site).run(explain=True).waited_for().iloc[1]
    assert waited[waited > 0].to_dict() == {"reservation": 1080}


def test_a_live_state_plays_on_until_the_awaited_job_starts():
    runs = SiteRuns(
        made_site(TWO_NODES, [job(0, 30, 4), job(1, 10, 4), job(2, 5, 4), job(3, 5, 4)])
    )
    present = Present(600.0, running={0: [(1, 4)]}, awaited=2)
    arrivals = runs.arrivals()
    kernel = run_arrivals(runs.model, arrivals.submissions, arrivals.jobs, present=present)
    assert kernel.ledger.jobs["start"].tolist() == [0, 600, 1200, np.inf]


@pytest.mark.parametrize(
    ("request_", "why"),
    [
        (Request(gpus=8, most_nodes=1), "no node of partition all has 8 GPUs"),
        (Request(nodes=4), "partition all has 2 such nodes, not 4"),
        (Request(node_memory=9000), "no node of partition all has 9,000 MiB of memory"),
        (
            Request(cpus=5, most_nodes=1),
            "no node of partition all can give 5 CPUs with their memory",
        ),
        (Request(constraints="ib"), "partition all has no nodes that meet ib"),
        (Request(partitions="big"), "there is no partition big"),
        (Request(walltime=7200), "QOS normal allows 60 minutes for a job"),
    ],
)
def test_why_a_request_can_never_run(request_, why):
    model = SiteRuns(made_site(TWO_NODES, [job(0, 1)], qos="Name|MaxWall\nnormal|60")).model
    assert model.admissions.submission(request_) == why


def test_use_by_partition():
    site = made_site(TWO_NODES, [job(0, 10, 4), job(0, 5, 4, line="--mem=8000")])
    use = use_by_partition(site, run_site(site).jobs).loc["all"]
    np.testing.assert_equal(use.tolist(), [0.75, 0.5, np.nan])
