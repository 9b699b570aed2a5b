"""`tuned`: three linear rules over each job's runtime distribution, fitted by simulation.

The rules give a job's place in the queue, its place among the backfill candidates, and the length
that it is taken to have when it asks to be backfilled.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from batwise.compiling import callback, inlined, inner
from batwise.forecast import evidence, mixture, network
from batwise.forecast.quick import exp2, log2
from batwise.kernel.native import NONE
from batwise.kernel.scoring import LEARNED, SIGNATURES, Scorer, Situation
from batwise.policies.learned import LearnedOrder, checked
from batwise.policies.policy import Policy
from batwise.schedules.schedule import SLOWDOWN_FLOOR

# Terms are scaled to vary by about 1, so that one step size suits every weight.
_OF_JOB = ("harmonic mean", "geometric mean", "mean", "walltime", "log share", "share")
_OF_WAIT = ("log wait", "wait")
_OF_QUEUE = ("constant", "queue length", "longest wait", "head harmonic", "head share", "head wait")
TERMS = {
    "queue": _OF_JOB + _OF_WAIT,
    "backfill": _OF_JOB + _OF_WAIT,
    "estimate": _OF_JOB + _OF_WAIT + _OF_QUEUE,
}
_WEIGHTS = sum(map(len, TERMS.values()))
_WAIT_TERMS, _RULE = len(_OF_JOB), len(_OF_JOB + _OF_WAIT)  # offsets into the weights

# Where a search starts: much as SAF, with the forecast for the request and some ageing.
# Backfilling is bold with jobs that look short, until someone has waited long.
_UNTUNED_ORDER = {"harmonic mean": 0.5, "mean": 1.5, "walltime": -0.5, "share": -1.5}
_UNTUNED = {
    "queue": {**_UNTUNED_ORDER, "log share": 1.0, "log wait": 1.5, "wait": -1.0},
    "backfill": {**_UNTUNED_ORDER, "log share": 0.5},
    "estimate": {"harmonic mean": 1.0, "geometric mean": 2.0, "log share": -1, "longest wait": 1.5},
}

# A job's notes: each rule's sum over the job's own terms, then two more.
_QUEUE, _BACKFILL, _ESTIMATE, _HARMONIC, _STAMP = range(5)
_DAY = 86400.0
_MOST_FORECASTS = 8  # made again at one decision; the rest wait for the next


@dataclass(frozen=True, eq=False)
class Tuned(LearnedOrder):
    kind = "tuned"
    weights: np.ndarray
    """In the order of TERMS."""
    guard: float
    forecaster: np.ndarray

    @classmethod
    def untuned(cls, forecaster: np.ndarray, guard: float) -> Self:
        weights = [_UNTUNED[rule].get(term, 0.0) for rule in TERMS for term in TERMS[rule]]
        return cls(np.array(weights), guard, forecaster)

    def policy(self, name: str) -> Policy:
        return Policy(name, self, guard=self.guard)

    def scorer(self) -> Scorer:
        code = callback(_rescore, SIGNATURES[LEARNED])
        parameters = np.r_[self.weights, self.forecaster].astype(np.float32).view(float)
        memory = (evidence.SHEET + network.WORK) // 2
        return Scorer(LEARNED, code.address, code, parameters, memory, notes=_STAMP + 1)

    def numbers(self) -> dict[str, Any]:
        weights = iter(self.weights.tolist())
        rules = {rule: {term: next(weights) for term in TERMS[rule]} for rule in TERMS}
        return {"guard": self.guard, "rules": rules, "forecaster": self.forecaster.tolist()}

    @classmethod
    def from_numbers(cls, numbers: Mapping[str, Any]) -> Self:
        weights = [numbers["rules"][rule][term] for rule in TERMS for term in TERMS[rule]]
        return cls(
            checked(weights, "rules", (_WEIGHTS,)),
            float(checked(numbers["guard"], "guard", (), positive=True)),
            checked(numbers["forecaster"], "forecaster", (network.WEIGHTS,)),
        )


def _rescore(situation: Situation) -> float:
    waiting, notes, free = situation.waiting, situation.notes, situation.free
    if len(waiting) == 1:
        return 0.0
    weights = situation.parameters.view(np.float32)
    _keep_forecasts_fresh(situation)
    head, first = 0, np.inf  # the job that will probably hold the reservation
    for slot in range(len(waiting)):
        entry = waiting[slot]
        entry.priority = _rule(weights, notes, _QUEUE, entry, situation.now)
        if entry.procs > free and entry.priority < first:
            head, first = slot, entry.priority
    overdue = situation.now - waiting[0].submit > situation.guard
    caution = _caution(situation, weights, waiting[0 if overdue else head])
    for slot in range(len(waiting)):
        entry = waiting[slot]
        if entry.procs <= free:
            entry.backfill_priority = _rule(weights, notes, _BACKFILL, entry, situation.now)
            length = _rule(weights, notes, _ESTIMATE, entry, situation.now) + caution
            entry.backfill_estimate = min(exp2(min(11 + 4 * length, 60.0)), entry.estimate)
    return 0.0


@inlined
def _rule(weights: np.ndarray, notes: np.ndarray, rule: int, entry: Any, now: float) -> float:
    wait, at = now - entry.submit, rule * _RULE + _WAIT_TERMS
    ageing = weights[at] * log2(1 + wait * (1 / 600)) * 0.25 + weights[at + 1] * wait * (1 / _DAY)
    return notes[entry.job, rule] + ageing


@inlined
def _caution(situation: Situation, weights: np.ndarray, head: Any) -> float:
    """The estimate rule's terms that are the same for every job: who would pay for a mistake."""
    terms = (
        1.0,
        log2(len(situation.waiting)) / 3 - 1,
        (situation.now - situation.waiting[0].submit) / (2 * _DAY),
        situation.notes[head.job, _HARMONIC],
        2 * head.procs / situation.procs - 0.7,
        min((situation.now - head.submit) / (2 * _DAY), 3.5),
    )
    total = 0.0
    for term in range(len(terms)):
        total += weights[(_ESTIMATE + 1) * _RULE + term] * terms[term]
    return total


