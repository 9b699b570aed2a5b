"""What each job of a table requested and what it held: processors, nodes, memory and GPUs."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from batwise.workloads.tables import fields, spellings
from batwise.workloads.tables.cells import Cells
from batwise.workloads.tables.fields import first_positive, lenient_numbers
from batwise.workloads.tables.texts import matching
from batwise.workloads.tables.tres import Tres, gpu_type, licenses, others


def resources(cells: Cells) -> dict[str, Any]:
    """The schema's columns. Those that the table says nothing of are None or NaN."""
    asked, held, gres = (Tres(cells, name) for name in ("requested_tres", "held_tres", "gres"))
    requested_procs = first_positive(
        fields.numbers(cells, "procs", spellings.count), asked.amount("cpu", spellings.count)
    )
    if "millicpus" in cells:
        requested_procs = fields.numbers(cells, "millicpus", spellings.count) / 1000
    gpus = lenient_numbers(cells, "gpus", _gpus)
    if "milligpus" in cells:  # Alibaba's share of a job's one GPU
        share = fields.numbers(cells, "milligpus", spellings.count) / 1000
        gpus = np.where((gpus == 1) & (share > 0) & (share < 1), share, gpus)
    procs = first_positive(
        fields.numbers(cells, "allocated", spellings.count),
        held.amount("cpu", spellings.count),
        requested_procs,
    )
    if "millicpus" in cells:
        procs = np.ceil(np.maximum(requested_procs, 1))
    elif not cells.found.keys() & {"procs", "allocated", "requested_tres", "held_tres"}:
        procs = np.ceil(gpus)
        cells.notes += ["no column counts CPUs, so each GPU is a processor"] * ("gpus" in cells)
    requested_nodes = first_positive(
        lenient_numbers(cells, "requested_nodes", _fewest), asked.amount("node", spellings.count)
    )
    nodes = first_positive(
        lenient_numbers(cells, "nodes", _fewest),
        held.amount("node", spellings.count),
        requested_nodes,
    )
    held_memory = first_positive(
        sizes(cells, "held_memory"), held.amount("mem", spellings.kibibytes)
    )
    asked_procs = first_positive(requested_procs, procs)
    memory, requested_memory = memory_requests(cells, asked_procs, nodes, asked)
    requested_gpus = lenient_numbers(cells, "requested_gpus", _gpus)
    requested_gpus = fields.largest(requested_gpus, asked.gpus())
    if "gres" in cells:  # Slurm's older form, which counts for each node.
        requested_gpus = np.fmax(requested_gpus, np.nan_to_num(gres.gpus()) * np.fmax(nodes, 1))
    gpus = fields.largest(gpus, held.gpus())
    asked_type = _either(
        _own(cells, "requested_gpu_type"), asked.texts(gpu_type), gres.texts(gpu_type)
    )
    return {
        "procs": procs,
        "requested_procs": requested_procs,
        "nodes": nodes,
        "requested_nodes": requested_nodes,
        "memory": first_positive(memory, held_memory / procs),
        "requested_memory": requested_memory,
        "held_memory": held_memory,
        "gpus": np.where(np.isnan(gpus), requested_gpus, gpus),
        "requested_gpus": requested_gpus,
        "gpu_type": _either(_own(cells, "gpu_type"), held.texts(gpu_type), asked_type),
        "requested_gpu_type": asked_type,
        "licenses": _either(_own(cells, "licenses"), asked.texts(licenses), held.texts(licenses)),
        "other_resources": _either(
            _own(cells, "other_resources"), asked.texts(others), held.texts(others)
        ),
        "total_cpu": first_positive(lenient_numbers(cells, "total_cpu", _seconds)),
        "peak_memory": first_positive(sizes(cells, "peak_memory")),
        "gpu_busy": lenient_numbers(cells, "gpu_busy", spellings.number),
        "exclusive": _said_exclusive(cells),
        "script_read": fields.numbers(cells, "script_read", spellings.yes) == 1,
    }


def _gpus(text: str) -> float:
    """A number of GPUs, or a share of one."""
    return spellings.number(text) if re.match(r"0?[.,]\d", text) else spellings.count(text)


