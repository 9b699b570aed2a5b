"""Fit the weights that `history` starts from: python models/fit_history.py LOG... -o FILE"""

import argparse
from dataclasses import replace

from batwise.policies.learned import describe_logs
from batwise.prediction.runtime.forecast import pretrained
from batwise.training.forecaster import Run, fit_forecaster
from batwise.training.stretches import described_arrivals
from batwise.workloads.read import read_logs

SHARE = 0.6
"""Of each log. The causal protocol scores the rest, so no scored job is learned from."""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("logs", nargs="+")
parser.add_argument("-o", "--output", required=True)
given = parser.parse_args()
logs = [replace(log, jobs=log.jobs[: int(SHARE * len(log.jobs))]) for log in read_logs(given.logs)]
runs = [
    Run(described_arrivals(log), (log.jobs["submit"] + log.jobs["wait"].fillna(0)).to_numpy())
    for log in logs
]
pretrained.save(given.output, fit_forecaster(runs, seed=0), describe_logs(logs))
