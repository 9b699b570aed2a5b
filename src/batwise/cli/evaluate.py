"""`batwise evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from batwise.cli import scheduling
from batwise.cli.app import Cores, Dask, Figures, Json, Logs, app
from batwise.cli.printing import print_comparison
from batwise.cli.report import MAX_WAIT


@app.command()
@scheduling.options("power_down")
def evaluate(
    *,
    logs: Logs,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE",
            help=f"{scheduling.POLICY_HELP} Repeat it; else the tutors and the shipped models. "
            "mine=order.py gives one a name.",
        ),
    ] = None,
    options: dict[str, Any],
    power_down: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SECONDS|off",
            help="Switch a host off once it has been idle so long; repeat it to compare several.",
        ),
    ] = None,
    procs: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Processors in the machine; else the log's own. Repeat it."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The policy to compare with; else slurm, fcfs or the first."
        ),
    ] = None,
    max_wait: Annotated[str, MAX_WAIT] = "1.5x",
    warm_up: Annotated[
        str,
        typer.Option(
            metavar="LENGTH|N%",
            help="Simulate the first 1d or 5% of each run, say, but do not count its jobs.",
            show_default=False,
        ),
    ] = "0",
    window: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Simulate each stretch of 15d, say, on its own."),
    ] = None,
    load: Annotated[
        list[float] | None,
        typer.Option(metavar="FACTOR", help="Divide the gaps between submissions; repeat it."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Gets the report, and keeps finished runs; else batwise-evaluate.",
        ),
    ] = None,
    schedules: Annotated[
        bool | None, typer.Option(help="Write each run's out_jobs.csv, as -o does by default.")
    ] = None,
    figures: Figures = "svg",
    cores: Cores = None,
    dask: Dask = None,
    as_json: Json = False,
) -> None:
    """Compare policies on logs. The same command resumes an interrupted campaign."""
    from batwise.campaigns import evaluate as campaigns
    from batwise.campaigns.lineup import named_policies

    folder = output or Path("batwise-evaluate")
    table = campaigns.evaluate(
        logs,
        named_policies(policy) if policy else None,
        **options,
        power_down=power_down or None,
        procs=procs or None,
        baseline=baseline,
        max_wait=max_wait,
        window=window,
        warm_up=warm_up,
        loads=load or [1.0],
        folder=folder,
        schedules=output is not None if schedules is None else schedules,
        figure_format=figures,
        cores=cores,
        dask=dask,
    )
    print_comparison(table, folder, as_json)
    if table["error"].notna().any():
        raise typer.Exit(1)
