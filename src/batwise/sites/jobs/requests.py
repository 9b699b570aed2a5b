"""What a job asked Slurm for, from its accounting record and its submit line.

Nothing here reads a logged start, node list or priority.
"""

import functools
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from batwise.sites.config import values
from batwise.sites.config.site import Partition, Site
from batwise.sites.jobs.options import MODELLED, options_of
from batwise.workloads.alike import numbered
from batwise.workloads.schema import REFINES, column, stored

INFERRED = "inferred_options"
"""The column that `scripts.with_inferred_options` adds to a site's jobs."""


class Request(NamedTuple):
    """Whatever is left out gets the site's default."""

    user: str = ""
    account: str = ""
    qos: str = ""
    """One or several, as for partitions."""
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
    gpu_cpus: int | None = 0
    """CPUs for each GPU. None is DefCpuPerGPU."""
    gpu_memory: float | None = None
    wants_most_nodes: bool = False
    """Whether it takes as many nodes as are free, as with `-N 2-8`."""
    tasks_follow_nodes: bool = False
    """Whether each further node then brings more tasks, as without `-n`."""
    gres: str = ""
    """Other than GPUs, on each node, as for `--gres`."""
    licences: str = ""
    oversubscribe: bool = False
    switches: int = 0
    switch_wait: float = math.inf
    """For how long it waits for nodes below so few."""
    reservation: str = ""
    nice: int = 0
    requeue: bool | None = None


class Defaults(NamedTuple):
    """What a partition gives a job that does not say. 0 is unset."""

    cpu_memory: float
    node_memory: float
    gpu_memory: float
    gpu_cpus: int
    most_cpu_memory: float
    exclusive: bool

    @classmethod
    def of(cls, site: Site, part: Partition) -> "Defaults":
        value = site.settings.value
        memory = value("DefMemPerCPU"), value("DefMemPerNode")
        if part.cpu_memory or part.node_memory:
            memory = (0.0, part.node_memory) if part.node_memory else (part.cpu_memory, 0.0)
        for_gpu = part.gpu_memory or value("DefMemPerGPU"), part.gpu_cpus or value("DefCpuPerGPU")
        whole = part.oversubscribe == "EXCLUSIVE" or value("SelectType") == "linear"
        return cls(*memory, *for_gpu, part.max_cpu_memory or value("MaxMemPerCPU"), whole)


class _Partition(NamedTuple):
    defaults: Defaults
    smallest_node: int
    largest_node: int
    threads: int

    @classmethod
    def of(cls, site: Site, partition: Partition) -> "_Partition":
        nodes = site.nodes_of(partition) or site.nodes
        sizes, threads = [node.cpus for node in nodes], max(node.threads for node in nodes)
        return cls(Defaults.of(site, partition), min(sizes), max(sizes), threads)


_TEXTS = (
    *("qos", "requested_qos", "queue", "requested_gpu_type", "constraints"),
    *("reservation", "licenses", "other_resources"),
)
_ASKED = ("requested_procs", "requested_nodes", "requested_memory", "requested_gpus", "memory")
_HELD = ("procs", "nodes", "held_memory", "gpus", "exclusive")  # to tell what a request leaves open


@dataclass(frozen=True, eq=False)
class RequestTable:
    """Requests by column. Each is one of some `people`'s, in one of some `forms`.

    People and time limits vary most, and the rest of a request does not depend on them.
    """

    people: list[tuple[str, str]]
    """Users, with their accounts."""
    forms: list[Request]
    person_numbers: np.ndarray
    form_numbers: np.ndarray
    walltimes: np.ndarray

    @classmethod
    def of(cls, requests: Iterable[Request]) -> "RequestTable":
        people: dict[Any, int] = {}
        forms: dict[Any, int] = {}
        rows = [
            (
                people.setdefault(one[:2], len(people)),
                forms.setdefault((*one[2:4], math.inf, *one[5:]), len(forms)),
                one.walltime,
            )
            for one in requests
        ]
        person, form, walltimes = np.array(rows, float).reshape(-1, 3).T
        whole = [Request("", "", *rest) for rest in forms]
        return cls([*people], whole, person.astype(np.int32), form.astype(np.int32), walltimes)

    def __getitem__(self, number: int) -> Request:
        person, form = (
            self.people[self.person_numbers[number]],
            self.forms[self.form_numbers[number]],
        )
        return Request._make((*person, *form[2:4], float(self.walltimes[number]), *form[5:]))

    def __iter__(self) -> Iterator[Request]:
        return map(self.__getitem__, range(len(self.walltimes)))

    def by_choices(self) -> tuple[np.ndarray, np.ndarray]:
        """As `numbered`, by the user, the account, the QOS, the partitions and the licences."""
        named: dict[Any, int] = {}
        codes = [
            named.setdefault((f.qos, f.partitions, f.licences), len(named)) for f in self.forms
        ]
        columns = self.person_numbers, np.array(codes, np.int32)[self.form_numbers]
        return numbered([*map(pd.Series, columns)])


class Requests(NamedTuple):
    numbers: np.ndarray
    """Each job's."""
    distinct: RequestTable


