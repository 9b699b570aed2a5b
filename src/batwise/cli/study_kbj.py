"""`batwise study kbj`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from batwise.cli.app import Figures, Json, Log, Output, Procs, study
from batwise.cli.printing import print_comparison


@study.command()
def kbj(
    log: Log,
    train: Annotated[
        list[str] | None,
        typer.Option(metavar="LOG", help="A log to train on; repeat it. Else the shipped models."),
    ] = None,
    runtimes: Annotated[
        Literal["logged", "requested"],
        typer.Option(help="requested runs each job for as long as it asked; the paper may have."),
    ] = "logged",
    procs: Procs = None,
    output: Output = Path("batwise-study-kbj"),
    figures: Figures = "svg",
    as_json: Json = False,
) -> None:
    """Compare both KBJs with their tutors on a held-out log, with and without backfilling."""
    from batwise.studies.kbj import study_kbj

    table = study_kbj(
        log, train or (), runtimes=runtimes, procs=procs, folder=output, figure_format=figures
    )
    print_comparison(table, output, as_json)
