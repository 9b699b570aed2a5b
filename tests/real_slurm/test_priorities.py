"""The model's fair-share factors and priorities against sshare's and sprio's."""

import csv
import math
import time

import pytest
from real_slurm.private_slurm import PrivateSlurm, eventually

from batwise.sites.config.configuration import read_configuration
from batwise.sites.model.priorities import fair_share_factors, priorities
from batwise.workloads.formats.slurm import parse_slurm

pytestmark = pytest.mark.xdist_group("slurm")

# Usage does not decay, and the billing weight makes seconds of it large enough to print exactly.
_CONF = """\
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
AccountingStorageEnforce=associations,limits,qos
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
PriorityType=priority/multifactor
PriorityDecayHalfLife=0
PriorityUsageResetPeriod=NONE
PriorityMaxAge=600
PriorityWeightAge=72000
PriorityWeightAssoc=30000
PriorityWeightFairShare=100000
PriorityWeightJobSize=50000
PriorityWeightPartition=20000
PriorityWeightQOS=40000
PriorityWeightTRES=CPU=10000,Mem=6000,GRES/gpu=8000
NodeName=c[1-2] CPUs=16 RealMemory=32000
NodeName=g1 CPUs=8 RealMemory=64000 Gres=gpu:4
PartitionName=cpu Nodes=c[1-2] Default=YES PriorityJobFactor=3 TRESBillingWeights=CPU=1000
PartitionName=all Nodes=c[1-2],g1 PriorityJobFactor=1
"""
_ACCOUNTING = """\
add qos high Priority=50
add qos middle Priority=20
add account science Fairshare=70
add account optics Parent=science Fairshare=40
add account fluids Parent=science Fairshare=60
add account arts Fairshare=30
add user u1,u2 Account=optics QOS=normal,middle,high DefaultQOS=normal
add user u3 Account=fluids Fairshare=3 Priority=8
add user u4 Account=fluids Priority=2
add user u5,u6 Account=arts
"""
_USED = {"u1": 9, "u2": 2, "u3": 13, "u4": 1, "u5": 5}
_PENDING = (
    ("u1", "-n 1 -t 10"),
    ("u1", "-N 2 -n 32 -t 60 -q high"),
    ("u2", "-N 1 -n 4 --mem=16000 -t 30 -q middle --nice=500"),
    ("u3", "-p all -N 1 -n 2 --gres=gpu:3 -t 120"),
    ("u4", "-p cpu,all -N 1 -n 8 -t 20"),
    ("u5", "-N 2 -n 2 -t 45"),
    ("u6", "-N 1 -n 12 -t 5"),
)


def _table(text):
    return list(csv.DictReader(text.splitlines(), delimiter="|"))


@pytest.fixture(scope="module")
def slurm(can_run_slurm):
    with PrivateSlurm(_CONF, _ACCOUNTING) as slurm:
        for user, cpus in _USED.items():
            slurm.submit(f"-N 1 -n {cpus} -t 5", 2, user)
        eventually(lambda: not slurm.queue(), "the first jobs to end")
        slurm.output("scontrol", "update", "NodeName=c[1-2],g1", "State=DRAIN", "Reason=test")
        for user, options in _PENDING:
            slurm.submit(options, user=user)
        time.sleep(2)  # so that each has an age
        yield slurm


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "PriorityFlags=NO_FAIR_TREE\nPriorityFavorSmall=YES\nFairShareDampeningFactor=2\n",
        "PriorityFlags=SMALL_RELATIVE_TO_TIME\n",
    ],
    ids=["fair tree", "classic", "size by time"],
)
def test_factors_and_priorities_are_slurms(slurm, batwise, tmp_path, settings):
    began = slurm.now()
    # A controller computes every priority as it starts. Waiting would widen the bounds on age.
    slurm.restart(settings, await_nodes=False)

    def sprio():
        shown = slurm.output("sprio", "--noheader", "--format=%i %r %Y %A").splitlines()
        rows = [line.split() for line in shown]
        aged = len(rows) == len(_PENDING) + 1 and all(int(age) for *_, age in rows)
        return aged and {(job, partition): int(priority) for job, partition, priority, _ in rows}

    real, ended = eventually(sprio, "the priorities"), slurm.now()
    shares = [row for row in _table(slurm.output("sshare", "--all", "-P")) if row["User"]]
    slurm.output(*batwise, "slurm", "snapshot", "-o", tmp_path, "--days", 1)
    site = read_configuration(tmp_path)

    usage = {(row["Account"].strip(), row["User"]): float(row["RawUsage"]) for row in shares}
    assert sum(map(bool, usage.values())) == len(_USED)
    expected = dict(zip(usage, (float(row["FairShare"]) for row in shares), strict=True))
    assert fair_share_factors(site, usage) == pytest.approx(expected, abs=2e-6)

    jobs = parse_slurm((tmp_path / "sacct.txt").read_text())
    jobs = jobs[jobs["state"] == "PENDING"].reset_index(drop=True)
    least, most = (
        priorities(site, jobs, now, usage).set_index(["id", "partition"])["priority"]
        for now in (math.floor(began), ended)
    )
    assert sorted(least.index) == sorted(real)
    assert {key: value for key, value in real.items() if not least[key] - 1 <= value} == {}
    assert {key: value for key, value in real.items() if not value <= most[key] + 1} == {}