def requests_of(jobs: pd.DataFrame, site: Site, inferred: bool = False) -> Requests:
    """Of jobs that ran on this site.

    With `inferred`, the options that other jobs tell of count too, so it is not for predictions.
    """
    names = (*_TEXTS, *_ASKED, *_HELD)
    codes, said = distinct_options(stored(jobs, "submit_line"))
    read = {*names, *map(REFINES.get, names), INFERRED * inferred}
    given = jobs[[name for name in jobs if name in read]].assign(said=codes)
    numbers, firsts = numbered([given[name] for name in given])
    given = given.iloc[firsts]
    table = pd.DataFrame({name: column(given, name) for name in names})
    table = table.fillna(dict.fromkeys((*_ASKED, *_HELD), -1)).assign(said=given["said"])
    table["inferred"] = given[INFERRED].astype(str) if INFERRED in given else ""
    partitions = {part.name: _Partition.of(site, part) for part in site.partitions}
    other = partitions[next((p for p in site.partitions if p.default), site.partitions[0]).name]
    requests = [
        _request(row, options_of(row.inferred) | said[row.said], partitions.get(row.queue, other))
        for row in table.astype(object).itertuples(index=False)
    ]
    rest = pd.DataFrame({name: column(jobs, name) for name in ("user", "group", "walltime")})
    rest = rest.assign(form=numbers)
    numbers, firsts = numbered([rest[name] for name in rest])
    rest = rest.iloc[firsts]
    whose, firsts = numbered([rest["user"], rest["group"]])
    people = [(user, group.lower()) for user, group, *_ in rest.iloc[firsts].to_numpy().tolist()]
    columns = whose, rest["form"].to_numpy(), rest["walltime"].to_numpy(float)
    return Requests(numbers, RequestTable(people, requests, *columns))


def distinct_options(lines: pd.Series) -> tuple[np.ndarray, list[dict[str, str]]]:
    """The distinct sets of modelled options in submit lines, and each line's number among them."""
    codes, texts = pd.factorize(lines)
    read, numbers = (
        MODELLED - {"time", "array", "dependency"},
        dict[tuple[tuple[str, str], ...], int](),
    )
    sets = (
        tuple(item for item in options_of(text).items() if item[0] in read)
        for text in texts.tolist()
    )
    of_text = np.array([numbers.setdefault(one, len(numbers)) for one in sets], np.int32)
    return of_text[codes], [dict(one) for one in numbers]


