"""`batwise scheduler`."""

from typing import Annotated

import typer

from batwise.cli import scheduling
from batwise.cli.app import Json, app
from batwise.cli.printing import print_json


@app.command()
def scheduler(
    policy: scheduling.PolicyName,
    socket: Annotated[
        str, typer.Option(metavar="ENDPOINT", help="The ZeroMQ endpoint that Batsim connects to.")
    ] = "tcp://127.0.0.1:28000",
    backfill: scheduling.Backfill = None,
    estimate: scheduling.Estimate = None,
    placement: scheduling.Placement = None,
    guard: scheduling.Guard = None,
    platform: scheduling.Platform = None,
    timeout: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for Batsim to start.")
    ] = 300,
    json: Json = False,
) -> None:
    """Be the scheduler of one simulation, for a Batsim that you start yourself."""
    from batwise.drivers.batsim.driver import Driver
    from batwise.drivers.batsim.session import serve
    from batwise.platforms.simgrid import read_platform
    from batwise.policies.presets import resolve_policy

    resolved = resolve_policy(
        policy, backfill=backfill, estimate=estimate, placement=placement, guard=guard
    )
    machine = read_platform(platform) if platform else None
    counts = serve(Driver(resolved, machine), socket, timeout)
    if json:
        print_json({"policy": resolved.name, **counts})
    else:
        print(f"{resolved.name}: {counts['jobs']:,} jobs ran, {counts['rejected']:,} rejected")
