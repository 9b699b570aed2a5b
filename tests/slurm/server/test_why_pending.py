"""Why a job is pending, in the cases that would take long to stage on a real Slurm."""

import time

import pytest
from slurm.server.fake_slurm import CONFIG, NODES, PARTITIONS, job

from batwise.errors import BatwiseError
from batwise.slurm.server import refresh
from batwise.slurm.server.privacy import Privacy
from batwise.slurm.server.store import Store
from batwise.slurm.why import why_pending

_ENFORCED = f"{CONFIG}AccountingStorageEnforce = limits\n"


def running(number, procs, **fields):
    return job(
        number, "RUNNING", int(time.time()) - 600, int(time.time()) - 600, procs=procs, **fields
    )


def pending(number, reason, procs=2, **fields):
    return job(
        number, "PENDING", int(time.time()) - 5, "N/A", "N/A", procs, Reason=reason, **fields
    )


@pytest.mark.parametrize(
    ("dependency", "words"),
    [
        ("afterok:7(failed)", "job 7 to succeed (afterok), which can no longer happen"),
        ("after:1+5(unfulfilled)", "job 1 to start (after), which is pending too: Priority"),
        ("afterany:3_*(unfulfilled)", "job 3 to end (afterany), which runs for up to 50 min more"),
    ],
)
def test_dependencies(fake_slurm, dependency, words):
    task = running(4, 2, JobID="3_1")
    asked = pending(9, "Dependency", Dependency=dependency)
    fake_slurm.prints(squeue=[pending(1, "Priority"), task, asked])
    assert why_pending(9)["lines"][0] == f"Job 9 waits for {words}."


@pytest.mark.parametrize(
    ("limit", "reason", "words"),
    [
        (
            "GrpTRESRunMins",
            "AssocGrpCPURunMinutesLimit",
            "in use by job 1, and it needs 120",
        ),
        ("GrpTRESMins", "AssocGrpCPUMinutesLimit", "GrpTRESMins=cpu=300 of account physics, of"),
        ("GrpTRES", "AssocGrpBB", "what Slurm calls AssocGrpBB"),
    ],
)
def test_limits_on_minutes_and_one_that_the_model_lacks(fake_slurm, limit, reason, words):
    accounts = (
        f"Cluster|Account|User|Partition|{limit}\nfake|physics|||cpu=300\nfake|physics|ann||\n"
    )
    fake_slurm.prints(config=_ENFORCED, assoc=accounts, squeue=[running(1, 4), pending(2, reason)])
    answer = why_pending(2)
    assert (answer["reason"], words in answer["lines"][0]) == ("limit", True), answer["lines"]
    assert (answer["start"] is not None) == (limit == "GrpTRESRunMins")


def test_a_higher_tier_goes_first_and_no_hidden_partition_is_suggested(fake_slurm):
    fake_slurm.prints(
        partition=f"{PARTITIONS}PartitionName=staff Hidden=YES Nodes=n1 PriorityTier=2 State=UP\n",
        squeue=[
            running(1, 16),
            pending(2, "Priority", PriorityLong=50),
            pending(3, "Resources", 16, Partition="staff"),
            pending(4, "QOSMaxJobsPerUserLimit", PriorityLong=99),
        ],
    )
    answer = why_pending(2)
    assert [each["jobs"] for each in answer["blocked_by"]] == [["3"], ["1"]]
    assert "higher PriorityTier" in answer["priority"]["text"]
    assert "staff" not in str(answer["suggestions"])


@pytest.mark.parametrize(
    ("access", "suggested"),
    [
        ("AllowGroups=ALL AllocNodes=ALL RootOnly=NO ReqResv=NO", True),
        ("AllowGroups=staff", False),
        ("AllocNodes=login9", False),
        ("RootOnly=YES", False),
        ("ReqResv=YES", False),
    ],
)
def test_no_partition_is_suggested_that_may_be_closed_to_the_user(fake_slurm, access, suggested):
    fake_slurm.prints(
        node=f"{NODES}NodeName=n2 CPUTot=16 RealMemory=64000 State=IDLE\n",
        partition=f"{PARTITIONS}PartitionName=spare Nodes=n2 {access} State=UP\n",
        squeue=[running(1, 16), pending(2, "Resources")],
    )
    commands = [each["command"] for each in why_pending(2)["suggestions"]]
    assert commands == ["scontrol update JobId=2 Partition=spare"] * suggested


def test_a_job_that_ends_after_there_is_room_is_not_blamed(fake_slurm):
    later = running(2, 8, Start=int(time.time()) - 500)
    fake_slurm.prints(squeue=[running(1, 8), later, pending(3, "Resources", 8)])
    assert [each["name"] for each in why_pending(3)["blocked_by"]] == ["1"]


def test_where_nothing_is_simulated_slurms_own_plan_is_given(fake_slurm):
    asked = pending(2, "Licenses", Licenses="solver", Start=2_000_000_000)
    fake_slurm.prints(squeue=[running(1, 2, Licenses="solver:3"), asked])
    answer = why_pending(2)
    assert (answer["start"], answer["median"]) == (2_000_000_000, None)
    assert "Slurm itself" in answer["lines"][1]


def test_a_server_keeps_back_a_private_reservation(fake_slurm, tmp_path):
    span = f"StartTime={int(time.time()) + 600} EndTime={int(time.time()) + 6000}"
    fake_slurm.prints(
        reservation=f"ReservationName=launch {span} Nodes=n1\n", squeue=[pending(2, "Resources")]
    )
    poll = refresh.poll(refresh.PollSettings(Store(tmp_path / "history"), 1))
    public, private = (
        str(poll.why("2", None, time.time(), Privacy.of(f"PrivateData={kinds}")))
        for kinds in ("none", "reservations")
    )
    assert ("launch" in public, "launch" in private) == (True, False)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"job": 5}, "there is no job 5"),
        ({"job": "5; ls"}, "a job's id is a number"),
        ({"job": 5, "days": 0}, "--days must be above 0"),
        ({"job": 5, "server": "127.0.0.1:1", "model": "m.json"}, "a server has its own model"),
    ],
)
def test_refusals_with_an_empty_queue(fake_slurm, given, message):
    with pytest.raises(BatwiseError, match=message):
        why_pending(**given)
