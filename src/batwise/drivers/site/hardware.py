"""A site's nodes as the kernel's tables, and what a request needs of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from batwise.errors import BatwiseError
from batwise.kernel.slurm import bitsets, tables
from batwise.kernel.slurm.tables import ALL_MEMORY, GPU_LANES, MOST_GPUS
from batwise.sites import features, hostlists
from batwise.sites.requests import Request, default_memory
from batwise.sites.site import Node, Partition, Site

_MOST = 2**31 - 1


class Model(NamedTuple):
    """What nodes that are alike have."""

    cpus: int
    unit: int
    memory: int
    gpus: tuple[tuple[str, int], ...]
    features: tuple[str, ...]

    def gpus_of(self, kind: str) -> int:
        return sum(count for name, count in self.gpus if kind in ("", name))


class Shape(NamedTuple):
    row: int
    cpus: int
    nodes: int
    """The fewest that it could have."""
    memory: float
    """In all, as is the number of GPUs."""
    gpus: int
    held: int
    """CPUs, with those that come with whole nodes or cores."""


class Hardware:
    def __init__(self, site: Site) -> None:
        self._site, settings = site, site.settings
        self.index = {node.name: number for number, node in enumerate(site.nodes)}
        flags = settings.value("SelectTypeParameters") or ("CR_CORE_MEMORY",)
        self._linear = settings.value("SelectType") == "linear"
        self._counts_memory = any(flag.endswith("MEMORY") for flag in flags)
        self._least_loaded, self._serial = "CR_LLN" in flags, settings.value("pack_serial_at_end")
        self._most_cpu_memory = settings.value("MaxMemPerCPU")
        numbers: dict[Model, int] = {}
        models = [numbers.setdefault(_model(node, flags), len(numbers)) for node in site.nodes]
        self._models, self._lanes = list(numbers), _lanes(list(numbers))
        self.nodes = np.zeros(len(models), tables.NODE)
        self.nodes["model"], self.nodes["weight"] = models, [node.weight for node in site.nodes]
        for name in ("cpus", "unit", "memory"):
            self.nodes[name] = np.array([getattr(model, name) for model in numbers])[models]
        packed = [sum(n << 8 * self._lanes[kind] for kind, n in model.gpus) for model in numbers]
        self.nodes["gpus"] = np.array(packed)[models]
        self.sets = [bitsets.of(self.mask(part.nodes)) for part in site.partitions]
        self.shapes: list[tuple[Any, ...]] = []
        self._known: dict[Any, Any] = {}

    def mask(self, names: Any) -> np.ndarray:
        mask = np.zeros(len(self.nodes), bool)
        mask[[self.index[name] for name in names if name in self.index]] = True
        return mask

    def set_of(self, mask: np.ndarray) -> int:
        if (key := mask.tobytes()) not in self._known:
            self._known[key] = len(self.sets)
            self.sets.append(bitsets.of(mask))
        return self._known[key]

    def shape(self, request: Request, partition: Partition) -> Shape | str:
        """What the request needs of the partition's nodes, or why they can never give it."""
        key = partition.name, *request[5:-2]  # all from `cpus` to `excluded_nodes`
        if key not in self._known:
            self._known[key] = self._shape(request, partition)
        return self._known[key]

    def _pool(self, request: Request, partition: Partition) -> tuple[np.ndarray, dict[int, int]]:
        """The nodes that the request does not rule out by name, and how many of each model."""
        key = partition.name, request.constraints, request.named_nodes, request.excluded_nodes
        if key not in self._known:
            meeting = features.meeting(
                request.constraints,
                lambda name: np.array([not name or name in m.features for m in self._models]),
            )
            mask = self.mask(partition.nodes) & meeting[self.nodes["model"]]
            mask &= ~self.mask(_listed(request.excluded_nodes))
            if len(named := _listed(request.named_nodes)) >= request.nodes:
                mask &= self.mask(named)
            models, counts = np.unique(self.nodes["model"][mask], return_counts=True)
            self._known[key] = mask, dict(zip(models.tolist(), counts.tolist(), strict=True))
        return self._known[key]

    def _shape(self, request: Request, partition: Partition) -> Shape | str:
        mask, pool = self._pool(request, partition)
        where, kind = f"partition {partition.name}", request.gpu_type
        if not pool:
            wanted = f" that meet {request.constraints}" if request.constraints else " to choose"
            return f"{where} has no nodes{wanted}"
        whole = request.exclusive or self._linear or partition.oversubscribe == "EXCLUSIVE"
        most_gpus = max(self._models[model].gpus_of(kind) for model in pool)
        least, most = max(request.nodes, partition.min_nodes), request.most_nodes or _MOST
        if request.gpus:  # spread evenly over the fewest nodes
            if request.gpus > most_gpus * most:
                each = -(-request.gpus // most)
                what = f"{kind} GPU{'s' * (each > 1)}".strip()
                return f"no node of {where} has {each} {what}"
            least = most = max(least, -(-request.gpus // most_gpus))
        task, node_memory, cpu_memory = self._per_task(request, partition)
        cpus = max(request.cpus // request.task_cpus, least) * task
        most_each = request.node_tasks * task or _MOST
        if request.node_tasks:
            least = most = max(least, -(-cpus // most_each))
        most = int(max(least, min(most, cpus // task, partition.max_nodes, sum(pool.values()))))
        gpus = -(-request.gpus // least)
        room = {}
        for number in pool:
            model = self._models[number]
            if model.gpus_of(kind) >= gpus and model.memory >= node_memory:
                afforded = (
                    model.memory // (cpu_memory * model.unit) * model.unit if cpu_memory else _MOST
                )
                room[number] = min(model.cpus, afforded, most_each) // task * task
        if not any(room.values()):
            if task > max(self._models[number].cpus for number in pool):
                return f"no node of {where} has {task} CPUs"
            return f"no node of {where} has {max(node_memory, cpu_memory * task):,} MiB of memory"
        if whole:  # every CPU is charged its memory; nodes too small for that are a last resort
            full = {
                n: c
                for n, c in room.items()
                if self._models[n].memory >= cpu_memory * self._models[n].cpus
            }
            room = full if sum(c * pool[n] for n, c in full.items()) >= cpus else room
        least_each = max(task, cpus - (most - 1) * max(room.values()))
        room = {number: each for number, each in room.items() if each >= least_each}
        fewest, count = max(least, _fewest(room, pool, cpus)), sum(pool[n] for n in room)
        if least > sum(pool.values()) or (room and count < least):
            return f"{where} has {count or sum(pool.values()):,} such nodes, not {least:,}"
        if fewest > most:
            some = f"{most:,} nodes" if most > 1 else "node"
            return f"no {some} of {where} can give {cpus:,} CPUs with their memory"
        key = (
            partition.name,
            request.constraints,
            request.named_nodes,
            request.excluded_nodes,
            *room,
            None,
        )
        if key not in self._known:
            self._known[key] = self.set_of(mask & np.isin(self.nodes["model"], list(room)))
        rule = tables.LAST_NODE if self._serial and cpus == 1 else tables.BEST_FIT
        counted = (node_memory, cpu_memory) if self._counts_memory else (0, 0)
        self.shapes.append(
            (
                *(self._known[key], cpus, least, most, fewest, task, least_each, most_each),
                *(*counted, gpus),
                tables.LEAST_LOADED if self._least_loaded or partition.least_loaded else rule,
                255 << 8 * self._lanes[kind] if kind and gpus else 2 ** (8 * GPU_LANES) - 1,
                whole,
                bool(request.named_nodes) and count == least,
            )
        )
        if node_memory == ALL_MEMORY:
            node_memory = min(self._models[number].memory for number in room)
        memory = node_memory * fewest + cpu_memory * cpus
        unit = min(self._models[n].cpus if whole else self._models[n].unit for n in room)
        held = max(fewest, -(-cpus // unit)) * unit
        return Shape(len(self.shapes) - 1, cpus, fewest, memory, gpus * fewest, held)

    def _per_task(self, request: Request, partition: Partition) -> tuple[int, int, int]:
        """A task's CPUs, and the memory for each node and each CPU."""
        node_memory, cpu_memory = request.node_memory, request.cpu_memory
        if node_memory is None and cpu_memory is None:
            cpu_memory, node_memory = default_memory(self._site, partition)
        task, most = request.task_cpus, partition.max_cpu_memory or self._most_cpu_memory
        if cpu_memory and 0 < most < cpu_memory:
            more = math.ceil(cpu_memory / most)
            task, cpu_memory = task * more, cpu_memory / more
        if not node_memory and not cpu_memory:
            return task, ALL_MEMORY, 0
        return task, int(node_memory or 0), int(cpu_memory or 0)


def _fewest(room: dict[int, int], pool: dict[int, int], cpus: int) -> int:
    nodes = 0
    for number in sorted(room, key=room.__getitem__, reverse=True):
        taken = min(pool[number], -(-cpus // room[number]))
        nodes, cpus = nodes + taken, cpus - taken * room[number]
        if cpus <= 0:
            return nodes
    return _MOST + 1


def _listed(text: str) -> list[str]:
    """A submit line may name a file of hosts, or hold anything at all."""
    try:
        return [] if "/" in text else hostlists.expand(text)
    except BatwiseError:
        return []


def _model(node: Node, flags: tuple[str, ...]) -> Model:
    cores = node.boards * node.sockets * node.cores
    unit = node.threads if node.cpus > cores else 1
    if any(flag.startswith("CR_SOCKET") for flag in flags):
        unit *= node.cores
    if node.cpus % unit or any(flag.startswith("CR_CPU") or flag == "CR_MEMORY" for flag in flags):
        unit = 1
    if sum(count for _, count in node.gpus) > MOST_GPUS:
        raise BatwiseError(f"node {node.name} is over the limit of {MOST_GPUS} GPUs")
    memory = int(min(max(node.memory - node.system_memory, 0), _MOST))
    return Model(node.cpus, unit, memory, node.gpus, node.features)


def _lanes(models: list[Model]) -> dict[str, int]:
    """Types of GPU need lanes of their own only if some node has both."""
    lanes: dict[str, int] = {}
    for kind in dict.fromkeys(kind for model in models for kind, _ in model.gpus):
        beside = {other for m in models if kind in dict(m.gpus) for other, _ in m.gpus}
        free = set(range(GPU_LANES)) - {lanes.get(other) for other in beside}
        if not free:
            raise BatwiseError(f"over the limit of {GPU_LANES} types of GPU that share nodes")
        lanes[kind] = min(free)
    return lanes