@inlined
def _keep_forecasts_fresh(situation: Situation) -> None:
    """Forecast new jobs, and again those whose user has had a job end: one crash foretells more."""
    jobs, notes = situation.ledger.jobs, situation.notes
    made, latest = 0, NONE
    for slot in range(len(situation.waiting)):
        entry = situation.waiting[slot]
        job = jobs[entry.job]
        stamp = situation.ledger.users[job.user].finished + 2  # never 0, which marks a new job
        if notes[entry.job, _STAMP] == stamp:
            continue
        predicted = entry.estimate < job.walltime  # by a predictor that the user chose instead
        if latest != NONE and jobs[latest].kind == job.kind and not predicted:
            for note in range(_STAMP + 1):
                notes[entry.job, note] = notes[latest, note]
        elif notes[entry.job, _STAMP] == 0 or made < _MOST_FORECASTS:
            _assess(situation, entry, predicted)
            notes[entry.job, _STAMP] = stamp
            made, latest = made + 1, NONE if predicted else entry.job


@inner
def _assess(situation: Situation, entry: Any, predicted: bool) -> None:
    job, weights = situation.ledger.jobs[entry.job], situation.parameters.view(np.float32)
    harmonic = geometric = mean = log2(max(entry.estimate, SLOWDOWN_FLOOR))
    if not predicted:
        scratch = situation.memory.view(np.float32)
        sheet, work = scratch[: evidence.SHEET], scratch[evidence.SHEET :]
        evidence.gather(sheet, situation.ledger, job, situation.now)
        network.weigh(work, sheet, weights[_WEIGHTS:])
        harmonic, geometric, mean = mixture.log_means(work, sheet, SLOWDOWN_FLOOR)
    share = job.procs / situation.procs
    terms = (
        (harmonic - 11.0) / 4,
        (geometric - 11.0) / 4,
        (mean - 11.0) / 4,
        (log2(job.walltime) - 11.0) / 4,
        log2(share + 1 / 256) / 4 + 1.0,  # jobs far smaller than any in training count as those do
        2 * share,
    )
    note = situation.notes[entry.job]
    note[_HARMONIC] = terms[0]
    for rule in range(_ESTIMATE + 1):
        note[rule] = 0.0
        for term in range(len(terms)):
            note[rule] += weights[rule * _RULE + term] * terms[term]
