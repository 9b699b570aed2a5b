"""The options of `simulate`, which a campaign passes on without knowing them one by one."""

import inspect
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from batwise.arguments import conformed
from batwise.drivers.simulation import simulate
from batwise.policies.presets import resolve_policy

Options = dict[str, Any]


def split_options(options: Mapping[str, Any]) -> tuple[Options, Options]:
    """Those that shape each policy, and those that shape each run, with files by absolute path."""
    of_policy, of_run = (inspect.signature(f).parameters for f in (resolve_policy, simulate))
    parts: tuple[Options, Options] = {}, {}
    for name, value in options.items():
        known = of_policy.get(name) or of_run.get(name)
        if known is None or known.kind != known.KEYWORD_ONLY:
            raise TypeError(f"evaluate() got an unexpected keyword argument {name!r}")
        if value is None or (isinstance(value, str) and value == known.default):
            continue
        value = conformed(name, value, known.annotation)
        if name not in of_policy and "PathLike" in str(known.annotation) and _is_file(value):
            value = Path(value).absolute()
        parts[name not in of_policy][name] = value
    return parts


def files_in(*values: Any) -> Iterator[Path]:
    """The files that these arguments name, also among the words of a command line."""
    for value in values:
        if _is_file(value):
            yield Path(value)
        elif isinstance(value, list | tuple):
            yield from files_in(*value)
        elif isinstance(value, str):
            words = (word.strip("'\"") for word in value.replace("=", " ").split())
            yield from map(Path, filter(_is_file, words))


def _is_file(value: Any) -> bool:
    return isinstance(value, str | Path) and os.path.isfile(value)  # noqa: PTH113 (never raises)
