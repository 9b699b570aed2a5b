"""`batwise report`."""

from pathlib import Path
from typing import Annotated

import typer

from batwise.cli.app import Figures, Json, Output, app

MAX_WAIT = typer.Option(
    metavar="LENGTH",
    help="The best policy's worst wait is within this: 48h, 2x (the baseline's) or off; else 1.5x.",
    show_default=False,
)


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
    max_wait: Annotated[str | None, MAX_WAIT] = None,
    output: Output = Path("batwise-report"),
    figures: Figures = "svg",
    as_json: Json = False,
) -> None:
    """Make one offline HTML page from finished runs, and print its path."""
    from batwise.cli.printing import print_json
    from batwise.reports import folders

    page = folders.report(
        sources, output, baseline=baseline, max_wait=max_wait, figure_format=figures
    )
    if as_json:
        print_json({"report": str(page)})
    else:
        print(page)
