"""`slurm why` names the true blocker: once what it names first is gone, real Slurm starts the job.

Each stage has a partition of its own, and all play at once. Most have a job that is not to blame.
"""

import json
import re
import sys

import pytest
from real_slurm.private_slurm import PrivateSlurm, eventually

pytestmark = pytest.mark.xdist_group("slurm")

# The jobs that run, and then those that wait, of which the last is asked about. {0} is the first.
_STAGES = {
    "cpus": (["-n1 -t600", "-n3 -t60"], ["-n2"]),
    "memory": (["--mem=6000 -t60", "--mem=100 -t600"], ["--mem=3000"]),
    "gpus": (["-t10", "--gres=gpu:2 -t60"], ["--gres=gpu:1"]),
    "nodes": (["-n4 -N1 -t600", "-n4 -N1 -t60"], ["--exclusive"]),
    "named": (["-n4 -N1 -wnamed2"], ["-wnamed2"]),
    "excluded": (["-n4 -N1 -wexcluded2"], ["-xexcluded1"]),
    "priority": (["-n2 -t60"], ["-n4 -qhigh", "-n2 -t600 --nice=7"]),
    "user_limit": (["-t10", "-qsingle"], ["-qsingle"]),
    "account_limit": (["-t10", "-Asmall -n2"], ["-Asmall"]),
    "throttle": (["-t10"], ["--array=1-2%1"]),
    "dependency": (["-t10", "-t60"], ["--dependency=afterany:{1}"]),
    "singleton": (["-t10", "-Jchain"], ["-Jchain --dependency=singleton"]),
    "licence": (["-t10", "-Lsolver:2"], ["-Lsolver"]),
    "maintenance": (["-t10"], ["-t120"]),
    "own_reservation": ([], ["--reservation=course"]),
    "drained": ([], ["-n1"]),
    "hold": (["-t10"], ["--hold"]),
    "begin": ([], ["--begin=now+2hours"]),
    "too_long": ([], ["-t2000"]),
}
_CONF = """\
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
AccountingStorageEnforce=associations,limits,qos
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0,bf_window=4320,bf_continue
PriorityType=priority/multifactor
PriorityWeightQOS=1000
Licenses=solver:2
PartitionName=DEFAULT DefaultTime=30 MaxTime=1000
"""
_ACCOUNTING = """\
add qos high Priority=10
add qos single MaxJobsPerUser=1
add account large
add account small GrpTRES=cpu=2
add user u1 Account=large,small DefaultAccount=large QOS=normal,single DefaultQOS=normal
add user u2 Account=large,small DefaultAccount=large QOS=normal,high DefaultQOS=normal
"""
# One process asks about every job, since each would take seconds to start.
_ASK = """
import json, os, sys, batwise
os.geteuid = lambda: int(sys.argv[1])
def ask(job):
    try:
        return batwise.why_pending(job, days=1)
    except batwise.BatwiseError as error:
        return str(error)
print(json.dumps([*map(ask, sys.argv[2:])]))
"""


def _ask(slurm, *jobs, uid=0, env=None):
    return json.loads(slurm.output(sys.executable, "-c", _ASK, uid, *jobs, env=env))


def _conf():
    lines = [_CONF]
    for stage in _STAGES:
        nodes, gres = (
            f"{stage}[1-{1 + (stage in ('nodes', 'named', 'excluded'))}]",
            " Gres=gpu:2" * (stage == "gpus"),
        )
        lines.append(f"NodeName={nodes} CPUs=4 RealMemory=8000{gres}")
        lines.append(f"PartitionName={stage} Nodes={nodes}")
    return "\n".join([*lines, ""])


def _submit(slurm, stage, options, last=False):
    own = last or re.search("single|chain", options)
    return slurm.submit(f"-p{stage} {options}", user="u1" if own else "u2")


@pytest.fixture(scope="module")
def staged(can_run_slurm):
    """The cluster, and each stage's jobs."""
    with PrivateSlurm(_conf(), _ACCOUNTING) as slurm:
        reserve = "scontrol", "create", "reservation", "StartTime=now+60minutes", "Duration=120"
        slurm.output(
            *reserve, "Reservation=upkeep", "Nodes=maintenance1", "Users=root", "Flags=MAINT"
        )
        slurm.output(*reserve, "Reservation=course", "Nodes=own_reservation1", "Users=u1")
        slurm.output("scontrol", "update", "NodeName=drained1", "State=DRAIN", "Reason=fan")
        jobs = {
            stage: [_submit(slurm, stage, options) for options in running]
            for stage, (running, _) in _STAGES.items()
        }
        eventually(lambda: set(slurm.queue().values()) == {"RUNNING"}, "the first jobs")
        for stage, (_, waiting) in _STAGES.items():
            for options in waiting:
                last = options == waiting[-1]
                jobs[stage].append(_submit(slurm, stage, options.format(*jobs[stage]), last))
        eventually(
            lambda: "PENDING|None" not in slurm.queue("State", "Reason").values(),
            "Slurm's own reasons",
            60,
        )
        yield slurm, jobs


@pytest.fixture(scope="module")
def answers(staged):
    slurm, jobs = staged
    return dict(zip(jobs, _ask(slurm, *(its[-1] for its in jobs.values())), strict=True))


