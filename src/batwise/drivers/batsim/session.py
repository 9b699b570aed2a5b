"""Answer one Batsim simulation on a ZeroMQ socket."""

import socket
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import zmq
from batsim.batsim import Batsim

from batwise import progress
from batwise.drivers.batsim import driver as driver_module
from batwise.drivers.batsim.driver import Driver
from batwise.errors import BatwiseError

POLL_MILLISECONDS = 200
_LINGER_MILLISECONDS = 1000

AwaitBatsim = Callable[[zmq.Socket], None]
"""Takes the bound socket, and returns once Batsim's first message waits on it."""


class _Session(Batsim):
    """pybatsim's constructor binds and then waits for ever. This steps in between the two."""

    def __init__(self, driver: Driver, endpoint: str, await_batsim: AwaitBatsim) -> None:
        self._arguments = driver, endpoint, POLL_MILLISECONDS
        self._await_batsim = await_batsim

    def run(self, after_message: Callable[[], None]) -> None:
        recursion_limit = sys.getrecursionlimit()
        try:
            super().__init__(*self._arguments)
            while self.do_next_event():
                after_message()
        finally:
            sys.setrecursionlimit(recursion_limit)  # pybatsim raises it
            if hasattr(self, "network"):
                self.network.context.destroy(_LINGER_MILLISECONDS)

    def _read_bat_msg(self) -> bool:
        if self.running_simulation:
            return super()._read_bat_msg()
        self._await_batsim(self.network.connection)
        super()._read_bat_msg()
        if not self.running_simulation:
            raise ValueError("its first message does not begin a simulation")
        return True


def converse(
    driver: Driver,
    endpoint: str,
    await_batsim: AwaitBatsim,
    after_message: Callable[[], None] = lambda: None,
) -> None:
    """Bind `endpoint` and answer Batsim until its simulation ends."""
    _refuse_taken_path(endpoint)
    try:
        _Session(driver, endpoint, await_batsim).run(after_message)
    except zmq.ZMQError as error:
        hint = "; an endpoint looks like tcp://127.0.0.1:28000"
        if error.errno == zmq.EADDRINUSE:
            hint = "; stop the scheduler that has it, or give another --socket"
        raise BatwiseError(f"{endpoint}: {zmq.strerror(error.errno or 0)}{hint}") from error
    except Exception as error:
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, BatwiseError | OSError) or driver_module.__file__ in files:
            raise
        raise BatwiseError(
            f"{endpoint}: a message is not one of Batsim 4's, or is an external event, which "
            f"batwise does not handle ({type(error).__name__}: {str(error)[:120]})"
        ) from error


def serve(driver: Driver, endpoint: str, timeout: float) -> dict[str, int]:
    """Answer a Batsim that someone else starts, if it speaks within `timeout` seconds.

    Returns how many jobs ran and how many were rejected.
    """

    def await_batsim(bound: zmq.Socket) -> None:
        progress.note(f"Waiting for Batsim on {bound.getsockopt_string(zmq.LAST_ENDPOINT)}")
        deadline = time.monotonic() + timeout
        while not bound.poll(POLL_MILLISECONDS):
            if time.monotonic() > deadline:
                raise BatwiseError(
                    f"no Batsim spoke on {endpoint} within {timeout:g} s; start it with the same "
                    "endpoint, or give a longer --timeout"
                )

    converse(driver, endpoint, await_batsim)
    return {"jobs": driver.bs.nb_jobs_completed, "rejected": driver.bs.nb_jobs_rejected}


def _refuse_taken_path(endpoint: str) -> None:
    """ZeroMQ would delete whatever is at an ipc path: a file, or another scheduler's socket."""
    path = Path(endpoint.removeprefix("ipc://"))
    if not endpoint.startswith("ipc://") or not path.exists():
        return
    if not path.is_socket():
        raise BatwiseError(f"{endpoint}: a file of that name exists; give another --socket")
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(str(path)) == 0:
            raise BatwiseError(f"{endpoint}: Address already in use; give another --socket")
