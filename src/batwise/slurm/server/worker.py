"""A process that does slow work, so that it can neither delay an answer nor crash the server."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from batwise.errors import BatwiseError

Result = TypeVar("Result")


class Worker:
    """Started when first called, and again if it has died. One thread may call it at a time."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._process: Any = None

    def call(self, function: Callable[..., Result], *arguments: Any, timeout: float) -> Result:
        if self._process is None or not self._process.is_alive():
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(
                target=_serve, args=(far_end, self._niceness), daemon=True
            )
            self._process.start()
            far_end.close()
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(timeout):
                self.stop()
                raise BatwiseError(f"it took more than {timeout:.0f} s")
            failed, result = self._pipe.recv()
        except (EOFError, OSError):
            self.stop()
            raise BatwiseError("its process died, perhaps for lack of memory") from None
        if failed:
            raise result
        return result

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()


def _serve(pipe: Connection, niceness: int) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.nice(niceness)
    # The host may be the cluster's controller, whose cores have better things to do.
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send((False, function(*arguments)))
        except BatwiseError as error:
            pipe.send((True, error))
        except Exception as error:
            pipe.send((True, BatwiseError(f"{type(error).__name__}: {error}")))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
