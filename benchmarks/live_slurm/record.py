"""Run a scenario on a private real Slurm, at 40 times the clock, and save it as a site's folder.

    python benchmarks/live_slurm/record.py campus -o runs/campus

It needs root, Slurm, MariaDB and faketime, and takes about 25 minutes.
"""

import argparse
import shlex
import sys
import time
from pathlib import Path

from rerun import from_folder
from scenarios import HOUR, SCENARIOS, Scenario, Submission

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from real_slurm.private_slurm import PrivateSlurm, eventually, why_not

SPEED = 40
_BATWISE = (sys.executable, "-m", "batwise")


def record(scenario: Scenario, folder: Path, steer: str = "", beside: str = "") -> None:
    """`steer` is the options of `batwise slurm steer`; `beside` is a command to run meanwhile."""
    folder = folder.resolve()
    with PrivateSlurm(scenario.conf, scenario.accounting, SPEED) as slurm:
        if steer:
            options = ("--apply", "--state", "state", *shlex.split(steer))
            slurm.start("steer", *_BATWISE, "slurm", "steer", *options)
            eventually(
                lambda: "steering by" in (slurm.home / "steer.log").read_text(), "steer", 300
            )
        if beside:
            slurm.start("beside", "bash", "-c", beside)
        play(slurm, scenario)
        while slurm.queue():
            time.sleep(2)
        time.sleep(2)  # for slurmdbd to hear of the last end
        slurm.output(*_BATWISE, "slurm", "snapshot", "-o", folder, "--days", 3, "--anonymise")
        if steer:
            (folder / "steer.log").write_text((slurm.home / "steer.log").read_text())


def play(slurm: PrivateSlurm, scenario: Scenario) -> None:
    """Make the submissions and do the upkeep, each at its time."""
    began, latest = time.monotonic(), 0.0
    for event in sorted([*scenario.upkeep, *scenario.submissions], key=lambda event: event.at):
        time.sleep(max(0, began + event.at / SPEED - time.monotonic()))
        if isinstance(event, Submission):
            slurm.submit(event.options, event.runtimes, event.user)
        else:
            slurm.output("scontrol", *shlex.split(event.command))
        latest = max(latest, (time.monotonic() - began) * SPEED - event.at)
    print(f"{event.at / HOUR:.1f} hours played; no submission was over {latest:.0f} s late")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("site", help=f"{', '.join(SCENARIOS)}, or a folder such as mixed")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--change", action="append", default=[], help="a line of slurm.conf")
    parser.add_argument("--steer", default="", help="options of `batwise slurm steer`, quoted")
    parser.add_argument("--beside", default="", help="a shell command to run on the cluster")
    options = parser.parse_args()
    if reason := why_not("faketime"):
        sys.exit(reason)
    known = options.site in SCENARIOS
    scenario = SCENARIOS[options.site]() if known else from_folder(Path(options.site))
    for setting in options.change:
        scenario = scenario.changed(setting)
    record(scenario, options.output, options.steer, options.beside)


if __name__ == "__main__":
    main()
