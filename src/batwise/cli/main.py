"""Run a command, and turn what goes wrong into a short message."""

import importlib
import pkgutil
import signal
import sys
import warnings
from typing import Any

from batwise import cli, progress
from batwise.cli.app import app
from batwise.errors import BatwiseError

# Each module adds its commands as it is imported, so this is their order in --help.
for _module in (
    *("demo", "logs", "simulate", "evaluate", "report", "check", "batsim", "platform"),
    *("train", "runtime", "wait", "study_kbj", "study_runtime", "study_placement"),
    *(module.name for module in pkgutil.iter_modules(cli.__path__) if module.name != "main"),
):
    importlib.import_module(f"batwise.cli.{_module}")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    progress.stderr.print(f"warning: {message}", style="yellow")


def main() -> None:
    progress.shown.set(True)
    warnings.showwarning = _show_warning
    # Unwind on SIGTERM as on Ctrl-C, so that child processes and scratch files are cleaned up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="batwise")
    except BatwiseError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        path = error.filename2 or error.filename
        sys.exit(f"error: {path}: {error.strerror}" if path else f"error: {error}")
