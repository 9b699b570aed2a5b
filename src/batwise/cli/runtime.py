"""`batwise runtime`: evaluate, train, predict and check."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer

from batwise.cli.app import Json, Log, runtime
from batwise.cli.printing import print_json, print_table
from batwise.errors import BatwiseError

_NAMES = (
    "history, request, last2, linear, tree-classes, sjf-forest, tree, forest, svr, jrpl-tree, "
    "jrpl-forest or jrpl-svr"
)
_ANY = f"{_NAMES}; a model file; or a .py file"
_ONE_JOB = "One job, if there is no LOG"
_COLUMNS = {
    "jobs": ("jobs scored", ","),
    "apa": ("APA", ".3f"),
    "mae": ("MAE (s)", ",.0f"),
    "rmse": ("RMSE (s)", ",.0f"),
    "mape": ("MAPE", ",.0%"),
    "hit_rate": ("hit rate", ".1%"),
    "underestimates": ("too low", ".1%"),
    "coverage_90": ("90% walltime covers", ".1%"),
}

Predictors = Annotated[
    list[str] | None,
    typer.Option("--predictor", metavar="NAME|FILE", help=f"{_ANY}. Repeat it to compare."),
]


def _of_job(text: str, **options: Any) -> Any:
    return typer.Option(help=text, rich_help_panel=_ONE_JOB, **options)


@runtime.command()
def evaluate(
    log: Log,
    predictors: Predictors = None,
    protocol: Annotated[
        Literal["causal", "paper"],
        typer.Option(
            help="causal uses only what was known at each submission. paper follows JRPL: it "
            "drops the shortest and longest jobs, clips no runtime, and tells each at once.",
        ),
    ] = "causal",
    folds: Annotated[
        int | None,
        typer.Option(min=2, help="Cross-validate: in time order if causal, shuffled under paper."),
    ] = None,
    # Accepted, so that one command line serves for every command that reads a log.
    procs: Annotated[int | None, typer.Option(hidden=True)] = None,
    as_json: Json = False,
) -> None:
    """Score predictors on the last 40% of a log: by default request, last2 and history."""
    from batwise.prediction.runtime.evaluation import evaluate_runtimes

    table = evaluate_runtimes(log, predictors, protocol=protocol, folds=folds)
    if as_json:
        return print_json(table.to_dict("records"))
    cells = table[["predictor"]].copy()
    for key, (heading, form) in _COLUMNS.items():
        if table[key].notna().any():
            cells[heading] = table[key].map(f"{{:{form}}}".format, na_action="ignore").fillna("")
    print_table(cast(Any, cells.to_dict("records")))


@runtime.command()
def train(
    log: Log,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    predictor: Annotated[str, typer.Option(metavar="NAME", help=f"{_NAMES}.")] = "history",
    procs: Annotated[int | None, typer.Option(hidden=True)] = None,
    as_json: Json = False,
) -> None:
    """Learn from a whole log, and write a model for `predict` and `--estimate`."""
    from batwise.prediction.runtime.models import train_predictor

    training = train_predictor(log, predictor, output=output).fitted_on
    assert training is not None
    if as_json:
        return print_json({"predictor": predictor, "jobs": training.jobs, "model": str(output)})
    print(f"Trained {predictor} on {training.name} ({training.jobs:,} jobs) and wrote {output}")


@runtime.command()
def predict(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model file; with LOG, any predictor.")
    ],
    log: Annotated[
        str | None, typer.Argument(metavar="LOG", help="Predict every job of this log.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write LOG's predictions to this CSV.")
    ] = None,
    procs: Annotated[int | None, _of_job("Processors requested.", min=1)] = None,
    walltime: Annotated[str | None, _of_job("Seconds, 90m, 2h or 2:00:00.", metavar="TIME")] = None,
    user: Annotated[str, _of_job("As the training log spells it.")] = "",
    group: Annotated[str, _of_job("Group or account.")] = "",
    queue: Annotated[str, _of_job("Queue or partition.")] = "",
    application: Annotated[str, _of_job("Executable or job name.")] = "",
    workdir: Annotated[str, _of_job("Work directory.")] = "",
    memory: Annotated[float, _of_job("KiB requested for each processor.")] = 0.0,
    gpus: Annotated[float, _of_job("GPUs requested.")] = 0.0,
    at: Annotated[
        datetime | None,
        _of_job("Local submit time, as 2025-06-02T09:00:00; else the training log's end."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Predict one job's runtime and a safe walltime, or those of every job in a log."""
    from batwise.files.outputs import write_csv
    from batwise.prediction.runtime.models import predict_runtime, predict_runtimes

    texts = {"user": user, "group": group, "queue": queue, "application": application}
    job: dict[str, Any] = {**texts, "workdir": workdir, "memory": memory, "gpus": gpus, "at": at}
    if log is None:
        if procs is None or walltime is None or output:
            raise BatwiseError("give --procs and --walltime for one job, or a LOG and -o for many")
        said = predict_runtime(model, procs=procs, walltime=walltime, **job)
        if as_json:
            return print_json(said)
        return print_table([{_heading(key): f"{time:,.0f} s" for key, time in said.items()}], 0)
    if walltime is not None or any(job.values()):
        raise BatwiseError("give either a LOG or the options of one job, not both")
    if not (output or as_json):
        raise BatwiseError("a LOG's predictions need -o FILE.csv or --json")
    table = predict_runtimes(log, model)
    if output:
        write_csv(output, table.round(1))
    if as_json:
        return print_json(table.to_dict("records"))
    print(f"Wrote predictions for {len(table):,} jobs to {output}")


def _heading(key: str) -> str:
    return f"{key[1:]}% end by" if key.startswith("q") else key.replace("_", " ")


@runtime.command()
def check(
    predictor: Annotated[str, typer.Argument(metavar="FILE|NAME", help="Usually your .py file.")],
    as_json: Json = False,
) -> None:
    """Check that your own predictor keeps the rules that evaluation and simulation rely on."""
    from batwise.prediction.runtime.check import check_predictor

    rules = check_predictor(predictor)
    if as_json:
        return print_json({"predictor": predictor, "passed": rules})
    print("\n".join(f"ok: {rule}" for rule in rules))
