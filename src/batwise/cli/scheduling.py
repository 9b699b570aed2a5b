"""The options of every command that runs a scheduler."""

from pathlib import Path
from typing import Annotated

import typer

POLICY_HELP = (
    "fcfs, spt, sqf, saf, f1 to f4, wfp3, unicef, sjf, easy++, kbj, kbj-slowdown, tuned, "
    "a model file, or a Python file with an order."
)
PolicyName = Annotated[str, typer.Option("--policy", metavar="NAME|FILE", help=POLICY_HELP)]
Backfill = Annotated[
    str | None, typer.Option(metavar="MODE", help="none, easy, conservative or greedy.")
]
Estimate = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE",
        help="request, a runtime predictor or its model file, or oracle (the true runtimes).",
    ),
]
Placement = Annotated[str | None, typer.Option(metavar="RULE", help="any, contiguous or cabinet.")]
Guard = Annotated[
    str | None,
    typer.Option(metavar="SECONDS|off", help="A job that has waited longer goes first."),
]
Platform = Annotated[
    Path | None, typer.Option(metavar="XML", help="A SimGrid platform: hosts, cabinets and power.")
]
Engine = Annotated[
    str, typer.Option(metavar="NAME", help="embedded, or batsim (the one found on PATH).")
]
