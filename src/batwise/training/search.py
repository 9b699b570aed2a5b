"""A search for a tuned model's weights: generation by generation, resumable, and validated."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from batwise import progress
from batwise.campaigns.workers import Workers
from batwise.training.checkpoint import Checkpoint
from batwise.training.objective import Objective, Outcome, outcome_of
from batwise.training.stretches import TrainingLog


class Strategy(Protocol):
    mean: np.ndarray

    def ask(self) -> list[np.ndarray]: ...

    def tell(self, candidates: list[np.ndarray], costs: list[float]) -> None: ...


@dataclass(frozen=True, eq=False)
class Problem(ABC):
    """What is searched for, and how. Each worker gets a copy."""

    logs: Sequence[TrainingLog]
    objective: Objective
    start: Any
    """A tuned model."""
    adapts: bool
    """Whether it is already a trained one."""
    seed: int

    @abstractmethod
    def strategy(self) -> Strategy: ...

    @abstractmethod
    def costs(
        self, generation: int, candidates: list[np.ndarray], workers: Workers
    ) -> list[float]: ...

    @abstractmethod
    def cost(self, outcome: Outcome, baseline: Outcome, limit: float) -> float: ...

    @abstractmethod
    def is_validated(self, generation: int) -> bool: ...


class Search:
    def __init__(self, problem: Problem, saved: Checkpoint, workers: Workers) -> None:
        self._problem, self._saved, self._workers = problem, saved, workers
        self._strategy, self._means = problem.strategy(), [problem.start.weights]
        if saved.costs:
            progress.note(f"Resuming after generation {len(saved.costs)}.")
        for costs in saved.costs:
            self._tell(self._strategy.ask(), costs)
        self._validate(0)

    def advance(self) -> None:
        generation, candidates = len(self._saved.costs), self._strategy.ask()
        costs = self._problem.costs(generation, candidates, self._workers)
        self._tell(candidates, costs)
        if self._problem.is_validated(generation + 1):
            self._validate(generation + 1)
        self._saved.costs.append(costs)

    def best(self) -> tuple[np.ndarray, list[Outcome]]:
        """Of all that was validated, the start included, what did best on the whole logs."""
        last = len(self._saved.costs)
        generations = [*filter(self._problem.is_validated, range(last)), last]
        tried = {when: self._validate(when) for when in generations}
        generation = min(tried, key=lambda when: self._judge(tried[when]))
        return self._settled(generation), tried[generation]

    def _tell(self, candidates: list[np.ndarray], costs: list[float]) -> None:
        self._strategy.tell(candidates, costs)
        self._means.append(np.array(self._strategy.mean))

    def _settled(self, generation: int) -> np.ndarray:
        """The search's centre wanders with each generation's stretches; its average does not."""
        return np.mean(self._means[generation - generation // 3 : generation + 1], axis=0)

    def _validate(self, generation: int) -> list[Outcome]:
        known, logs = self._saved.validations, self._problem.logs
        if str(generation) not in known:
            tasks = [(log, self._settled(generation)) for log in range(len(logs))]
            known[str(generation)] = outcomes = self._workers.map(_on_whole_log, tasks)
            pairs = zip(outcomes, logs, strict=True)
            shares = np.mean([np.divide(outcome, log.baseline()) for outcome, log in pairs], 0)
            progress.note(
                f"Generation {generation}, as multiples of the baseline's: slowdown "
                f"{shares[0]:.2f}, mean wait {shares[1]:.2f}, worst wait {shares[2]:.2f}"
            )
        return [Outcome(*outcome) for outcome in known[str(generation)]]

    def _judge(self, outcomes: Sequence[Outcome]) -> tuple[bool, float]:
        """Keeping the limit comes first, then the cost."""
        problem, broken, cost = self._problem, False, 0.0
        for outcome, log in zip(outcomes, problem.logs, strict=True):
            limit = problem.objective.limit(log.baseline().max_wait)
            broken |= outcome.max_wait > limit
            cost += problem.cost(outcome, log.baseline(), limit)
        return broken, cost


def warm(problem: Problem) -> None:
    first = problem.logs[0].whole()._replace(rows=slice(1))
    problem.logs[0].waits(
        problem.start.policy("tuned"), first._replace(arrivals=first.arrivals[:1])
    )


def _on_whole_log(problem: Problem, task: tuple[int, np.ndarray]) -> Outcome:
    log, model = problem.logs[task[0]], replace(problem.start, weights=task[1])
    return outcome_of(log.arrivals, log.waits(model.policy("tuned"), log.whole()))
