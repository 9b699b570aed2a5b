"""`batwise slurm`: snapshot, replay, what-if, tune, steer and why."""

import logging
import shlex
from pathlib import Path
from typing import Any

from batwise.cli import options
from batwise.cli.app import REQUIRED, argument, command, flag, option
from batwise.cli.printing import Output, Prose, Table, with_report
from batwise.errors import BatwiseError

_SITE = argument(str, "SITE", "A site's folder, as `slurm snapshot` writes it.")
_PLANNING = {"max_wait": options.MAX_WAIT, "cores": options.CORES, "dask": options.DASK}
_CHANGES = (
    "PriorityWeightAge=20000, bf_window=2880, 'QOS=high MaxJobsPU=4', 'NodeName=c[9-12] Like=c1', "
    "'NodeName=c8 State=DOWN', load=1.2, 'policy=saf guard=4h', or an edited slurm.conf. Join "
    "several with ; and repeat the option to compare them."
)
_ORDERS = "An order such as saf, kbj or tuned, a model file, or a Python file with an order."
_MOST_SHOWN = 40


@command(
    "slurm snapshot",
    output=options.output("SITE", "The folder to write, or to add to."),
    days=option(float, 30, None, "Of past jobs."),
    anonymise=flag("--anonymise", "Replace people's names; drop paths and hosts.", "--anonymize"),
)
def snapshot(output: Path, **given: Any) -> Output:
    """Save this host's cluster as a site's folder. It only reads, and needs no privileges."""
    from batwise.slurm.snapshot.saving import snapshot_site

    jobs = snapshot_site(output, **given)
    text = f"{output} holds the cluster and {jobs:,} jobs, and only you can read it"
    then = f"Next: batwise slurm replay {shlex.quote(str(output))}"
    return Output({"jobs": jobs, "folder": str(output)}, [text, then])


@command(
    "slurm checkup",
    site=argument(str, "SITE", "A site's folder; else a snapshot of this host's cluster.", None),
    before=option(Path, None, "DIR", "An earlier snapshot: say what the changes since have done."),
    anonymise=flag("--anonymise", "Replace the names of users and accounts.", "--anonymize"),
    **_PLANNING,
    **options.report("batwise-checkup"),
)
def checkup(**given: Any) -> Output:
    """Find what to change at your cluster, and what that is worth. It changes nothing itself."""
    from batwise.escaping import one_line
    from batwise.sites.checkup.checkup import check_site
    from batwise.sites.checkup.page import finding_cells

    result, report = check_site(**given), f"Report: {given['folder'] / 'report.html'}"
    after, findings = result["follow_up"], result["findings"]
    parts: list[Any] = [Prose(after["text"])] if after else []
    parts.append(Prose(f"{result['answer']}\n{result['trust']}\n{result['cost']}".strip()))
    if findings:
        lines = [*findings[0]["lines"], "", "To undo it:", *findings[0]["undo"]]
        parts.append(Table([*map(finding_cells, findings)], 2))
        parts.append("\n".join(map(one_line, ["To apply the first:", *lines])))
    if findings and result["site"]:
        before = shlex.quote(str(result["site"]))
        report += f"\nSome days after a change: batwise slurm checkup --before {before}"
    return Output(result, [*parts, report], report)


@command(
    "slurm replay",
    site=_SITE,
    runs=option(int, None, None, "With jittered timing; else 25, or fewer of a long log."),
    **options.report("batwise-replay"),
)
def replay(folder: Path, figure_format: str, **given: Any) -> Output:
    """Run your cluster's jobs on its model, and say how far to trust that model."""
    from batwise.sites.planning.replay import replay_site
    from batwise.sites.planning.replay_report import partition_cells, reasons_sentence, write_replay

    result = replay_site(**given)
    summary, report = result.summary(), f"Report: {write_replay(result, folder, figure_format)}"
    answer, _, rest = result.trust().partition("\n\n")
    notes = Prose(f"{rest}\n\n{reasons_sentence(summary)}".strip())
    parts = Prose(answer), Table(partition_cells(summary)), notes, report
    return Output(summary, parts, f"{result.trust()}\n\n{report}")


@command(
    "slurm what-if",
    site=_SITE,
    changes=option(list[str], REQUIRED, "CHANGE|FILE", _CHANGES, "--change"),
    repeats=option(int, None, None, "Runs of each change, with other timing; else 3 to 25."),
    **_PLANNING,
    **options.report("batwise-what-if"),
)
def what_if(**given: Any) -> Output:
    """Show what changes to a site would do to its waits, beyond the noise of timing."""
    from batwise.sites.planning.what_if import what_if

    return with_report(what_if(**given), given["folder"])


