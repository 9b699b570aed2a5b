"""`batwise report`."""

from pathlib import Path
from typing import Annotated

import typer

from batwise.cli.app import Figures, Json, Output, app


@app.command()
def report(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="DIR...", help="Output folders or jobs files, of batwise or Batsim."
        ),
    ],
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The policy to compare with; else fcfs.")
    ] = None,
    output: Output = Path("batwise-report"),
    figures: Figures = "svg",
    as_json: Json = False,
) -> None:
    """Make one offline HTML page from finished runs, and print its path."""
    from batwise.cli.printing import print_json
    from batwise.reports import folders

    page = folders.report(sources, output, baseline=baseline, figure_format=figures)
    if as_json:
        print_json({"report": str(page)})
    else:
        print(page)