def _fewest(text: str) -> float:
    """A request may be for a range of nodes, such as `2-4`."""
    return spellings.count(text.partition("-")[0])


def _seconds(text: str) -> float:
    """The sum over a wide job's processors may exceed any one duration."""
    days, _, rest = text.rpartition("-")
    return spellings.number(days or "0") * 86400 + spellings.duration(rest, 1)


def _own(cells: Cells, name: str) -> pd.Categorical | None:
    return fields.categories(cells, name) if name in cells else None


def _either(*choices: pd.Categorical | None) -> pd.Categorical | None:
    """For each job, the first text that is not empty."""
    known = [each for each in choices if each is not None and any(each.categories)]
    if len(known) < 2:
        return known[0] if known else None
    names = sorted({name for each in known for name in each.categories})
    codes = [each.set_categories(names).codes for each in known]
    return pd.Categorical.from_codes(np.select([each != "" for each in known], codes, 0), names)


def _said_exclusive(cells: Cells) -> np.ndarray:
    said = fields.numbers(cells, "exclusive", spellings.yes) == 1
    if "submit_line" in cells:
        lines = cells.distinct_if_repeating("submit_line")
        said |= matching(lines.values, r" --exclusive( |$)").take(lines.codes)
    return said


def whole_node_jobs(jobs: pd.DataFrame) -> pd.Series:
    """Accounting seldom says which jobs were exclusive, but they held more than they asked for.

    So does a job that is rounded up to cores of two or four threads. An exclusive one holds more
    than that explains, or as many processors on each node as any job in its partition does.
    """
    each = jobs["procs"] / jobs.get("nodes", 1)
    largest = each.groupby(jobs["queue"]).transform("max") if "queue" in jobs else each.max()
    ratio = jobs["procs"] / jobs["requested_procs"]
    fills_nodes = (each == largest) & (ratio > 1) & ("nodes" in jobs)
    return (each > 4) & ((ratio > 4) | fills_nodes)


_PER_CPU_FLAGS = (2**31, 2**63)


def sizes(cells: Cells, name: str) -> np.ndarray:
    given = cells.found[name].unit if name in cells else None
    return lenient_numbers(cells, name, lambda text: spellings.kibibytes(text, given or 1))


def memory_requests(
    cells: Cells, procs: np.ndarray, nodes: np.ndarray, asked: Tres
) -> tuple[np.ndarray, np.ndarray]:
    """KiB for each processor, and for the whole job."""
    total = first_positive(
        sizes(cells, "requested_memory"), asked.amount("mem", spellings.kibibytes)
    )
    if "memory" not in cells:
        return total / procs, total
    if cells.found["memory"].key == "memory":  # batwise's own column
        each = sizes(cells, "memory")
        return each, first_positive(total, each * procs)
    # Before 21.08, sacct marks a request as for each core or node; since, it gives the total.
    unit = cells.found["memory"].unit
    requests = cells.distinct("memory")
    if unit is None:
        requests = requests.apply(_unflagged)
    size = lenient_numbers(
        cells, "memory", lambda text: spellings.kibibytes(text, unit or 1024), requests
    )
    for scope, times in (("c", procs), ("n", np.fmax(nodes, 1))):
        if (marked := matching(requests.values, rf"(?i){scope}\s*$")).any():
            size = np.where(marked.take(requests.codes), size * times, size)
    total = first_positive(size, total)
    return total / procs, total


def _unflagged(requests: pa.Array) -> pa.Array:
    """Slurm marks a request for each CPU by its top bit, which some releases print as a size."""

    def unflagged(text: str) -> str:
        if found := re.fullmatch(r"\s*(\d{1,19}(?:\.\d+)?)([MGTP]?)n?\s*", text):
            number = int(found[1]) if found[1].isdecimal() else float(found[1])
            mebibytes = number * 1024 ** "MGTP".index(found[2] or "M")
            for flag in _PER_CPU_FLAGS:
                if flag + (not found[2]) <= mebibytes < flag + 2**24:
                    # In larger units, rounding has taken the request's own digits.
                    exact = found[2] in "M" or (found[2] == "G" and flag == 2**31)
                    return f"{round(mebibytes - flag)}Mc" if exact else ""
        return text

    return pa.array(map(unflagged, requests.to_pylist()), requests.type)
