"""A small network that weighs each guess on a sheet, and learns from each job that ends.

Each guess stands for a sharp and a broad Laplace distribution of the runtime's logarithm. The
network gives each of the two its probability, and is trained by Adam on the mixture's likelihood.
"""

from typing import Any, NamedTuple

import numpy as np

from batwise.kernel.compiling import inlined, inner
from batwise.kernel.native import layout, record
from batwise.prediction.runtime.forecast import evidence
from batwise.prediction.runtime.forecast.evidence import (
    CLUES,
    CONTEXT,
    FACTS,
    GUESSES,
    SECONDS,
    at,
    likeness,
)
from batwise.prediction.runtime.forecast.quick import exp2, f32

SHARP, BROAD = range(2)
WIDTHS = (1 / 32, 1 / 2)
_UNITS = 16

# The weights are one flat array. Each hidden unit has a row: clues, facts, then its two outputs.
_ROW = CLUES + FACTS + 2
_OUTPUTS = CLUES + FACTS
_DIRECT = _UNITS * _ROW  # from each clue straight to the two outputs
_BIASES = _DIRECT + 2 * CLUES  # of each column
WEIGHTS = _BIASES + 2 * GUESSES

# So is the work space, in rows like a sheet's: the two probabilities, then the hidden units.
_HIDDEN = 2
WORK = (_HIDDEN + _UNITS) * GUESSES

_RATE, _HALVED_AFTER, _SLOWEST = 0.008, 5000, 0.001


class Learner(NamedTuple):
    state: Any
    weights: np.ndarray
    gradient: np.ndarray
    momentum: np.ndarray
    scale: np.ndarray


def new_learner() -> Learner:
    """Before it has learned anything, it trusts recent jobs with the same request."""
    weights = np.zeros(WEIGHTS, f32)
    units = weights[:_DIRECT].reshape(_UNITS, _ROW)
    units[:] = np.random.RandomState(0).uniform(-0.4, 0.4, units.shape)
    units[:, _OUTPUTS:] *= 0.25
    direct = weights[_DIRECT:_BIASES].reshape(2, CLUES)
    direct[:, [evidence.SAME_KIND, evidence.SAME_WALLTIME, evidence.SAME_PROCS]] = 1
    direct[:, [evidence.RANK, evidence.OUTLIVED, evidence.RUNNING]] = -4, -4, -2
    direct[SHARP, evidence.DEFAULT] = -4
    weights[_BIASES + evidence.DEFAULTS - 1] = 5  # the walltime itself
    return Learner(record(layout(steps="i8")), weights, *np.zeros((3, WEIGHTS), f32))


@inner
def weigh(work: np.ndarray, sheet: np.ndarray, weights: np.ndarray) -> None:
    """Leave the guesses' probabilities in the rows SHARP and BROAD of `work`."""
    for width in range(2):
        _combine(work[at(width, 0) :], sheet, weights[_DIRECT + width * CLUES :], f32(0), -np.inf)
    for position in range(2 * GUESSES):
        work[position] += weights[_BIASES + position]
    for unit in range(_UNITS):
        row, bias = weights[unit * _ROW :], f32(0)
        for fact in range(FACTS):
            bias += row[CLUES + fact] * sheet[at(CONTEXT, fact)]
        _combine(work[at(_HIDDEN + unit, 0) :], sheet, row, bias, 0.0)
        sharp, broad = row[_OUTPUTS + SHARP], row[_OUTPUTS + BROAD]
        for column in range(GUESSES):
            work[at(SHARP, column)] += sharp * work[at(_HIDDEN + unit, column)]
            work[at(BROAD, column)] += broad * work[at(_HIDDEN + unit, column)]
    _normalise(work, sheet)


