"""Runs are spent where they decide something."""

import pickle
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from sites.made_sites import TWO_NODES, every_run, job, made_site
from sites.random_sites import random_site

from batwise.reports.wait_limit import WaitLimit
from batwise.sites.config.changes import changed
from batwise.sites.jobs.read import read_site
from batwise.sites.model.arrivals import Stretch
from batwise.sites.model.run import SiteRuns
from batwise.sites.planning import prepared, repeats, trials, tune
from batwise.sites.planning.effects import Effect, noise
from batwise.sites.planning.knobs import change_of, knobs
from batwise.sites.planning.prepared import Prepared
from batwise.sites.planning.what_if import what_if

pytestmark = pytest.mark.filterwarnings("ignore::batwise.BatwiseWarning")
LIMIT = WaitLimit.parse("1.5x")


@pytest.fixture
def verdicts(monkeypatch):
    """Of 200 what-ifs whose mean waits scatter by 10 about 100, and about `mean` once changed."""
    monkeypatch.setattr(Effect, "unlike", [])

    def count(mean, worst=1000):
        dice, found = np.random.default_rng(0), Counter()

        def outcome(text):
            wait, most = dice.normal((mean, worst) if text else (100, 1000), (10, 100))
            return SimpleNamespace(digest={"mean_wait": wait, "max_wait": most})

        def repeated(changes, numbers):
            return {text: [outcome(text) for _ in numbers] for text in changes}

        for _ in range(200):
            outcomes = repeats.until_sure(repeated, ["new"], 3, 8, LIMIT)
            found[Effect("new", *outcomes.values(), LIMIT).verdict(), len(outcomes["new"])] += 1
        return found

    return count


def test_stopping_early_seldom_finds_what_is_not_there(verdicts):
    found = verdicts(100)
    assert sum(n for (verdict, _), n in found.items() if verdict != "within noise") <= 2
    assert found["within noise", 3] > 80


def test_a_large_effect_is_sure_at_once_and_one_near_the_noise_is_not(verdicts):
    assert verdicts(200)["loss", 3] > 190
    near = verdicts(80)
    assert near["gain", 8] + near["within noise", 8] > 160


def test_a_gain_is_not_sure_while_its_worst_wait_is_near_the_limit(verdicts):
    assert verdicts(0)["gain", 3] > 190
    near = verdicts(0, worst=1500)
    assert near["gain", 8] + near["trade", 8] > 120


def test_the_noise_takes_unequal_numbers_of_repeats():
    # The squares sum to 400, over 6 degrees of freedom.
    before, after = np.array([90.0, 100, 100, 100, 110]), np.array([90.0, 100, 110])
    assert noise(before, after) == pytest.approx(2 * (400 / 6) ** 0.5)
    assert noise(before[:1], after[:1]) == np.inf


def test_a_long_log_is_prepared_once_for_each_change_and_stops_when_sure(
    site_with, bursts, monkeypatch
):
    site, made = site_with(bursts(6)), []
    monkeypatch.setattr(repeats, "_JOBS_IN_ALL_RUNS", 100)
    monkeypatch.setattr(prepared, "SiteRuns", lambda *given: made.append(1) or SiteRuns(*given))
    table = what_if(site, ["NodeName=c2 State=DOWN", "load=3"], cores=1)
    assert table[["verdict", "repeats"]][1:].to_numpy().tolist() == [["loss", 3], ["loss", 3]]
    assert len(made) == 2


def test_a_worker_gets_the_same_runs(site_with, bursts):
    here, trial = Prepared(read_site(site_with(bursts(3)))), trials.Trial("bf_interval=60", 2)
    ours, theirs = (trials._run(one, trial) for one in (here, pickle.loads(pickle.dumps(here))))
    assert ours.digest.users == theirs.digest.users