@command(
    "slurm tune",
    site=_SITE,
    objective=option(str, "wait", "wait|slowdown", "The mean to lower."),
    max_loss=option(str, "20%", "N%|off", "The most by which an account's mean wait may grow."),
    candidates=option(int, 200, None, "How many settings the search tries."),
    repeats=option(int, 8, None, "The most runs of each finalist, with other timing."),
    seed=option(int, 0, None, "Of the search."),
    ignore_trust=flag("--ignore-trust", "Search even where the model does not follow the log."),
    **_PLANNING,
    **options.report("batwise-tune"),
)
def tune(**given: Any) -> Output:
    """Search a site's priority weights and backfill settings, and print lines for slurm.conf."""
    from batwise.sites.planning.tune import tune_site

    result, report = tune_site(**given), f"Report: {given['folder'] / 'report.html'}"
    lines = "\n".join(["# For slurm.conf", *result["lines"]]) if result["lines"] else ""
    return Output(result, [Prose(result["verdict"]), report, lines], report)


@command(
    "slurm steer",
    policy=option(str, None, "NAME|FILE", _ORDERS),
    apply=flag("--apply", "Set the factors until stopped; else only show them."),
    clear=flag("--clear", "Take off the factors that a crash left, and end."),
    **{name: options.OF_POLICY[name] for name in ("estimate", "guard", "parameters")},
    strength=options.OF_RUN["strength"],
    interval=option(str, "60", "TIME", "Between rounds."),
    rate=option(int, None, None, "The most updates in a second: 5, or what rl_enable allows."),
    days=option(float, 14, None, "Of past jobs, for the order to learn from."),
    state=option(Path, None, "DIR", "Records its own factors; else in your state folder."),
    metrics_port=option(int, None, "PORT", "Serve Prometheus metrics on loopback."),
)
def steer(clear: bool, **given: Any) -> Output:
    """Order this host's Slurm queue by a policy, through each pending job's site factor."""
    from batwise.slurm.steering import service

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S")
    logging.getLogger("batwise").setLevel(logging.INFO)
    if clear:
        cleared = service.clear_steering(state=given.get("state"), rate=given.get("rate"))
        return Output({"cleared": cleared}, [f"Cleared {cleared} factors"])
    if "policy" not in given:
        raise BatwiseError("give --policy NAME|FILE, or --clear")
    jobs = service.steer(**options.of_policy(given), **given)
    rows = [*map(_shown, jobs[:_MOST_SHOWN].to_dict("records"))]
    rest = f"; --json lists all, not just {_MOST_SHOWN}" * (len(jobs) > _MOST_SHOWN)
    text = (
        f"{len(jobs):,} jobs are pending{rest}. Nothing was changed.\n"
        f"With --apply, {(jobs['wanted'] != jobs['factor']).sum():,} would get a new site factor."
    )
    return Output(jobs, [Table(rows, 4) if rows else "", text])


@command(
    "slurm why",
    job=argument(str, "JOBID", "A pending job, or a task such as 4711_3."),
    model=option(Path, None, "FILE", "From `wait train`, to calibrate the start."),
    days=option(float, 30, None, "Of Slurm's history, for runtimes and fair share."),
    server=option(str, None, "URL", "Ask a running `batwise wait serve`."),
    token_file=option(Path, None, "FILE", "Holds the token that the server requires."),
)
def why(**given: Any) -> Output:
    """Say what holds a pending job, when it should start, and what its owner could change."""
    from batwise.slurm.why import why_pending

    answer = why_pending(**given)
    return Output(answer, ["\n".join(answer["lines"])])


def _shown(job: Any) -> dict[str, str]:
    from batwise.reports.wording import duration

    return {
        "Job": job["job"] + (f" ({job['tasks']:,} tasks)" if job["tasks"] > 1 else ""),
        "User": job["user"],
        "Partition": job["queue"],
        "Status": job["status"],
        "CPUs": f"{job['procs']:,.0f}",
        "Limit": duration(job["walltime"]),
        "Waited": duration(job["wait"]),
        "Factor": f"{job['factor']:,}",
        "Would be": f"{job['wanted']:,}",
    }
