"""`tuned` against FCFS with EASY at four loads, on logs that its model was not trained on.

    python benchmarks/tuned_held_out.py LOG... --folds 2 --generations 25

The logs are dealt into folds in the order given, and each fold is judged by a model trained on the
others. Each cell is the mean slowdown and the worst wait, as multiples of EASY's.
"""

import argparse

import numpy as np

from batwise import train_tuned
from batwise.policies.policy import Policy
from batwise.training.objective import outcome_of
from batwise.training.stretches import TrainingLog
from batwise.workloads.read import read_logs
from batwise.workloads.workload import Workload

LOADS = (0.3, 0.5, 0.7, 1.0)


def cell(log: TrainingLog, policy: Policy, load: float) -> str:
    jobs = log.arrivals.copy()
    jobs["submit"] = ((jobs["submit"] - jobs["submit"][0]) / load).round(6)
    stretch = log.whole()._replace(arrivals=jobs)
    tuned, easy = (outcome_of(jobs, log.waits(one, stretch)) for one in (policy, None))
    slowdown, _, worst = np.divide(tuned, easy)
    return f"{slowdown:.2f}, {worst:.2f}"


def report(workloads: list[Workload], folds: int, generations: int, cores: int | None) -> None:
    for fold in range(folds):
        others = [log for place, log in enumerate(workloads) if place % folds != fold]
        policy = train_tuned(others, generations=generations, cores=cores).policy("tuned")
        for workload in workloads[fold::folds]:
            log = TrainingLog.of(workload)
            cells = " | ".join(cell(log, policy, load) for load in LOADS)
            print(f"| {workload.name} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--folds", type=int, default=2)
    parser.add_argument("--generations", type=int, default=25)
    parser.add_argument("--cores", type=int)
    given = parser.parse_args()
    report(read_logs(given.logs), given.folds, given.generations, given.cores)
