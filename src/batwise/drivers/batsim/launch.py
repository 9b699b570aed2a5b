"""Simulate a workload under Batsim: it runs as a child, and the scheduler in this process."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import zmq

from batwise import progress
from batwise.drivers.batsim.arguments import BatsimArguments
from batwise.drivers.batsim.driver import BatsimLost, Driver
from batwise.drivers.batsim.process import BatsimProcess, find_batsim
from batwise.drivers.batsim.session import POLL_MILLISECONDS, converse
from batwise.errors import BatwiseError, warn
from batwise.platforms.machine import Machine
from batwise.platforms.simgrid import write_platform
from batwise.policies.policy import ORACLE, Policy
from batwise.schedules.out_jobs import read_out_jobs
from batwise.schedules.schedule import Schedule
from batwise.workloads.batsim_json import write_batsim_json
from batwise.workloads.mpi_traces import check_profiles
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
    arguments = arguments or BatsimArguments()
    energy = machine.idle_watts is not None
    on_platform = arguments.for_platform(platform, machine) if platform else []
    check_profiles(workload)
    oracle = _true_runtimes(workload) if policy.estimate == ORACLE else None
    driver = Driver(policy, machine, oracle)
    program = find_batsim(", or leave out --engine batsim")
    delays = workload.jobs["runtime"].notna()
    if energy and delays.any():
        warn(
            "Batsim counts the hosts of a delay job as idle, so its energy is too low; "
            "`batwise convert --profile` gives jobs that draw power"
        )
    with tempfile.TemporaryDirectory(prefix="batwise-") as scratch:
        folder = Path(scratch)
        # Delays never use the network. Only Batsim's own messages would, and their latency would
        # split simultaneous events, so these get the same hosts on an instant network.
        if platform is None or delays.all():
            platform = folder / "platform.xml"
            write_platform(platform, machine)
            on_platform = []
        write_batsim_json(_numbered(workload, machine), folder / "workload.json")
        command = [program, "-p", str(Path(platform).absolute()), "-w", f"{folder}/workload.json"]
        prefix = arguments.export or f"{folder}/out"
        command += ["-e", prefix, *on_platform, *arguments.with_flags(*["--energy"] * energy)]
        with progress.bar(f"Batsim: {policy.name}", len(workload.jobs)) as advance:
            seconds = _run(command, driver, folder, advance)
        result = _result(Path(f"{prefix}_jobs.csv"), workload, machine)
    return replace(result, policy=policy.name, engine_seconds=seconds)


def _true_runtimes(workload: Workload) -> list[float]:
    jobs = workload.jobs
    if jobs["runtime"].isna().any():
        raise BatwiseError(
            f"{workload.source or workload.name}: the oracle needs delay profiles; other jobs' "
            "runtimes are unknown until they have run"
        )
    return np.minimum(jobs["runtime"], jobs["walltime"]).tolist()


def _numbered(workload: Workload, machine: Machine) -> Workload:
    """Batsim aborts on some ids and writes others unquoted, so it is given row numbers."""
    jobs = workload.jobs.assign(id=np.arange(len(workload.jobs)))
    return replace(workload, jobs=jobs, procs=machine.procs)


def _run(
    command: list[str], driver: Driver, folder: Path, advance: Callable[[float], None]
) -> float:
    """Return the seconds from Batsim's first message to its last."""
    batsim = BatsimProcess(folder / "batsim.log")
    began, shown = 0.0, 0

    def await_batsim(bound: zmq.Socket) -> None:
        nonlocal began
        batsim.start([*command, "-s", bound.getsockopt_string(zmq.LAST_ENDPOINT)])
        while not bound.poll(POLL_MILLISECONDS):
            if batsim.has_ended():
                raise batsim.failure()
        began = time.perf_counter()

    def show_progress() -> None:
        nonlocal shown
        if driver.bs.nb_jobs_completed > shown:
            advance(driver.bs.nb_jobs_completed - shown)
            shown = driver.bs.nb_jobs_completed

    private = f"ipc://{folder}/socket"
    endpoint = private if len(private.encode()) < _LONGEST_SOCKET_PATH else "tcp://127.0.0.1:*"
    try:
        converse(driver, endpoint, await_batsim, show_progress)
        seconds = time.perf_counter() - began
        if not batsim.succeeds():
            raise batsim.failure()
    except BatsimLost as error:
        raise batsim.failure() from error
    finally:
        batsim.end()
    return seconds


def _result(out_jobs: Path, workload: Workload, machine: Machine) -> Schedule:
    """Batsim's times and hosts, beside the workload's own columns."""
    if not out_jobs.is_file():
        raise BatwiseError("Batsim ended without writing its jobs file")
    recorded = read_out_jobs(out_jobs, machine=machine)
    rows = recorded.jobs["id"].to_numpy()
    if not np.array_equal(rows, np.arange(len(workload.jobs))):
        raise BatwiseError(
            f"Batsim's output does not account for every job: it lists {len(rows):,} of "
            f"{len(workload.jobs):,}"
        )
    own = workload.jobs.filter(["id", "user", "submit", "procs", "walltime", "profile"])
    jobs = own.join(recorded.jobs.filter(["start", "finish", "killed", "energy"]))
    return replace(recorded, workload=workload.name, jobs=jobs)
