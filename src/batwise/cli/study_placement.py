"""`batwise study placement`."""

from pathlib import Path
from typing import Annotated

import typer

from batwise.cli.app import Cores, Figures, Json, Output, study
from batwise.cli.platform import Gap, Jobs, Profile, Traces
from batwise.cli.printing import print_json, print_paragraphs, print_table


@study.command()
def placement(
    profile: Profile = "ptask",
    trace: Traces = None,
    platform: Annotated[
        Path | None, typer.Option(metavar="XML", help="A platform with cabinets; else Graphene.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many workloads to draw.")] = 1,
    jobs: Jobs = 512,
    gap: Gap = 6.0,
    cores: Cores = None,
    output: Output = Path("batwise-study-placement"),
    figures: Figures = "svg",
    as_json: Json = False,
) -> None:
    """Compare any, contiguous and cabinet placement of MPI jobs, under Batsim."""
    from batwise.reports.wording import number
    from batwise.studies.placement import means, study_placement

    table = study_placement(
        profile=profile,
        traces=trace or (),
        platform=platform,
        seeds=seeds,
        jobs=jobs,
        gap=gap,
        cores=cores,
        folder=output,
        figure_format=figures,
    )
    if as_json:
        print_json(table.to_dict("records"))
    else:
        cells = means(table).set_index("Placement").map(number).reset_index()
        print_table(cells.to_dict("records"))
        print()
        print_paragraphs(table.attrs["verdict"])
        print(f"\nReport: {output / 'report.html'}")
