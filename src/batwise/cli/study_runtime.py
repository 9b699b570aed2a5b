"""`batwise study jrpl` and `batwise study sjf-windows`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from batwise.cli.app import Figures, Json, Log, Logs, Output, Procs, study
from batwise.cli.printing import print_json, print_table
from batwise.cli.runtime import Predictors


def _print(table: Any, answer: str, page: Path) -> None:
    print_table(table.to_dict("records"), text_columns=2)
    print(f"\n{answer}\n\nReport: {page}")


@study.command()
def jrpl(
    logs: Logs,
    group_by: Annotated[
        Literal["user", "group", "queue"], typer.Option(help="Whose jobs share a window.")
    ] = "user",
    procs: Annotated[int | None, typer.Option(hidden=True)] = None,
    output: Output = Path("batwise-study-jrpl"),
    figures: Figures = "svg",
    as_json: Json = False,
) -> None:
    """Compare a forest, a tree and SVR with their JRPL forms, under both protocols."""
    from batwise.studies.jrpl import run_jrpl
    from batwise.studies.jrpl_report import answer, side_by_side, write_jrpl_report

    result = run_jrpl(logs, group_by=group_by)
    page = write_jrpl_report(result, output, figures)
    if as_json:
        return print_json({"scores": result.scores.to_dict("records"), "report": str(page)})
    _print(side_by_side(result), answer(result), page)


@study.command()
def sjf_windows(
    log: Log,
    predictors: Predictors = None,
    windows: Annotated[
        list[int] | None,
        typer.Option("--window", min=1, help="Seconds; repeat it. Else 900, 1800, 3600 and 7200."),
    ] = None,
    nodes: Annotated[
        list[int] | None, typer.Option(min=1, help="For Algorithm 1; repeat it. Else 25 and 150.")
    ] = None,
    protocol: Annotated[
        Literal["causal", "paper"],
        typer.Option(
            help="Release a window's jobs at its end, or as in the paper at its start.",
        ),
    ] = "causal",
    training_percent: Annotated[
        int, typer.Option(min=1, max=99, help="Of the jobs, from the first. The paper has 90.")
    ] = 60,
    without_failed: Annotated[
        bool, typer.Option("--without-failed", help="As in the paper, use only completed jobs.")
    ] = False,
    procs: Procs = None,
    output: Output = Path("batwise-study-sjf-windows"),
    figures: Figures = "svg",
    as_json: Json = False,
) -> None:
    """Rank predictors by their error and by their schedules, in windows and with backfilling.

    The predictors are the paper's unless you give others: tree-classes, linear and sjf-forest.
    """
    from batwise.studies.sjf_windows import run_sjf_windows
    from batwise.studies.sjf_windows_report import answer, ranking, write_windows_report

    result = run_sjf_windows(
        log,
        predictors=predictors,
        windows=windows,
        nodes=nodes,
        protocol=protocol,
        training_percent=training_percent,
        without_failed=without_failed,
        procs=procs,
    )
    page = write_windows_report(result, output, figures)
    if as_json:
        document = {name: table.to_dict("records") for name, table in result.tables().items()}
        return print_json({**document, "protocol": protocol, "report": str(page)})
    _print(ranking(result), answer(result), page)
