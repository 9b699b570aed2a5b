"""`tuned` puts a job first once it has waited as long as the machine's backlog explains."""

from dataclasses import replace

import numpy as np
import pytest
from made import starts, workload

from batwise import simulate
from batwise.files import bundled
from batwise.policies.presets import load_model
from batwise.policies.tuned import TERMS

HOUR = 3600


def tuned(rule, term, weight, patience=1.0, guard=1e9):
    """A model with one weight."""
    weights = [weight * ((r, t) == (rule, term)) for r in TERMS for t in TERMS[r]]
    shipped = load_model(bundled.MODELS / "tuned.json")
    return replace(shipped, weights=np.array(weights, float), patience=patience, guard=guard)


def start_of_the_long_job(backlog_hours, **limits):
    """One processor. Hour-long jobs come as fast as they run, and the rules always prefer them."""
    model = tuned("queue", "walltime", 1, **limits)
    burst = [(0, 1, HOUR, HOUR)] * (backlog_hours + 1)
    stream = [(hour * HOUR, 1, HOUR, HOUR) for hour in range(100, 200)]
    jobs = workload(1, *burst, stream[0], (100 * HOUR, 1, HOUR, 2 * HOUR), *stream[1:])
    return starts(simulate(jobs, model))[len(burst) + 1] / HOUR - 100


@pytest.mark.parametrize(
    ("setting", "hours"),
    [
        ({"backlog_hours": 0}, 13),  # the least patience is 12 hours
        # The last decision between two jobs of the burst comes after 29 hours.
        ({"backlog_hours": 30}, 30),
        ({"backlog_hours": 30, "patience": 2.0}, 59),
        ({"backlog_hours": 30, "guard": 20 * HOUR}, 21),
    ],
)
def test_patience_follows_the_longest_backlog(setting, hours):
    assert start_of_the_long_job(**setting) == hours


def test_bold_backfilling_cannot_starve_an_overdue_job():
    """Two-hour jobs come each hour, and every one is taken to fit before the wide job's start."""
    stream = [(hour * HOUR, 1, 2 * HOUR - 1, 2 * HOUR) for hour in range(100)]
    jobs = workload(2, stream[0], (1, 2, HOUR, HOUR), *stream[1:])
    # It is overdue after 12 hours and its grace ends at 13.2, so the last to pass it starts at 13.
    assert starts(simulate(jobs, tuned("estimate", "constant", -9)))[1] == 15 * HOUR - 1
