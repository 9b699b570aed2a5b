"""`batwise runtime advise`."""

from pathlib import Path
from typing import Annotated

import typer

from batwise.cli.app import Json, Log, Procs, runtime
from batwise.cli.printing import print_json, print_table


@runtime.command()
def advise(
    log: Log,
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The scheduler to simulate; else a site's own, or fcfs."
        ),
    ] = None,
    risk: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="Advise no user whose jobs outran the advice more often."
        ),
    ] = 0.05,
    procs: Procs = None,
    top: Annotated[int, typer.Option(min=1, help="How many users to print.")] = 20,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Gets users.csv and limits.csv."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show who requests too much time, a safe limit, its kills, and the wait that it would save."""
    from batwise.advice.advise import advise_limits
    from batwise.advice.wording import conclusion, user_cells
    from batwise.files.outputs import write_csv

    advice = advise_limits(log, policy, risk=risk, procs=procs)
    tables = {"users": advice.users, "limits": advice.limits}
    if output is not None:
        for name, table in tables.items():
            write_csv(output / f"{name}.csv", table)
    records = {name: table.to_dict("records") for name, table in tables.items()}
    if as_json:
        return print_json({**advice.summary, **records})
    print_table([user_cells(user) for user in records["users"][:top]])
    if (more := len(advice.users) - top) > 0:
        print(f"and {more:,} more; -o DIR writes every user and limit")
    print(f"\n{conclusion(advice)}")
