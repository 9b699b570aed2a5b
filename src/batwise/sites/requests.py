"""What a job asked Slurm for, from its accounting record and its submit line.

Nothing here reads a logged start, node list or priority.
"""

import functools
import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from batwise.sites import values
from batwise.sites.site import Partition, Site
from batwise.workloads.schema import column


class Request(NamedTuple):
    """Whatever is left out gets the site's default."""

    user: str = ""
    account: str = ""
    qos: str = ""
    partitions: str = ""
    """Such as `cpu,debug`."""
    walltime: float = math.inf
    cpus: int = 1
    nodes: int = 1
    most_nodes: int = 0
    """0 is as many as it takes."""
    task_cpus: int = 1
    node_tasks: int = 0
    node_memory: float | None = None
    """MiB, and 0 is all."""
    cpu_memory: float | None = None
    gpus: int = 0
    """In all."""
    gpu_type: str = ""
    constraints: str = ""
    exclusive: bool = False
    named_nodes: str = ""
    excluded_nodes: str = ""
    reservation: str = ""
    nice: int = 0


_SHORT = {
    "-p": "partition",
    "-N": "nodes",
    "-n": "ntasks",
    "-c": "cpus-per-task",
    "-C": "constraint",
    "-w": "nodelist",
    "-x": "exclude",
    "-G": "gpus",
    "-d": "dependency",
}
_WITHOUT_VALUE = re.compile(
    r"-[HWOsQvkIluKE]|--(exclusive|parsable|(no-)?requeue|hold|wait|overcommit|oversubscribe|nice"
    r"|contiguous|quiet|verbose|no-kill|spread-job|pty|use-min-nodes|x11|immediate|label|no-shell)"
)
_READ = {*_SHORT.values(), "ntasks-per-node", "mem", "mem-per-cpu", "gres", "exclusive", "nice"}
_READ |= {"gpus-per-node", "reservation"}


def options_of(line: str) -> dict[str, str]:
    """The options of sbatch, srun or salloc by their long names, up to the script."""
    words, options, at = line.split()[1:], {}, 0
    while at < len(words) and words[at].startswith("-") and not words[at].startswith("--wrap"):
        word, at = words[at], at + 1
        if word.startswith("--"):
            name, _, value = word[2:].partition("=")
        else:
            name, value = _SHORT.get(word[:2], word[:2]), word[2:]
        if not value and not _WITHOUT_VALUE.fullmatch(word) and at < len(words):
            value, at = ("", at) if words[at].startswith("-") else (words[at], at + 1)
        options[name] = value.strip("'\"")
    return options


_TEXTS = ("user", "group", "qos", "queue", "requested_gpu_type", "constraints", "reservation")
_NUMBERS = ("requested_procs", "requested_nodes", "requested_memory", "requested_gpus")
_HELD = ("procs", "nodes", "gpus", "exclusive")  # only to tell what the request leaves open


def requests_of(jobs: pd.DataFrame, site: Site) -> tuple[np.ndarray, list[Request]]:
    """The distinct requests of jobs that ran on this site, and each job's number among them."""
    names = (*_TEXTS, *_NUMBERS, "memory", *_HELD)
    table = pd.DataFrame({name: column(jobs, name) for name in names}).fillna(
        dict.fromkeys((*_NUMBERS, "memory", *_HELD), -1)
    )
    codes, lines = pd.factorize(column(jobs, "submit_line"))
    said = [tuple(item for item in options_of(line).items() if item[0] in _READ) for line in lines]
    table["said"], distinct = pd.factorize(pd.Series(said, dtype=object).to_numpy()[codes])
    numbers = table.groupby(list(table), sort=False).ngroup().to_numpy()
    partitions = {part.name: _Defaults.of(site, part) for part in site.partitions}
    other = _Defaults.of(site, next((p for p in site.partitions if p.default), site.partitions[0]))
    requests = [
        _request(row, dict(distinct[row.said]), partitions.get(row.queue, other))
        for row in table.drop_duplicates().astype(object).itertuples(index=False)
    ]
    # Time limits vary most, and the rest of a request does not depend on them.
    numbers, pairs = pd.MultiIndex.from_arrays([numbers, jobs["walltime"]]).factorize()
    return numbers, [requests[number]._replace(walltime=limit) for number, limit in pairs]


def default_memory(site: Site, partition: Partition) -> tuple[float, float]:
    """For each CPU and for each node. At most one is set."""
    if partition.cpu_memory or partition.node_memory:
        return partition.cpu_memory, 0.0 if partition.cpu_memory else partition.node_memory
    sizes = map(site.settings.value, ("DefMemPerCPU", "DefMemPerNode"))
    for_cpu, for_node = (size if size < math.inf else 0.0 for size in sizes)
    return for_cpu, for_node


