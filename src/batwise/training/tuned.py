"""Fit `tuned` by simulation: CMA-ES on fresh stretches, validated on the whole logs."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import cma
import numpy as np

from batwise import progress
from batwise.campaigns.workers import Workers
from batwise.errors import BatwiseError, warn
from batwise.files.outputs import StrPath
from batwise.policies.learned import describe_logs
from batwise.policies.presets import load_model, resolve_policy
from batwise.policies.tuned import Tuned
from batwise.training.checkpoint import Checkpoint
from batwise.training.forecaster import fit_forecaster
from batwise.training.kbj import TUTOR_GUARD
from batwise.training.objective import Objective, Outcome, outcome_of, waits_under
from batwise.training.stretches import Site
from batwise.workloads.read import Log, read_logs
from batwise.workloads.workload import Workload

_CANDIDATES = 16
_CANDIDATES_A_TASK = 4
_STRETCHES = 6
_VALIDATE_EVERY = 20
_DEFAULT_BUDGET = 300.0
_BEFORE_THE_LIMIT = 0.75
_DAY = 86400.0


@dataclass(frozen=True, eq=False)
class _Problem:
    sites: Sequence[Site]
    objective: Objective
    start: Tuned
    seed: int

    def waits(self, weights: np.ndarray, arrivals: np.ndarray, procs: int) -> np.ndarray:
        return waits_under(replace(self.start, weights=weights).policy("tuned"), arrivals, procs)


def train_tuned(
    logs: Log | Sequence[Log],
    *,
    objective: str = "slowdown",
    max_wait: float | str = "1.3x",
    budget: float | None = None,
    generations: int | None = None,
    seed: int = 0,
    start: Tuned | StrPath | None = None,
    checkpoint: StrPath | None = None,
    procs: int | None = None,
    cores: int | None = None,
    dask: str | None = None,
) -> Tuned:
    """Search until `budget` seconds or `generations` are spent; with neither, for five minutes.

    `max_wait` is seconds, or a multiple of the worst wait under FCFS with EASY. `start` is a model
    to adapt. Progress is kept in the file `checkpoint`, and a search that finds one resumes it.
    The same logs, settings, seed and number of generations give the same model.
    """
    began, goal = time.monotonic(), Objective(objective, str(max_wait))
    if budget is None:
        budget = np.inf if generations else _DEFAULT_BUDGET
    if not budget > 0 or seed < 0 or (generations is not None and generations < 1):
        raise BatwiseError("the budget and generations must be above 0, and the seed not below it")
    origin = _tuned_model(start)
    workloads = read_logs(logs, procs=procs)
    problem = _problem(workloads, goal, origin, seed)
    settings = {**asdict(goal), "seed": seed}
    path = None if checkpoint is None else Path(checkpoint)
    saved = Checkpoint.resume(path, {**settings, "inputs": _digest(problem)})
    with Workers(problem, cores=cores, dask=dask, warm=_warm, slow=True) as workers:
        search = _Search(problem, saved, workers, step=0.25 if origin is None else 0.1)
        began -= saved.seconds
        with progress.bar("Tuning", 1) as advance:
            shown = 0.0
            while shown < 1:
                if len(saved.costs) < (generations or np.inf):
                    search.advance()
                saved.seconds = time.monotonic() - began
                saved.save(path)
                done = max(saved.seconds / budget, len(saved.costs) / (generations or np.inf))
                advance(done - shown)
                shown = done
        weights, outcomes = search.best()
    for workload, site, outcome in zip(workloads, problem.sites, outcomes, strict=True):
        if outcome.max_wait > (limit := goal.limit(site.waits.max())):
            warn(
                f"the worst wait on {workload.name} is {outcome.max_wait:,.0f} s, above the limit "
                f"of {limit:,.0f} s; train for longer or allow more"
            )
    results = [
        {"log": workload.name, "tuned": outcome._asdict(), "easy": site.easy()._asdict()}
        for workload, site, outcome in zip(workloads, problem.sites, outcomes, strict=True)
    ]
    return replace(
        problem.start,
        weights=weights,
        logs=[*(origin.logs if origin else ()), *describe_logs(workloads)],
        settings={**settings, "generations": len(saved.costs), "results": results},
    )


class _Search:
    def __init__(self, problem: _Problem, saved: Checkpoint, workers: Workers, step: float) -> None:
        self._problem, self._saved, self._workers = problem, saved, workers
        random = np.random.default_rng(problem.seed)
        options: dict[str, Any] = {"popsize": _CANDIDATES, "seed": np.nan, "verbose": -9}
        options["randn"] = lambda *shape: random.standard_normal(shape)
        self._means = [problem.start.weights]
        self._strategy = cma.CMAEvolutionStrategy(self._means[0], step, options)
        if saved.costs:
            progress.note(f"Resuming after generation {len(saved.costs)}.")
        for costs in saved.costs:
            self._tell(self._strategy.ask(), costs)
        self._validate(0)

    def advance(self) -> None:
        generation, candidates = len(self._saved.costs), self._strategy.ask()
        batches = np.split(np.array(candidates), _CANDIDATES // _CANDIDATES_A_TASK)
        tasks = [(generation, stretch, batch) for stretch in range(_STRETCHES) for batch in batches]
        costs = np.reshape(self._workers.map(_costs, tasks), (_STRETCHES, -1)).mean(axis=0).tolist()
        self._tell(candidates, costs)
        if (generation + 1) % _VALIDATE_EVERY == 0:
            self._validate(generation + 1)
        self._saved.costs.append(costs)

    def best(self) -> tuple[np.ndarray, list[Outcome]]:
        """Of all that was validated, the start included, what did best on the whole logs."""
        last = len(self._saved.costs)
        tried = {when: self._validate(when) for when in [*range(0, last, _VALIDATE_EVERY), last]}
        generation = min(tried, key=lambda when: self._judge(tried[when]))
        return self._settled(generation), tried[generation]

    def _tell(self, candidates: list[np.ndarray], costs: list[float]) -> None:
        self._strategy.tell(candidates, costs)
        self._means.append(np.array(self._strategy.mean))

    def _settled(self, generation: int) -> np.ndarray:
        """The search's centre wanders with each generation's stretches; its average does not."""
        return np.mean(self._means[generation - generation // 3 : generation + 1], axis=0)

    def _validate(self, generation: int) -> list[Outcome]:
        known, sites = self._saved.validations, self._problem.sites
        if str(generation) not in known:
            tasks = [(site, self._settled(generation)) for site in range(len(sites))]
            known[str(generation)] = outcomes = self._workers.map(_on_whole_log, tasks)
            shares = np.mean(
                [np.divide(o, s.easy()) for o, s in zip(outcomes, sites, strict=True)], 0
            )
            progress.note(
                f"Generation {generation}, as multiples of EASY's: slowdown {shares[0]:.2f}, "
                f"mean wait {shares[1]:.2f}, worst wait {shares[2]:.2f}"
            )
        return [Outcome(*outcome) for outcome in known[str(generation)]]

    def _judge(self, outcomes: Sequence[Outcome]) -> tuple[bool, float]:
        """Keeping the limit comes first, then the cost."""
        objective, broken, cost = self._problem.objective, False, 0.0
        for outcome, site in zip(outcomes, self._problem.sites, strict=True):
            limit = objective.limit(site.waits.max())
            broken |= outcome.max_wait > limit
            cost += objective.cost(outcome, site.easy(), limit)
        return broken, cost


def _costs(problem: _Problem, task: tuple[int, int, np.ndarray]) -> list[float]:
    generation, stretch, candidates = task
    random = np.random.default_rng([problem.seed, generation, stretch])
    site = problem.sites[(generation * _STRETCHES + stretch) // 2 % len(problem.sites)]
    arrivals, procs = site.varied(random) if stretch % 2 else site.congested(random)
    easy = outcome_of(arrivals, waits_under(resolve_policy("fcfs"), arrivals, procs))
    # A relative limit shrinks with a calmer stretch, so that it is kept on calmer logs too.
    limit = problem.objective.limit(max(easy.max_wait, _DAY))
    outcomes = (outcome_of(arrivals, problem.waits(w, arrivals, procs)) for w in candidates)
    return [problem.objective.cost(outcome, easy, limit) for outcome in outcomes]


def _on_whole_log(problem: _Problem, task: tuple[int, np.ndarray]) -> Outcome:
    site = problem.sites[task[0]]
    return outcome_of(site.arrivals, problem.waits(task[1], site.arrivals, site.procs))


def _warm(problem: _Problem) -> None:
    site = problem.sites[0]
    problem.waits(problem.start.weights, site.arrivals[:1], site.procs)


def _tuned_model(start: Tuned | StrPath | None) -> Tuned | None:
    model: Any = start if start is None or isinstance(start, Tuned) else load_model(start)
    if model is not None and not isinstance(model, Tuned):
        raise BatwiseError(f"{start}: only a tuned model can be adapted, and this is {model.kind}")
    return model


def _problem(
    workloads: Sequence[Workload], objective: Objective, origin: Tuned | None, seed: int
) -> _Problem:
    sites = [Site.of(workload) for workload in workloads]
    tutor = resolve_policy("saf", guard=TUTOR_GUARD)
    schedules = [
        (site.arrivals, site.arrivals["submit"] + waits_under(tutor, site.arrivals, site.procs))
        for site in sites
    ]
    # An overdue job still has to wait for the machine to drain, so both leave time for that. They
    # are not searched for: a search stretches them to suit its logs, and others then starve jobs.
    worst = [float(site.waits.max()) for site in sites]
    patience = _BEFORE_THE_LIMIT * min(objective.limit(wait) / wait for wait in worst)
    guard = float(np.ceil(_BEFORE_THE_LIMIT * min(map(objective.limit, worst))))
    if origin is None:
        start = Tuned.untuned(fit_forecaster(schedules, seed), patience, guard)
    else:
        forecaster = fit_forecaster(schedules, seed, origin.forecaster)
        start = replace(origin, forecaster=forecaster, patience=patience, guard=guard)
    return _Problem(sites, objective, start, seed)


def _digest(problem: _Problem) -> str:
    digest = hashlib.sha256(problem.start.content().encode())
    for site in problem.sites:
        digest.update(site.waits.tobytes())
    return digest.hexdigest()
