import numpy as np
import pytest

from batwise.reports.digest import Digest, Tally


def test_a_digest_totals_jobs_by_user_and_size(pair):
    digest = Digest.of(pair[0])
    assert digest.users["=1+1"] == Tally(jobs=2, wait=2000, bsld=17, max_wait=1000)
    assert digest.sizes == {1: (1, 1000, 11, 1000), 2: (1, 1000, 6, 1000), 4: (1, 0, 1, 0)}
    assert [digest.bsld_above[level] for level in (0, 10, 20)] == [2, 1, 0]
    assert [digest.wait_above[level] for level in (0, 29, 30)] == [2, 2, 0]


def test_the_timeline_integrates_use_and_queue(pair):
    digest = Digest.of(pair[0])
    moments = [400, 1000, 1200]
    assert np.interp(moments, digest.times, digest.busy) == pytest.approx([400, 1000, 1125])
    assert np.interp(moments, digest.times, digest.queued) == pytest.approx([800, 2000, 2000])


def test_windows_pool_by_jobs_and_not_by_windows(schedule_of):
    one = schedule_of("p", [("a", 0, 90, 100, [(0, 3)])])
    rows = [("a", 1000, 1000, 1300, [(host, host)]) for host in range(3)]
    three = schedule_of("p", [*rows, ("b", 1000, None, None, [])])
    pooled = Digest.pooled([Digest.of(one), Digest.of(three)])
    expected = {"jobs": 4, "rejected": 1, "mean_bsld": 3.25, "mean_wait": 22.5, "max_wait": 90}
    assert {name: pooled[name] for name in expected} == expected
    assert pooled["utilization"] == pytest.approx((40 + 900) / (4 * 400))
    assert pooled.stretches == [(1, 90, 10, 90), (3, 0, 3, 0)]
    assert pooled.users == {"a": (4, 90, 13, 90)}
    assert pooled.busy[-1] == pytest.approx(10 + 225)


def test_percentiles_are_of_all_windows_jobs_together(schedule_of):
    def window(waits):
        return Digest.of(schedule_of("p", [("", 0, w, w + 100, [(0, 0)]) for w in waits]))

    pooled = Digest.pooled([window([0] * 60), window(range(1000, 41_000, 1000))])
    found = [pooled[f"p{percent}_wait"] for percent in (50, 95, 99)]
    assert found == pytest.approx([0, 35_000, 39_000], rel=0.005)
    assert pooled["p50_bsld"] == 1


def test_warm_up_jobs_fill_the_machine_but_are_not_counted(pair):
    whole, trimmed = Digest.of(pair[0]), Digest.of(pair[0], warm_up=1)
    assert (trimmed["jobs"], trimmed["mean_wait"], list(trimmed.users)) == (2, 1000, ["=1+1"])
    assert (trimmed["utilization"], trimmed.busy) == (whole["utilization"], whole.busy)