@inner
def learn(learner: Learner, work: np.ndarray, sheet: np.ndarray, runtime: float) -> None:
    weights, gradient = learner.weights, learner.gradient
    weigh(work, sheet, weights)
    _to_errors(work, sheet, f32(max(runtime, 1.0)))
    for width in range(2):
        _correlate(gradient[_DIRECT + width * CLUES :], sheet, work[at(width, 0) :])
    for position in range(2 * GUESSES):
        gradient[_BIASES + position] = work[position]
    for unit in range(_UNITS):
        row, slopes = weights[unit * _ROW :], gradient[unit * _ROW :]
        hidden = work[at(_HIDDEN + unit, 0) :]
        sharp = broad = total = f32(0)
        for column in range(GUESSES):
            errors = work[at(SHARP, column)], work[at(BROAD, column)]
            sharp += errors[SHARP] * hidden[column]
            broad += errors[BROAD] * hidden[column]
            error = errors[SHARP] * row[_OUTPUTS + SHARP] + errors[BROAD] * row[_OUTPUTS + BROAD]
            hidden[column] = error * f32(hidden[column] > 0)
            total += hidden[column]
        slopes[_OUTPUTS + SHARP], slopes[_OUTPUTS + BROAD] = sharp, broad
        _correlate(slopes, sheet, hidden)
        for fact in range(FACTS):
            slopes[CLUES + fact] = total * sheet[at(CONTEXT, fact)]
    _descend(learner)


@inner
def _combine(
    out: np.ndarray, sheet: np.ndarray, row: np.ndarray, bias: float, floor: float
) -> None:
    for column in range(GUESSES):
        total = bias
        for clue in range(CLUES):
            total += row[clue] * sheet[at(clue, column)]
        out[column] = max(total, f32(floor))


@inlined
def _normalise(work: np.ndarray, sheet: np.ndarray) -> None:
    for width in range(2):
        for column in range(GUESSES):
            odds = exp2(min(max(work[at(width, column)], f32(-60)), f32(60)))
            work[at(width, column)] = odds * f32(sheet[at(SECONDS, column)] > 0)
    total = f32(0)
    for column in range(GUESSES):
        total += work[at(SHARP, column)] + work[at(BROAD, column)]
    for position in range(2 * GUESSES):
        work[position] *= f32(1) / total


@inlined
def _to_errors(work: np.ndarray, sheet: np.ndarray, runtime: float) -> None:
    """Turn each probability into itself less its value once the runtime is known."""
    total = 1e-300
    for column in range(GUESSES):
        for width in range(2):
            total += _density(work, sheet, width, column, runtime)
    for column in range(GUESSES):
        for width in range(2):
            work[at(width, column)] -= _density(work, sheet, width, column, runtime) / total


@inlined
def _density(work: np.ndarray, sheet: np.ndarray, width: int, column: int, runtime: float) -> float:
    alike = float(max(likeness(sheet[at(SECONDS, column)], runtime), 1e-8))
    tail = alike**32 if width == SHARP else alike**2  # the powers are 1 / WIDTHS
    return work[at(width, column)] * tail / WIDTHS[width]


@inner
def _correlate(slopes: np.ndarray, sheet: np.ndarray, errors: np.ndarray) -> None:
    for clue in range(CLUES):
        slopes[clue] = 0
    for column in range(GUESSES):
        error = errors[column]
        if abs(error) > 1e-6:
            for clue in range(CLUES):
                slopes[clue] += error * sheet[at(clue, column)]


@inlined
def _descend(learner: Learner) -> None:
    learner.state.steps += 1
    steps = learner.state.steps
    rate = f32(max(_RATE / (1 + steps / _HALVED_AFTER), _SLOWEST))
    memory = f32(max(1 / steps, 0.001))
    for index in range(WEIGHTS):
        slope = learner.gradient[index] + f32(1e-12)  # keeps idle weights off slow denormals
        learner.momentum[index] += f32(0.1) * (slope - learner.momentum[index])
        learner.scale[index] += memory * (slope * slope - learner.scale[index])
        spread = np.sqrt(learner.scale[index]) + f32(1e-3)
        learner.weights[index] -= rate * learner.momentum[index] / spread