def test_a_stretch_alone_has_the_usage_of_the_jobs_that_it_leaves_out(site_with, bursts):
    whole = Prepared(read_site(site_with(bursts(4))))
    alone = whole.alone(Stretch(26, 39))
    assert len(alone.jobs.table) == 13
    runs, its = (one.runs("", one.workload)[0] for one in (whole, alone))
    assert runs.usage(36_000).sum() > 100_000
    assert sorted(its.usage(0)) == pytest.approx(sorted(runs.usage(36_000)))


def test_tune_screens_on_the_busiest_stretch_and_finds_the_same(site_with, bursts, monkeypatch):
    lines = ["PriorityFlags=SMALL_RELATIVE_TO_TIME", "PriorityWeightJobSize=30000"]
    few = {name: [value] for name, value in (line.split("=") for line in lines)}
    made, run = [], trials._run
    monkeypatch.setattr(tune, "knobs", lambda _: few | {"bf_max_job_test": ["1000"]})
    monkeypatch.setattr(tune, "_SCREENED_JOBS", 26)
    monkeypatch.setattr(trials, "_run", lambda *given: made.append(given[1]) or run(*given))
    quiet = [(4000 * n, 1, 600, "slow", "cpu") for n in range(104)]
    site = site_with(quiet + bursts(12, first=24))
    assert tune.tune_site(site, candidates=12, repeats=3, cores=1)["lines"] == lines
    screened = [trial for trial in made if trial.alone]
    assert min(trial.period[0] for trial in screened) >= 100
    assert len({trial.change for trial in screened}) == 8
    assert len({trial.change for trial in made if not trial.alone}) < 8


@pytest.mark.parametrize("seed", range(4))
def test_a_run_owes_nothing_to_those_before_it(seed):
    site, changes = (
        random_site(seed),
        ("", "policy=saf", "", "load=2", "load=2", "bf_window=60", ""),
    )
    shared = Prepared(site)
    for repeat, change in enumerate(changes):
        trial = trials.Trial(change, repeat)
        after, anew = (trials._run(one, trial).digest for one in (shared, Prepared(site)))
        assert (after.users, after.busy) == (anew.users, anew.busy)


@pytest.mark.parametrize("seed", range(4))
def test_a_retuned_site_runs_as_one_that_is_made_anew(seed):
    site, dice = random_site(seed), random.Random(seed)
    prepared, found, shared = Prepared(site), knobs(site.site), set()
    for _ in range(8):
        choice = {name: dice.choice(found[name]) for name in dice.sample(list(found), 5)}
        other = changed(site, change_of(site.site, choice))
        runs = prepared.runs(str(choice), other)[0]
        shared.add(id(runs.model.hardware))
        assert every_run(runs.run()) == every_run(SiteRuns(other).run())
    assert len(shared) < 8


@pytest.mark.parametrize(
    ("change", "shares"),
    [
        ("PriorityWeightJobSize=7 bf_window=60", True),
        ("bf_max_job_user=2", False),
        ("PriorityFlags=SMALL_RELATIVE_TO_TIME", False),
        ("PriorityFlags=MAX_TRES", False),
        ("DefMemPerCPU=10", False),
        ("PartitionName=all MaxTime=5", False),
    ],
)
def test_only_tuning_spares_the_jobs_a_new_admission(change, shares):
    site = made_site(TWO_NODES, [job(0, 1)])
    assert (SiteRuns(site).retuned(changed(site, change)) is not None) == shares


@pytest.mark.parametrize(("logged", "runs"), [(1, 1), (1.2, 25), (4, 1)])
def test_a_long_log_is_replayed_once_unless_the_trust_is_in_doubt(logged, runs, monkeypatch):
    monkeypatch.setattr(trials, "_STEADY_JOBS", 10)
    site = made_site(TWO_NODES, [job(0, 10, 4, wait=n // 2 * 600 * logged) for n in range(20)])
    with trials.Trials(site, None, 1, None) as made:
        assert made.replay().summary()["runs"] == runs
