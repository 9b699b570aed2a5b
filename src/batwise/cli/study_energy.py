"""`batwise study energy`."""

from pathlib import Path
from typing import Annotated

import typer

from batwise.cli import scheduling
from batwise.cli.app import Cores, Figures, Json, Log, Output, Procs, study
from batwise.cli.printing import print_json, print_table


@study.command()
def energy(
    log: Log,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|FILE", help="Repeat it. Else the tutors, kbj and tuned."),
    ] = None,
    power_down: Annotated[
        list[str] | None,
        typer.Option(metavar="SECONDS", help="A timeout to try; repeat it. Else 0, 5m, 30m, 2h."),
    ] = None,
    procs: Procs = None,
    platform: scheduling.Platform = None,
    max_wait: Annotated[
        str, typer.Option(metavar="LIMIT", help="The worst wait to accept, such as 48h or 2x.")
    ] = "1.5x",
    cores: Cores = None,
    output: Output = Path("batwise-study-energy"),
    figures: Figures = "svg",
    as_json: Json = False,
) -> None:
    """Sweep the power-down timeout under each policy: energy against wait."""
    from batwise.studies.energy import POLICIES, TIMEOUTS, study_energy
    from batwise.studies.energy_report import shown

    table = study_energy(
        log,
        policy or POLICIES,
        timeouts=power_down or TIMEOUTS,
        procs=procs,
        platform=platform,
        max_wait=max_wait,
        cores=cores,
        folder=output,
        figure_format=figures,
    )
    if as_json:
        print_json(table.to_dict("records"))
    else:
        print_table(shown(table).to_dict("records"), 2)
        print(f"\n{table.attrs['verdict']}\n\nReport: {output / 'report.html'}")
