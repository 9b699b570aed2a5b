"""Simulate a workload under Batsim: it runs as a child, and the scheduler in this process."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import zmq

from batwise import progress
from batwise.drivers.batsim.arguments import BatsimArguments
from batwise.drivers.batsim.conversation import Conversation
from batwise.drivers.batsim.driver import Driver
from batwise.drivers.batsim.inputs import Inputs, staged
from batwise.drivers.batsim.process import BatsimProcess, find_batsim
from batwise.drivers.batsim.results import read_schedule
from batwise.drivers.batsim.session import POLL_MILLISECONDS, converse
from batwise.drivers.batsim.watch import BatsimLost
from batwise.errors import BatwiseError
from batwise.platforms.machine import Machine
from batwise.policies.policy import ORACLE, Policy
from batwise.schedules.schedule import Schedule
from batwise.workloads.workload import Workload

_LONGEST_SOCKET_PATH = 100


def run_batsim(
    workload: Workload,
    policy: Policy,
    machine: Machine,
    *,
    platform: Path | None = None,
    arguments: BatsimArguments | None = None,
    energy: bool | None = None,
) -> Schedule:
    """`machine` is what `platform` holds, if there is one."""
    oracle = _true_runtimes(workload) if policy.estimate == ORACLE else None
    driver = Driver(policy, machine, oracle)
    with staged(workload, machine, platform, arguments or BatsimArguments()) as inputs:
        with progress.bar(f"Batsim: {policy.name}", len(workload.jobs)) as advance:
            seconds = run_program(inputs, Conversation(driver, advance))
        result = read_schedule(inputs, workload, machine)
    return replace(result, policy=policy.name, engine_seconds=seconds)


def run_program(inputs: Inputs, conversation: Conversation) -> float:
    """Run the `batsim` on PATH. Returns the seconds from its first message to its last."""
    command = [find_batsim(", or leave out --engine batsim"), *inputs.command()]
    batsim = BatsimProcess(Path(f"{inputs.prefix}_batsim.log"))
    began = 0.0

    def await_batsim(bound: zmq.Socket) -> None:
        nonlocal began
        batsim.start([*command, "-s", bound.getsockopt_string(zmq.LAST_ENDPOINT)])
        while not bound.poll(POLL_MILLISECONDS):
            if batsim.has_ended():
                raise batsim.failure()
        began = time.perf_counter()

    private = f"ipc://{inputs.workload.parent}/socket"
    endpoint = private if len(private.encode()) < _LONGEST_SOCKET_PATH else "tcp://127.0.0.1:*"
    try:
        converse(conversation, endpoint, await_batsim)
        seconds = time.perf_counter() - began
        if not batsim.succeeds():
            raise batsim.failure()
    except BatsimLost as error:
        # Batsim stops, as a success, once nothing more can happen.
        ended = conversation.nb_jobs_completed + conversation.nb_jobs_rejected
        if batsim.succeeds(seconds=2) and (left := conversation.nb_jobs_submitted - ended):
            raise BatwiseError(
                f"the scheduler neither started nor rejected {left:,} jobs"
            ) from error
        raise batsim.failure() from error
    finally:
        batsim.end()
    return seconds


def _true_runtimes(workload: Workload) -> list[float]:
    jobs = workload.jobs
    if jobs["runtime"].isna().any():
        raise BatwiseError(
            f"{workload.source or workload.name}: the oracle needs delay profiles; other jobs' "
            "runtimes are unknown until they have run"
        )
    return np.minimum(jobs["runtime"], jobs["walltime"]).tolist()