def _request(row: Any, said: dict[str, str], partition: _Partition) -> Request:
    cpus, held_nodes = max(1, int(row.requested_procs)), max(1, int(row.nodes))
    nodes = _nodes(row, said, partition)
    whole = row.exclusive and row.procs >= held_nodes * partition.smallest_node
    gpus, gpu_type = _gpus(row, said, nodes["nodes"], whole)
    gpu_cpus = _gpu_cpus(row, said, partition, gpus)
    explained = gpus * (partition.defaults.gpu_cpus if gpu_cpus is None else gpu_cpus)
    exclusive = said.get("exclusive") == "" or (
        whole and not partition.defaults.exclusive and row.procs > explained
    )
    memory = _memory(row, said, partition.defaults, nodes, gpus)
    task_cpus = _count(said.get("cpus-per-task")) or 1
    rounded = max(cpus, explained) + held_nodes * partition.threads
    grown = nodes.get("tasks_follow_nodes") and held_nodes > nodes["nodes"]
    if not (exclusive or partition.defaults.exclusive or grown) and row.procs >= rounded:
        cpus, task_cpus = int(row.procs), task_cpus * max(1, int(row.procs) // cpus)  # whole cores
    return Request(
        qos=_choices(row.qos.lower(), row.requested_qos.lower() or said.get("qos", "").lower()),
        partitions=_choices(row.queue, said.get("partition", "")),
        cpus=cpus,
        task_cpus=task_cpus if cpus % task_cpus == 0 else 1,
        node_tasks=_count(said.get("ntasks-per-node")),
        gpus=gpus,
        gpu_type=gpu_type,
        gpu_cpus=gpu_cpus,
        constraints=row.constraints or said.get("constraint", ""),
        exclusive=bool(exclusive),
        named_nodes=said.get("nodelist", ""),
        excluded_nodes=said.get("exclude", ""),
        reservation=row.reservation or said.get("reservation", ""),
        nice=_nice(said),
        gres=_other_gres(row.other_resources, said.get("gres", ""), nodes["nodes"]),
        licences=row.licenses or said.get("licenses", ""),
        **_switches(said.get("switches", "")),
        oversubscribe="oversubscribe" in said,
        requeue=False if "no-requeue" in said else "requeue" in said or None,
        **nodes,
        **memory,
    )


def _choices(logged: str, asked: str) -> str:
    """Accounting keeps only the partition or QOS that a job got, of several that it asked for."""
    return asked if logged in asked.split(",") else logged


def _nodes(row: Any, said: dict[str, str], partition: _Partition) -> dict[str, Any]:
    """Accounting gives only the fewest nodes. Tasks alone may spread over as many as it takes."""
    held = max(1, int(row.nodes))
    least = int(row.requested_nodes) if row.requested_nodes > 0 else held
    if span := re.fullmatch(r"(\d{1,6})[-,](?:[\d,]*,)?(\d{1,6})(?::\d+)?", said.get("nodes", "")):
        least, most = max(1, int(span[1])), int(span[2])
        wants = most > least and "use-min-nodes" not in said
        follows = "ntasks" not in said and (held <= least or row.procs > row.requested_procs)
        rest = {"wants_most_nodes": wants, "tasks_follow_nodes": bool(wants and follows)}
        return {"nodes": least, "most_nodes": most, **rest}
    free = "ntasks" in said and not {"nodes", "ntasks-per-node"} & said.keys()
    proven = held > least or row.requested_procs > least * partition.largest_node
    return {"nodes": least, "most_nodes": 0 if free or proven else least}


def _gpus(row: Any, said: dict[str, str], nodes: int, whole: bool) -> tuple[int, str]:
    """Accounting has the type, or even the count, only if the site tracks it."""
    gpus = int(row.requested_gpus if row.requested_gpus >= 0 or whole else row.gpus)
    gpu_type = row.requested_gpu_type
    each = _gres(said.get("gres", "")) or _gres(_as_gres(said.get("gpus-per-node")))
    if asked := each or _gres(_as_gres(said.get("gpus"))):
        gpu_type = gpu_type or asked[0][0]
        gpus = gpus if gpus > 0 else asked[0][1] * (nodes if each else 1)
    return max(0, gpus), gpu_type.lower()


@functools.lru_cache(1024)
def _other_gres(accounted: str, said: str, nodes: int) -> str:
    """Accounting has the sums over the nodes, of those resources that the site tracks."""
    each = dict(values.other_gres(said))
    with suppress(ValueError):
        amounts = values.amounts(accounted).items()
        each |= {name: math.ceil(n / nodes) for name, n in amounts if name.startswith("gres/")}
    for name in [name for name in each if ":" in name]:  # it counts as one without a type too
        plain = name.partition(":")[0]
        each[plain] = each.get(plain, 0) - each[name]
    return ",".join(f"{name[5:]}:{count}" for name, count in sorted(each.items()) if count > 0)


def _gpu_cpus(row: Any, said: dict[str, str], partition: _Partition, gpus: int) -> int | None:
    """A job gets DefCpuPerGPU unless it gives -c, which a script may have done unseen."""
    if not gpus or {"cpus-per-task", "cpus-per-gpu"} & said.keys():
        return _count(said.get("cpus-per-gpu")) if gpus else 0
    by_default = gpus * partition.defaults.gpu_cpus
    if row.procs < by_default:
        return 0
    one_for_each_task = row.requested_procs <= max(1, row.nodes, _count(said.get("ntasks")))
    return None if one_for_each_task or row.requested_procs < by_default else 0


def _memory(
    row: Any, said: dict[str, str], defaults: Defaults, nodes: dict[str, Any], gpus: int
) -> dict[str, Any]:
    """Accounting rounds the sum, and does not say whether it was for a node, a CPU or a GPU."""
    for name, field in _MEMORY_OPTIONS.items():
        if re.fullmatch(r"(?i)\d{1,9}[kmgt]?b?", said.get(name, "")):
            size = values.size(said[name])
            return {field if size else "node_memory": size}
    cpus, least, held = max(1, row.requested_procs), nodes["nodes"], row.held_memory / 1024
    total = (row.requested_memory if row.requested_memory >= 0 else row.memory * cpus) / 1024
    usual = defaults.cpu_memory * cpus + defaults.node_memory * least
    if gpus and defaults.gpu_memory and held > 0:
        total, usual = held, gpus * defaults.gpu_memory
    if total < 0 or (usual and _near(total, usual)):
        return {}
    on_each_node = row.nodes > least and _near(held, total / least * row.nodes)
    if nodes["most_nodes"] == least or on_each_node or not total:
        return {"node_memory": total / least}
    return {"cpu_memory": total / cpus}


_MEMORY_OPTIONS = {"mem": "node_memory", "mem-per-cpu": "cpu_memory", "mem-per-gpu": "gpu_memory"}


def _near(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=0.005)


def _as_gres(count: str | None) -> str:
    return f"gpu:{count}" if count else ""


@functools.lru_cache(1024)
def _gres(text: str) -> tuple[tuple[str, int], ...]:
    return () if re.search(r"\d{7}", text) else values.gpus(text)


def _count(text: str | None) -> int:
    return int(text) if text and re.fullmatch(r"\d{1,6}", text) else 0


def _switches(text: str) -> dict[str, Any]:
    count, _, wait = text.partition("@")
    with suppress(ValueError):
        return {"switches": _count(count), "switch_wait": values.clock(wait) or math.inf}
    return {}


def _nice(said: dict[str, str]) -> int:
    if "nice" not in said:
        return 0
    return int(said["nice"]) if re.fullmatch(r"-?\d{1,10}", said["nice"]) else 100
