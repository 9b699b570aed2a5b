"""What the private cluster promises to recordings and to other tests."""

import pytest
from real_slurm.private_slurm import PrivateSlurm, eventually

pytestmark = pytest.mark.xdist_group("slurm")

_CONF = """\
SuspendTime=9000
SuspendTimeout=1
SlurmctldParameters=power_save_interval=1
NodeName=c1 CPUs=1
PartitionName=main Nodes=c1 Default=YES
"""


def test_after_a_restart_every_node_can_take_a_job(can_run_slurm):
    conf = "NodeName=c[1-3] CPUs=1\nPartitionName=main Nodes=c[1-3]\n"
    with PrivateSlurm(conf, accounting=None) as slurm:
        slurm.restart("")
        assert slurm.output("sinfo", "--noheader", "--format=%T %D") == "idle 3\n"


def test_a_node_that_is_switched_off_boots_for_a_job(can_run_slurm):
    with PrivateSlurm(_CONF, accounting=None, boot=3) as slurm:
        slurm.output("scontrol", "update", "NodeName=c1", "State=POWER_DOWN")
        eventually(lambda: "POWERED_DOWN" in slurm.output("scontrol", "show", "node"), "its end")
        job, began = slurm.submit(""), slurm.now()
        eventually(lambda: slurm.queue() == {job: "CONFIGURING"}, "the boot")
        eventually(lambda: slurm.queue() == {job: "RUNNING"}, "the job")
        assert (
            int(slurm.output("squeue", "-h", "-o%S", env={"SLURM_TIME_FORMAT": "%s"})) > began + 1
        )
