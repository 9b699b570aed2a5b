import numba
import numpy as np
import pytest

from batwise.prediction.runtime.forecast import events, evidence, network, quick
from batwise.prediction.runtime.history import History
from batwise.prediction.runtime.predictor import Job


class Site:
    """One user whose jobs run one after another."""

    def __init__(self):
        self.history, self.now, self.number = History(), 0.0, 0

    def job(self, walltime=10_000):
        return Job(self.number, self.now, 4, walltime, "u")

    def start(self, walltime=10_000):
        job = self.job(walltime)
        self.history.submitted(job)
        self.history.started(job, self.now)
        self.number += 1
        return job

    def run(self, runtime, walltime=10_000):
        job = self.start(walltime)
        self.now += runtime
        self.history.finished(job, self.now, runtime)


def test_a_new_user_keeps_the_request_and_a_habit_is_learned_at_once():
    site = Site()
    assert site.history.forecast(site.job()).walltime == 10_000
    for _ in range(3):
        site.run(700)
        site.run(20, walltime=60)
    assert site.history.forecast(site.job()).point == 700
    assert site.history.forecast(site.job(60)).point == 20


def test_two_modes_give_a_runtime_that_occurs_and_quantiles_that_span_both():
    site = Site()
    for crashes in np.random.default_rng(0).random(1500) < 0.3:
        site.run(5 if crashes else 3000)
    forecast = site.history.forecast(site.job())
    assert forecast.point == 3000
    assert forecast.quantiles[0.1] == pytest.approx(5, rel=0.2)
    assert forecast.quantiles[0.75] == pytest.approx(3000, rel=0.05)


def test_a_sibling_that_is_still_running_rules_out_a_short_runtime():
    site = Site()
    for _ in range(3):
        site.run(100)
    before = site.history.forecast(site.job())
    for _ in range(3):
        site.start()
    site.now += 5000
    assert before.point == 100 and site.history.forecast(site.job()).point > 5000


@numba.njit
def rough(x):
    return quick.log2(x), quick.exp2(np.log2(x))


def test_the_quick_functions_keep_their_stated_error():
    for x in np.geomspace(1e-6, 1e12, 500):
        logarithm, power = rough(x)
        assert abs(logarithm - np.log2(x)) < 0.01 and abs(power / x - 1) < 0.004
    assert rough(1024.0) == (10, 1024)


def test_the_gradient_is_that_of_the_mixtures_likelihood():
    random, learner = np.random.default_rng(1), network.new_learner()
    sheet = random.random((evidence.CONTEXT + 1, evidence.GUESSES), np.float32)
    guesses = sheet[evidence.SECONDS] = random.uniform(50, 200, evidence.GUESSES)
    work, start = np.zeros(network.WORK, np.float32), learner.weights.astype(float)
    events.learn(learner, sheet.ravel(), work, 100.0)

    def loss(weights):
        clues, facts = sheet[: evidence.CLUES], sheet[evidence.CONTEXT, : evidence.FACTS]
        units, direct, biases = np.split(weights, [-2 * (evidence.CLUES + 32), -2 * 32])
        on_clues, on_facts, out = np.split(units.reshape(16, -1), [evidence.CLUES, -2], axis=1)
        hidden = np.maximum(on_clues @ clues + (on_facts @ facts)[:, None], 0)
        odds = 2 ** (out.T @ hidden + direct.reshape(2, -1) @ clues + biases.reshape(2, -1))
        widths = np.array(network.WIDTHS)[:, None]
        densities = np.exp(-abs(np.log(guesses / 100)) / widths) / widths
        return -np.log2((odds * densities).sum() / odds.sum())

    steps = 1e-6 * np.eye(network.WEIGHTS)
    numerical = [(loss(start + step) - loss(start - step)) / 2e-6 for step in steps]
    assert np.abs(numerical).max() > 0.1
    np.testing.assert_allclose(learner.gradient, numerical, atol=0.003)
