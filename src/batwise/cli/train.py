"""`batwise train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from batwise.cli.app import Json, Logs, Procs, train

if TYPE_CHECKING:
    from batwise.policies.learned import LearnedOrder

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The model file.")]


@train.command("kbj-slowdown", help="Learn classes of slowdown from the tutors' schedules.")
@train.command("kbj", help="Learn which tutor suits which job.")
def kbj(
    context: typer.Context,
    logs: Logs,
    output: Output,
    backfill: Annotated[str, typer.Option(metavar="MODE", help="The tutors' backfill.")] = "easy",
    guard: Annotated[
        str, typer.Option(metavar="SECONDS|off", help="The tutors' guard.")
    ] = "200000",
    procs: Procs = None,
    as_json: Json = False,
) -> None:
    from batwise.training.kbj import train_kbj

    model = train_kbj(logs, str(context.info_name), backfill=backfill, guard=guard, procs=procs)
    _save(model, output, as_json)


def _save(model: "LearnedOrder", output: Path, as_json: bool) -> None:
    from batwise.cli.printing import print_json

    model.save(output)
    if as_json:
        origin = {"trained_on": model.logs, "settings": model.settings}
        print_json({"kind": model.kind, "file": str(output), **origin})
    else:
        jobs = sum(log["jobs"] for log in model.logs)
        print(f"Trained {model.kind} on {jobs:,} jobs. Use it with --policy {output}")
