"""Start the `batsim` program, make sure that it ends, and say why it failed."""

import ctypes
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from batwise.errors import BatwiseError

_PR_SET_PDEATHSIG = 1
_EXIT_SECONDS = 120
_LOG_TAIL_BYTES = 100_000


def find_batsim(otherwise: str = "") -> str:
    if program := shutil.which("batsim"):
        return os.path.abspath(program)  # noqa: PTH100, as a link may choose by its own name
    raise BatwiseError(f"batsim is not on PATH; install Batsim 4{otherwise}")


class BatsimProcess:
    """Batsim waits for ever on a scheduler that is gone, so whoever starts it must `end` it."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._child: subprocess.Popen[bytes] | None = None

    def start(self, command: Sequence[str]) -> None:
        with self._log.open("wb") as log:
            # In a session of its own it does not see Ctrl-C, and a wrapper's children end with it.
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_die_with_parent(),
            )

    def has_ended(self) -> bool:
        return self._child is not None and self._child.poll() is not None

    def succeeds(self, seconds: float = _EXIT_SECONDS) -> bool:
        with suppress(subprocess.TimeoutExpired):
            return self._child is not None and self._child.wait(seconds) == 0
        return False

    def end(self) -> None:
        if self._child is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def failure(self) -> BatwiseError:
        self.succeeds(seconds=2)
        code = self._child.returncode if self._child else None
        if code is None:
            how = "stopped answering"
        elif code < 0:
            how = f"died ({signal.strsignal(-code)})"
        else:
            how = f"exited with status {code}" + ("" if code else " before the simulation's end")
        said = self._last_words()
        return BatwiseError(f"Batsim {how}: {said}" if said else f"Batsim {how}")

    def _last_words(self) -> str:
        tail = self._log.read_bytes()[-_LOG_TAIL_BYTES:].decode(errors="replace")
        if complaint := re.search(r"(?:/(?:CRITICAL|ERROR)\]|what\(\):) *(\S.*)", tail):
            return complaint[1][:300]
        lines = [line for line in tail.splitlines() if line.strip() and "/INFO]" not in line]
        return lines[-1].strip()[:300] if lines else ""


def _die_with_parent() -> Callable[[], object] | None:
    """On Linux, even a parent that is killed outright leaves no Batsim behind."""
    if sys.platform != "linux":
        return None
    return functools.partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
