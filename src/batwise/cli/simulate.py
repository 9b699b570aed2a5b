"""`batwise simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from batwise.cli import scheduling
from batwise.cli.app import Json, Log, Procs, app


@app.command()
def simulate(
    log: Log,
    policy: scheduling.PolicyName = "fcfs",
    backfill: scheduling.Backfill = None,
    estimate: scheduling.Estimate = None,
    placement: scheduling.Placement = None,
    guard: scheduling.Guard = None,
    procs: Procs = None,
    platform: scheduling.Platform = None,
    engine: scheduling.Engine = "embedded",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Gets out_jobs.csv.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Schedule a log with one policy. Options that are left out are the policy's own."""
    from batwise.cli.printing import print_json, print_table
    from batwise.drivers import simulation
    from batwise.policies.presets import resolve_policy
    from batwise.reports.runs import write_run
    from batwise.reports.wording import summary_cells
    from batwise.schedules.metrics import summarize
    from batwise.workloads.read import read_log

    chosen = resolve_policy(
        policy, backfill=backfill, estimate=estimate, placement=placement, guard=guard
    )
    workload = read_log(log, procs=procs)
    schedule = simulation.simulate(workload, chosen, procs=procs, platform=platform, engine=engine)
    if output is not None:
        files = [file for file in (policy, estimate, platform) if file and Path(file).is_file()]
        write_run(output, schedule, [workload, *files])
    summary = summarize(schedule)
    if as_json:
        print_json(summary)
    else:
        print_table([summary_cells(summary)])
