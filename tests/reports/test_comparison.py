import math

import pytest

from batwise.reports.comparison import (
    Case,
    comparison_table,
    readable,
    told_apart,
    without_shared_setting,
)
from batwise.reports.digest import Digest
from batwise.reports.verdict import answer


@pytest.fixture
def case_of(schedule_of):
    """Each policy is the list of waits of the same 100-second jobs."""

    def make(workload="tiny", **policies):
        digests = {}
        for name, waits in policies.items():
            rows = [("u", 0, wait, wait + 100, [(0, 0)]) for wait in waits]
            digests[name] = Digest.of(schedule_of(name, rows))
        return Case(workload=workload, baseline="fcfs", digests=digests)

    return make


def test_the_answer_says_which_policy_by_how_much_and_who_pays(pair):
    case = Case(workload="tiny", baseline="fcfs", digests={s.policy: Digest.of(s) for s in pair})
    assert answer([case]) == (
        "On tiny, spt does best: it cuts the mean bounded slowdown from 6.00 under fcfs to 1.07, "
        "by 82%. Its worst wait is 3.33 min, against 16.7 min under fcfs.\n\n"
        "Under spt, the mean wait of 3 jobs goes from 11.1 min to 1.11 min. Who pays? "
        "Jobs of 3-4 processors lose most, waiting 3.33 min on average instead of 0 s. "
        "Of 2 users, the mean wait is noticeably longer for 1 and shorter for 1."
    )
    assert comparison_table([case])["users_worse"].tolist() == [0, 0.5]


def test_the_bootstrap_is_paired(case_of):
    # The stretches differ a thousandfold, but every one of them waits half as long.
    waits = [10 * 2**power for power in range(11)]
    case = case_of(fcfs=waits, half=[wait / 2 for wait in waits])
    assert case.ratio("half", "wait") == pytest.approx((0.5, 0.5, 0.5))


def test_the_interval_is_that_of_resampled_stretches(case_of):
    # A resample holds Binomial(20, 1/2) of the jobs that wait, whose 95% range is 6 to 14.
    case = case_of(fcfs=[100] * 20, some=[100, 0] * 10)
    assert case.ratio("some", "wait") == pytest.approx((0.5, 6 / 20, 14 / 20))


def test_few_stretches_give_no_interval_and_no_waits_no_ratio(case_of):
    value, low, high = case_of(fcfs=[100, 300], spt=[0, 100]).ratio("spt", "wait")
    assert (value, math.isnan(low), math.isnan(high)) == (0.25, True, True)
    assert math.isnan(case_of(fcfs=[0] * 9, spt=[5] * 9).ratio("spt", "wait").value)


def test_a_gain_from_one_stretch_is_called_doubtful(case_of):
    case = case_of(fcfs=[5000] + [0] * 9, spt=[0] + [100] * 9)
    assert "so the gain may be chance" in answer([case])


def test_an_oracle_never_wins(case_of):
    case = case_of(fcfs=[900], saf=[400], oracle=[0])
    assert answer([case]).startswith("On tiny, saf does best")
    assert "does best" not in answer([case_of(fcfs=[900], oracle=[0])])


def test_a_gentler_policy_is_named_when_the_best_starves_a_job(case_of):
    case = case_of(fcfs=[900] * 4, saf=[0, 0, 0, 2000], kbj=[600] * 4)
    assert "within 1.5 times that of fcfs, kbj does best" in answer([case])


def test_an_unbeaten_baseline_is_said_so(case_of):
    assert "nothing beats fcfs" in answer([case_of(fcfs=[100], saf=[200])])


def test_several_workloads_are_judged_by_the_geometric_mean(case_of):
    first = case_of("a", fcfs=[700], spt=[0], saf=[300])
    second = case_of("b", fcfs=[100], spt=[300], saf=[100])
    assert answer([first, second]).startswith(
        "Over 2 workloads, spt does best: its mean bounded slowdown is 0.500 times that of fcfs "
        "(geometric mean), and lower on 1 of them. Where its worst wait compares least well, "
        "it is 5.00 min against 1.67 min."
    )


def test_the_printed_table_keeps_the_worst_wait_beside_the_slowdown(case_of):
    case = case_of(fcfs=[7200], saf=[3600])
    case.errors["mine.py"] = "it broke"
    shown = readable(comparison_table([case]))
    assert list(shown)[:3] == ["Policy", "Mean slowdown", "Worst wait"]
    assert shown.iloc[1].tolist()[:3] == ["saf", "37.0", "1.00 h"]
    assert shown["Slowdown ratio (95%)"].tolist() == ["baseline", "0.51", "failed"]


def test_repeated_names_are_numbered():
    assert told_apart(["a", "b", "a"]) == ["a (1)", "b", "a (2)"]


@pytest.mark.parametrize(
    ("names", "shown", "setting"),
    [
        (["a (guard 5 s)", "b (guard 5 s)"], ["a", "b"], "guard 5 s"),
        (["a (guard 5 s)", "b"], None, ""),
        (["a (1)", "a (2)"], None, ""),
        (["a (oracle: true runtimes)", "b (oracle: true runtimes)"], None, ""),
    ],
)
def test_a_setting_that_all_share_is_said_once(case_of, names, shown, setting):
    (case,), said = without_shared_setting([case_of(**{name: [0] for name in names})])
    assert (list(case.digests), said) == (shown or names, setting)
