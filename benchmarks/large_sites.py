"""What the commands cost on a large site, beside another checkout of batwise if one is given.

python benchmarks/large_sites.py [--beside CHECKOUT] [--sites FOLDER] [PART...]

The sites come from `slurm/large_site.py` in BATWISE_TEST_DATA: 1,000 nodes, and 33,000 jobs a day.
Times are CPU seconds on one core. All parts together can take hours.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

HERE = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("BATWISE_TEST_DATA", "."))
SAMPLE = HERE / "workloads/sample-site"
# With this clock, `engine_seconds` is CPU time too.
CLOCK = "import time; time.perf_counter = time.process_time\n"
COMMAND = "import runpy; runpy.run_module('batwise', run_name='__main__')"
THETA = "import site_model as s; print(s.run_site(s.theta()).engine_seconds)"
RUN = """import sys, batwise; from batwise.slurm.planning.trials import Trial, _run
site = batwise.read_site(sys.argv[1]); _run(site, Trial("", 0, (0, 10)))
trial, began = Trial("", 0, (0, int(float(sys.argv[2]) * len(site.jobs)))), time.process_time()
_run(site, trial); print(time.process_time() - began)"""
"""One run of f85c7a5's what-if and tune, on a share of the jobs."""
CHANGES = "PriorityWeightAge=20000", "bf_max_job_user=20", "NodeName=c[841-900] Like=c1"


class Measure(NamedTuple):
    output: Any
    seconds: float
    gigabytes: float


class Checkout:
    def __init__(self, folder: Path, sites: Path) -> None:
        self.folder, self.sites = folder.resolve(), sites

    def python(self, code: str, *arguments: object, **environment: str) -> Measure:
        path = f"{self.folder}/src{os.pathsep}{self.folder}/benchmarks"
        command = [sys.executable, "-W", "ignore", "-c", CLOCK + code, *map(str, arguments)]
        with tempfile.TemporaryDirectory() as scratch:
            environment = {**os.environ, "PYTHONPATH": path, **environment}
            child = subprocess.Popen(command, stdout=subprocess.PIPE, cwd=scratch, env=environment)
            output, (_, status, used) = child.stdout.read(), os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{arguments or code} failed in {self.folder}")
        return Measure(json.loads(output), used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6)

    def batwise(self, *arguments: object, **environment: str) -> Measure:
        return self.python(COMMAND, *arguments, "--json", **environment)

    def site(self, days: int) -> Path:
        if not (folder := self.sites / f"large{days}").exists():
            script = DATA / "slurm/large_site.py"
            subprocess.run([sys.executable, script, folder, str(days)], check=True)
        return folder

    def simulate(self, name: str, site: Path) -> None:
        self.tell(name, measure := self.batwise("simulate", site))
        jobs, loop = measure.output["jobs"], measure.output["engine_seconds"]
        print(f"    {jobs:,} jobs, of which the loop takes {loop:.2f} s", flush=True)

    def work_out(self, name: str, days: int, runs: dict[float, int]) -> None:
        """From single runs: `runs` has how many there would be of each share of the jobs."""
        seconds = sum(
            n * self.python(RUN, self.site(days), share).output for share, n in runs.items()
        )
        print(f"{self.folder.name}: {name}: {seconds:,.0f} s, from single runs", flush=True)

    def tell(self, name: str, measure: Measure) -> None:
        cost = f"{measure.seconds:.1f} s, {measure.gigabytes:.2f} GB"
        print(f"{self.folder.name}: {name}: {cost}", flush=True)


def month(checkout: Checkout) -> None:
    checkout.simulate("30 days", checkout.site(30))


def real(checkout: Checkout) -> None:
    print(f"{checkout.folder.name}: Theta's loop: {checkout.python(THETA).output:.2f} s")
    checkout.simulate("Buffalo's week", DATA / "slurm/buffalo")


def overload(checkout: Checkout, spans: tuple[int, ...] = (3, 10)) -> None:
    code = """import sys, batwise; from batwise.campaigns.windows import excerpt
print(batwise.simulate(excerpt(batwise.read_site(sys.argv[1]), slice(None), 1.2)).engine_seconds)"""
    for days in spans:
        checkout.tell(
            f"{days} days, load=1.2", measure := checkout.python(code, checkout.site(days))
        )
        print(f"    the loop takes {measure.output:.1f} s", flush=True)


def overloaded_month(checkout: Checkout) -> None:
    overload(checkout, (30,))


def deep_queue(checkout: Checkout) -> None:
    code = """import dataclasses, site_model as s
site = s.generated(100_000); jobs = site.jobs.assign(submit=0.0)
jobs["requested_memory"] -= 1024 * jobs["nodes"] * (jobs["id"] % 1000)
print(s.run_site(dataclasses.replace(site, jobs=jobs)).engine_seconds)"""
    checkout.tell("100,000 jobs at once, none in an array", checkout.python(code))


