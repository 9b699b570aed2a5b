"""How fast logs are read, beside pandas.read_csv, and how much memory a year of a large site takes.

python benchmarks/reading.py            a million rows of sacct, in several forms
python benchmarks/reading.py memory N   N million rows in monthly files, inspected and simulated
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from batwise import read_log
from batwise.cli.printing import print_table

EPOCH, MONTH, PROCS = 1704067200, 30 * 86400, 65_536
SHORT = (
    "JobID JobIDRaw User Account Partition Submit Eligible Start End Elapsed Timelimit ReqCPUS "
    "ReqMem State WorkDir JobName"
)


def joined(*parts: object) -> pa.Array:
    texts = (part if isinstance(part, str) else pa.array(part).cast("string") for part in parts)
    return pc.binary_join_element_wise(*texts, "")


def clock(seconds: np.ndarray) -> pa.Array:
    days = pc.if_else(seconds >= 86400, joined(seconds // 86400, "-"), "")
    return joined(days, pa.array((seconds % 86400).astype("int32"), pa.time32("s")))


def month(number: int, rows: int, *, dates: bool, repairs: float = 0) -> dict[str, pa.Array]:
    """The documented export, with arrays, GPUs, requeues and an energy count for every job."""
    random = np.random.default_rng(number)
    ids = 10_000_000 + number * rows + np.arange(rows)
    ids[999::1000] -= 500
    first = np.arange(rows) // 50 * 50
    in_array = first % 150 == 0
    burst = np.where(in_array, first, np.arange(rows))
    submit = EPOCH + number * MONTH + np.sort(random.integers(0, MONTH, rows))[burst]
    start = submit + random.exponential(2000, rows).astype(int)
    run = np.minimum(random.lognormal(7, 1.8, rows), 172_000).astype(int) + 1
    limits = np.array([1800, 3600, 14400, 86400, 172800])
    user = random.zipf(1.3, rows)[burst] % 2000
    procs = random.choice([1, 2, 4, 8, 32, 128], rows, p=[0.4, 0.1, 0.15, 0.15, 0.15, 0.05])[burst]
    memory = procs * random.choice([500, 2000, 4000], rows)[burst]
    gpu = user % 7 == 0
    gpus = np.where(gpu, ",gres/gpu=1,gres/gpu:a100=1", "")
    rest = joined(gpus, ",mem=", memory, "M,node=1")
    piped = random.random(rows) < repairs

    def instant(seconds: np.ndarray) -> pa.Array:
        if not dates:
            return joined(seconds)
        return pc.replace_substring(joined(pa.array(seconds, pa.timestamp("s"))), " ", "T")

    return {
        "JobID": pc.if_else(in_array, joined(ids[first], "_", ids % 50), joined(ids)),
        "JobIDRaw": joined(ids),
        "User": joined("user", user),
        "Account": joined("project", user // 10),
        "Partition": joined(np.where(gpu, "gpu", "compute")),
        "QOS": joined(np.full(rows, "normal")),
        "Constraints": joined(np.where(piped, "intel|amd", "")),
        "Reservation": joined(np.full(rows, "")),
        "Submit": instant(submit),
        "Eligible": instant(np.where(first % 600 == 0, start, submit)),
        "Start": instant(start),
        "End": instant(start + run),
        "Elapsed": clock(run),
        "Suspended": clock(run * 0),
        "Timelimit": clock(limits[np.searchsorted(limits, run)]),
        "ReqCPUS": joined(np.where(procs == 128, 1, procs)),
        "AllocCPUS": joined(procs),
        "ReqNodes": joined(run * 0 + 1),
        "NNodes": joined(run * 0 + 1),
        "ReqMem": joined(memory, "M"),
        "ReqTRES": joined("billing=", procs, ",cpu=", procs, rest),
        "AllocTRES": joined("billing=", procs, ",cpu=", procs, ",energy=", run * 97 + user, rest),
        "State": joined(random.choice(["COMPLETED", "FAILED", "CANCELLED by 7"], rows)),
        "WorkDir": joined("/scratch/user", user, "/project/run_", burst // 100 % 1000),
        "JobName": joined("step_", burst % 5000, ".sh"),
    }


def write(path: Path, columns: dict[str, pa.Array]) -> None:
    lines = pc.binary_join_element_wise(*columns.values(), "|")
    with path.open("w") as file:
        print("|".join(columns), file=file)
        file.writelines(f"{line}\n" for line in lines.to_pylist())


def cpu_seconds(read: object, *arguments: object, **options: object) -> float:
    """The best of two."""
    times = []
    for _ in range(2):
        before = time.process_time()
        read(*arguments, **options)
        times.append(time.process_time() - before)
    return min(times)


def speed(folder: Path, rows: int = 1_000_000) -> None:
    unix, dated = month(0, rows, dates=False), month(0, rows, dates=True)
    forms = {
        "The documented export": (unix, None),
        "With local dates and --timezone": (dated, "Europe/Paris"),
        "With a | in 1% of the rows": (month(0, rows, dates=False, repairs=0.01), None),
        "16 columns, Unix times": ({name: unix[name] for name in SHORT.split()}, None),
    }
    table = []
    for name, (columns, timezone) in forms.items():
        write(path := folder / "sacct.txt", columns)
        ours = cpu_seconds(read_log, path, timezone=timezone)
        floor = cpu_seconds(pd.read_csv, path, sep="|", on_bad_lines="skip")
        table.append(
            {
                "A million rows": name,
                "MB": f"{path.stat().st_size / 1e6:.0f}",
                "read_log (s)": f"{ours:.2f}",
                "read_csv (s)": f"{floor:.2f}",
                "Ratio": f"{ours / floor:.2f}",
            }
        )
    print_table(table)


def write_year(folder: Path, millions: float) -> None:
    """Each export repeats the last thousand rows of the one before."""
    shared: dict[str, pa.Array] = {}
    for number in range(12):
        columns = month(number, round(millions * 1e6 / 12), dates=False)
        both = {name: pa.concat_arrays([shared[name], columns[name]]) for name in shared}
        write(folder / f"sacct-{number + 1:02}.txt", both or columns)
        shared = {name: column[-1000:] for name, column in columns.items()}


def memory(folder: Path, millions: float) -> None:
    # A child's peak memory starts from its parent's, so this process must stay small.
    subprocess.run([sys.executable, __file__, "write", str(millions), folder], check=True)
    table = []
    for command in (["inspect"], ["simulate", "--policy", "fcfs"]):
        words = [sys.executable, "-m", "batwise", *command, folder, "--procs", str(PROCS)]
        _, status, usage = os.wait4(subprocess.Popen(words).pid, 0)
        if status:
            sys.exit(f"{command[0]} failed")
        table.append(
            {
                f"{millions:g} million jobs": " ".join(command),
                "CPU (s)": f"{usage.ru_utime + usage.ru_stime:.0f}",
                "Peak memory (GB)": f"{usage.ru_maxrss * 1024 / 1e9:.2f}",
            }
        )
    print_table(table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["write", millions, folder]:
                write_year(Path(folder), float(millions))
            case ["memory", millions]:
                memory(Path(scratch), float(millions))
            case _:
                speed(Path(scratch))
