"""What each runtime predictor costs to evaluate, and how that grows with the log.

python benchmarks/runtime_predictors.py LOG
"""

import sys
import time
from dataclasses import replace

from batwise.cli.printing import print_table
from batwise.prediction.runtime.catalog import NAMES
from batwise.prediction.runtime.protocols import Trial
from batwise.workloads.read import read_log


def cpu_seconds(trial: Trial, name: str) -> float:
    began = time.process_time()
    trial.predict(name)
    return time.process_time() - began


def main(path: str) -> None:
    log = read_log(path)
    sizes = 200, len(log.jobs) // 4, len(log.jobs)
    tiny, quarter, whole = (Trial.of(replace(log, jobs=log.jobs[:size])) for size in sizes)
    floor, rows = cpu_seconds(whole, "last2"), []
    for name in NAMES:
        tiny.predict(name)  # imports and compiles
        seconds = cpu_seconds(whole, name)
        rows.append(
            {
                "predictor": name,
                "CPU (s)": f"{seconds:.1f}",
                "against last2": f"{seconds / floor:.1f}x",
                "against a quarter of the log": f"{seconds / cpu_seconds(quarter, name):.1f}x",
            }
        )
    print_table(rows)


if __name__ == "__main__":
    main(sys.argv[1])