def what_if(checkout: Checkout) -> None:
    if checkout.folder != HERE:  # f85c7a5 replays 3 times, and runs each side 8 times
        return checkout.work_out("three changes on 30 days", 30, {1: 3 + 4 * 8})
    changes = [word for change in CHANGES for word in ("--change", change)]
    measure = checkout.batwise("slurm", "what-if", checkout.site(30), *changes, "--cores", 1)
    checkout.tell("three changes on 30 days", measure)
    for row in measure.output:
        print("   ", *(row[key] for key in ("policy", "repeats", "wait_ratio", "verdict")))
    return None


def tune(checkout: Checkout) -> None:
    if checkout.folder == HERE:
        _tune(checkout, "tuning on 10 days")
    else:  # f85c7a5 runs the site and 200 candidates twice, then it and 6 of them 8 times, or more
        checkout.work_out("tuning on 10 days", 10, {1: 3, 0.6: 201 * 2 + 7 * 8})


def screening(checkout: Checkout) -> None:
    """Whether `tune` finds as much as with every candidate on all jobs, where there is a gain."""
    unscreened = "from batwise.sites.planning import tune; tune._SCREENED_JOBS = 10**9\n"
    for name, setup in (
        {"screened": "", "unscreened": unscreened}.items() if checkout.folder == HERE else ()
    ):
        _tune(
            checkout,
            f"tuning without limits, {name}",
            "--max-loss=off",
            "--max-wait=off",
            setup=setup,
        )


def _tune(checkout: Checkout, name: str, *options: str, setup: str = "") -> None:
    """The site's logged waits are 0, so no model follows it."""
    given = "slurm", "tune", checkout.site(10), "--ignore-trust", "--cores=1", "--json", *options
    checkout.tell(name, measure := checkout.python(setup + COMMAND, *given))
    ratios = [measure.output[period][-1]["wait_ratio"] for period in ("searched", "checked")]
    print("   ", measure.output["change"], "with wait ratios of", ratios)


def year(checkout: Checkout) -> None:
    checkout.simulate("365 days", checkout.site(365))


def first_use(checkout: Checkout) -> None:
    with tempfile.TemporaryDirectory() as cache:
        measure = checkout.batwise("slurm", "replay", SAMPLE, NUMBA_CACHE_DIR=cache)
    checkout.tell("the first replay, which compiles", measure)


def false_verdicts(trials: int = 200) -> None:
    """The unchanged site against itself, with other timings on each side, stopping when sure."""
    from batwise import read_site
    from batwise.reports.wait_limit import DEFAULT, WaitLimit
    from batwise.sites.planning.effects import Effect
    from batwise.sites.planning.repeats import FEWEST, until_sure
    from batwise.sites.planning.trials import Trials
    from batwise.sites.planning.what_if import REPEATS

    limit, verdicts, counts = WaitLimit.parse(DEFAULT), Counter(), []
    with Trials(read_site(SAMPLE), None, 1, None) as runs:
        pool = runs.repeated([""], range(2 * trials))[""]
    for trial in range(trials):
        drawn = np.random.default_rng(trial).choice(len(pool), (2, REPEATS), replace=False)

        def repeated(changes: Any, repeats: Any, drawn: np.ndarray = drawn) -> Any:
            return {text: [pool[drawn[int(text != ""), n]] for n in repeats] for text in changes}

        outcomes = until_sure(repeated, ["nothing"], FEWEST, REPEATS, limit)
        verdicts[Effect("nothing", *outcomes.values(), limit).verdict()] += 1
        counts.append(len(outcomes["nothing"]))
    print(f"With nothing changed: {dict(verdicts)}, after {np.mean(counts):.1f} repeats on average")


PARTS = {
    part.__name__: part
    for part in (
        month,
        real,
        overload,
        overloaded_month,
        deep_queue,
        what_if,
        tune,
        screening,
        year,
        first_use,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(PARTS)} or false_verdicts")
    parser.add_argument("--beside", type=Path, help="the folder of another checkout")
    parser.add_argument("--sites", type=Path, help="a folder in which to keep the sites")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        kept = (given.sites or Path(temporary)).resolve()
        checkouts = [Checkout(folder, kept) for folder in (HERE, given.beside) if folder]
        for one in checkouts:
            one.batwise("simulate", SAMPLE)  # compiles
        for name in given.parts or [*PARTS, "false_verdicts"]:
            if name == "false_verdicts":
                false_verdicts()
            for one in checkouts * (name != "false_verdicts"):
                PARTS[name](one)