class _Defaults(NamedTuple):
    cpu_memory: float
    node_memory: float
    smallest_node: int
    threads: int
    exclusive: bool

    @classmethod
    def of(cls, site: Site, partition: Partition) -> "_Defaults":
        nodes = site.nodes_of(partition) or site.nodes
        smallest, threads = min(n.cpus for n in nodes), max(n.threads for n in nodes)
        whole = partition.oversubscribe == "EXCLUSIVE"
        whole |= site.settings.value("SelectType") == "linear"
        return cls(*default_memory(site, partition), smallest, threads, whole)


def _request(row: "pd.Series", said: dict[str, str], defaults: _Defaults) -> Request:
    cpus, held_nodes = max(1, int(row.requested_procs)), max(1, int(row.nodes))
    nodes = int(row.requested_nodes) if row.requested_nodes > 0 else held_nodes
    # Accounting gives only the fewest nodes. Tasks alone may spread over as many as it takes.
    most = 0 if "ntasks" in said and not {"nodes", "ntasks-per-node"} & set(said) else nodes
    if span := re.fullmatch(r"(\d{1,6})-(\d{1,6})", said.get("nodes", "")):
        nodes, most = max(1, int(span[1])), int(span[2])
    memory = _memory(row, said, defaults, cpus, nodes, fixed=most == nodes)
    whole = row.exclusive and row.procs >= held_nodes * defaults.smallest_node
    exclusive = said.get("exclusive") == "" or (whole and not defaults.exclusive)
    task_cpus = _count(said.get("cpus-per-task")) or 1
    if not (exclusive or defaults.exclusive) and row.procs >= cpus + held_nodes * defaults.threads:
        cpus, task_cpus = int(row.procs), task_cpus * max(1, int(row.procs) // cpus)  # whole cores
    gpus = int(row.requested_gpus if row.requested_gpus >= 0 or whole else row.gpus)
    gpu_type = row.requested_gpu_type
    # Accounting has the type, or even the count, only if the site tracks it.
    each = _gpus(said.get("gres", "")) or _gpus(_as_gres(said.get("gpus-per-node")))
    if asked := each or _gpus(_as_gres(said.get("gpus"))):
        gpu_type = gpu_type or asked[0][0]
        gpus = gpus if gpus > 0 else asked[0][1] * (nodes if each else 1)
    named = said.get("partition", "").split(",")
    return Request(
        row.user,
        row.group.lower(),
        row.qos.lower(),
        ",".join(named) if len(named) > 1 and row.queue in named else row.queue,
        math.inf,
        cpus,
        nodes,
        most,
        task_cpus if cpus % task_cpus == 0 else 1,
        _count(said.get("ntasks-per-node")),
        *memory,
        max(0, gpus),
        gpu_type.lower(),
        row.constraints or said.get("constraint", ""),
        bool(exclusive),
        said.get("nodelist", ""),
        said.get("exclude", ""),
        row.reservation or said.get("reservation", ""),
        _nice(said),
    )


def _memory(
    row: "pd.Series", said: dict[str, str], defaults: _Defaults, cpus: int, nodes: int, fixed: bool
) -> tuple[float | None, float | None]:
    """For each node and for each CPU. Accounting rounds the sum, and does not say which it was."""
    for name in ("mem", "mem-per-cpu"):
        if re.fullmatch(r"(?i)\d{1,9}[kmgt]?b?", said.get(name, "")):
            size = values.size(said[name])
            return (size, None) if name == "mem" or not size else (None, size)
    total = (row.requested_memory if row.requested_memory >= 0 else row.memory * cpus) / 1024
    usual = defaults.cpu_memory * cpus + defaults.node_memory * nodes
    if total < 0 or (usual and math.isclose(total, usual, rel_tol=0.005)):
        return None, None
    return (total / nodes, None) if fixed or not total else (None, total / cpus)


def _as_gres(count: str | None) -> str:
    return f"gpu:{count}" if count else ""


@functools.lru_cache(1024)
def _gpus(text: str) -> tuple[tuple[str, int], ...]:
    return () if re.search(r"\d{7}", text) else values.gpus(text)


def _count(text: str | None) -> int:
    return int(text) if text and re.fullmatch(r"\d{1,6}", text) else 0


def _nice(said: dict[str, str]) -> int:
    if "nice" not in said:
        return 0
    return int(said["nice"]) if re.fullmatch(r"-?\d{1,10}", said["nice"]) else 100
