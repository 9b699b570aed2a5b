"""The options of every command that runs a scheduler."""

import functools
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from batwise.errors import BatwiseError

POLICY_HELP = (
    "fcfs, spt, sqf, saf, f1 to f4, wfp3, unicef, sjf, easy++, kbj, kbj-slowdown, tuned, slurm, "
    "a model file, or a Python file with an order, a scheduler, an agent or a pybatsim scheduler."
)
PolicyName = Annotated[str, typer.Option("--policy", metavar="NAME|FILE", help=POLICY_HELP)]


def _option(metavar: str, summary: str, kind: Any = str, *flags: str) -> Any:
    return Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=summary)]


Backfill = _option("MODE", "none, easy, conservative or greedy.")
Estimate = _option(
    "NAME|FILE", "request, a runtime predictor or its model file, or oracle (the true runtimes)."
)
Placement = _option("RULE", "any, contiguous or cabinet.")
Guard = _option("SECONDS|off", "A job that has waited longer goes first. 2d works too.")
Platform = _option("XML", "A SimGrid platform: hosts, cabinets and power.", Path)
Engine = _option("NAME", "embedded (the default), or batsim (the one found on PATH).")

OF_POLICY = {
    "backfill": Backfill,
    "estimate": Estimate,
    "placement": Placement,
    "guard": Guard,
    "power_down": _option("SECONDS|off", "Switch a host off once it has been idle so long."),
    "parameters": _option(
        "NAME=VALUE", "For a policy of your own; it may be repeated.", list[str], "--parameter"
    ),
}
"""The keywords of `resolve_policy`."""
OF_RUN = {
    "outages": _option("CSV", "start,end,hosts and perhaps planned; or Batsim's events.", Path),
    "platform": Platform,
    "master": _option("HOST", "The platform's host that runs no jobs."),
    "engine": Engine,
    "batsim_args": _option("ARGS", "More options for Batsim, such as '--events FILE'."),
    "seed": _option("N", "Of a site's jittered timers, or of a pybatsim scheduler.", int),
    "strength": _option("X", "On a site: how far an order outweighs its priorities.", float),
}
"""The other keywords of `simulate`, but for `procs`."""


def options(*left_out: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Put these options in place of a command's parameter `options`, which gets those given."""
    added = {name: kind for name, kind in (OF_POLICY | OF_RUN).items() if name not in left_out}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def expanded(**values: Any) -> None:
            given = {name: value for name in added if (value := values.pop(name)) is not None}
            if "parameters" in given:
                given["parameters"] = dict(map(_assignment, given["parameters"]))
            command(**values, options=given)

        keyword, parameters = inspect.Parameter.KEYWORD_ONLY, []
        for name, parameter in inspect.signature(command).parameters.items():
            if name != "options":
                parameters.append(parameter.replace(kind=keyword))
                continue
            for option, kind in added.items():
                parameters.append(inspect.Parameter(option, keyword, default=None, annotation=kind))
        vars(expanded)["__signature__"] = inspect.Signature(parameters)
        expanded.__annotations__ = {each.name: each.annotation for each in parameters}
        return expanded

    return decorate


def of_policy(given: dict[str, Any]) -> dict[str, Any]:
    """Take the keywords of `resolve_policy` out of a command's options."""
    return {name: given.pop(name) for name in OF_POLICY if name in given}


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise BatwiseError(f"--parameter takes NAME=VALUE, not {text!r}")
    for read in (json.loads, float):
        with suppress(ValueError):
            return name.strip(), read(value)
    return name.strip(), value