@pytest.mark.parametrize(
    ("stage", "reason", "culprit", "words"),
    [
        ("cpus", "CPUs", 1, "of u2, which holds 3 CPUs on cpus1 for up to"),
        ("memory", "memory", 0, "holds 6,000 MiB on memory1"),
        ("gpus", "GPUs", 1, "holds 2 GPUs on gpus1"),
        ("nodes", "CPUs", 1, "holds 4 CPUs on nodes"),
        ("named", "CPUs", 0, "holds 4 CPUs on named2"),
        ("excluded", "CPUs", 0, "holds 4 CPUs on excluded2"),
        ("priority", "priority", 1, "goes first on its nodes"),
        ("user_limit", "limit", 1, "MaxJobsPerUser=1 of QOS single: 1 in use by job"),
        ("account_limit", "limit", 1, "GrpTRES=cpu=2 of account small: 2 in use by job"),
        ("dependency", "dependency", 1, "to end (afterany), which runs for up to"),
        ("singleton", "dependency", 1, "of the same name to end (singleton)"),
        ("licence", "licences", 1, "licence solver, of which it needs 1: 2 in use by job"),
        ("maintenance", "reservation", None, "reservation upkeep of maintenance1, which begins"),
        ("own_reservation", "reservation", None, "its reservation course, which begins in"),
        ("drained", "nodes down", None, "down or drained: drained1"),
        ("hold", "hold", None, "its owner to release it from a hold"),
        ("begin", "begin time", None, "its --begin time, in 2 h"),
        ("too_long", "request", None, "partition too_long allows 1,000 minutes at most"),
    ],
)
def test_the_blocker_is_named(staged, answers, stage, reason, culprit, words):
    answer, jobs = answers[stage], staged[1][stage]
    assert (answer["reason"], words in answer["lines"][0]) == (reason, True), answer["lines"]
    assert answer["blocked_by"][0]["jobs"] == ([] if culprit is None else [jobs[culprit]])
    assert len(answer["blocked_by"]) == 1


def test_an_array_stands_for_its_first_waiting_task(staged, answers):
    array, answer = staged[1]["throttle"][-1], answers["throttle"]
    assert answer["lines"][0] == (
        f"Job {array}_2 waits for the limit ArrayTaskThrottle=1 of its array: "
        f"in use by job {array}_1."
    )
    assert answer["median"] > 600


def test_the_priority_the_start_and_the_suggestions(staged, answers):
    def settings(stage):
        return [each["command"].split()[-1] for each in answers[stage]["suggestions"]]

    assert answers["priority"]["priority"]["lacks"]["QOS"] == 1000
    assert answers["priority"]["priority"]["lacks"]["nice"] == 7
    assert answers["maintenance"]["start"] == pytest.approx(staged[0].now() + 10_800, abs=900)
    assert answers["drained"]["start"] is None
    assert "MinMemoryNode=1500" in settings("memory")
    assert "QOS=normal" in settings("user_limit")
    assert "TimeLimit=30" in settings("maintenance")


def test_an_unknown_a_finished_and_a_running_job_get_one_line(staged, batwise):
    slurm, jobs = staged
    ended = slurm.submit("-phold", runtime=0, user="u1")
    eventually(lambda: ended not in slurm.queue(), "its end")
    running = jobs["cpus"][0]
    assert _ask(slurm, ended, running) == [
        f"job {ended} has ended: COMPLETED",
        f"job {running} is running already",
    ]
    done = slurm.run(*batwise, "slurm", "why", 987654)
    assert (done.returncode, done.stderr) == (1, "error: there is no job 987654\n")


def test_a_user_is_shown_no_more_than_slurm_shows(staged, answers, commands_as):
    slurm, jobs = staged
    slurm.restart("PrivateData=jobs,reservations\n")
    stages = "gpus", "maintenance", "account_limit", "licence", "user_limit"
    asked = [jobs[stage][-1] for stage in stages]
    eventually(lambda: "None" not in map(slurm.queue("Reason").get, asked), "the reasons", 60)
    *told, own, others = _ask(slurm, *asked, jobs["priority"][1], uid=2001, env=commands_as("u1"))
    assert not re.search("u2|upkeep", json.dumps(told))
    assert [(each["blocked_by"][0]["jobs"], each["median"]) for each in told] == [([], None)] * 4
    assert own["blocked_by"][0]["jobs"] == [jobs["user_limit"][1]]
    assert others.endswith("or Slurm keeps it private")


def test_without_what_is_named_or_with_what_is_suggested_each_job_starts(staged, answers):
    slurm, _ = staged
    asked = [answer["job"] for answer in answers.values()]
    assert set(map(slurm.queue().get, asked)) == {"PENDING"}
    for stage, answer in answers.items():
        blocker = answer["blocked_by"][0]
        cure = {
            "maintenance": f"scontrol delete ReservationName={blocker['name']}",
            "own_reservation": f"scontrol update ReservationName={blocker['name']} StartTime=now",
            "drained": f"scontrol update NodeName={blocker['name']} State=RESUME",
            "begin": f"scontrol update JobId={answer['job']} StartTime=now",
        }.get(stage, " ".join(["scancel", *blocker["jobs"]]))
        if stage in ("hold", "too_long"):
            commands = (each["command"] for each in answer["suggestions"])
            cure = next(command for command in commands if "Partition" not in command)
        slurm.output(*cure.split(), user="u1" if stage in ("hold", "too_long") else None)
    eventually(lambda: set(map(slurm.queue().get, asked)) == {"RUNNING"}, "every job to start", 90)
