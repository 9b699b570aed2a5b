"""A site's nodes, and the shapes of the requests for them, as the kernel's tables."""

from typing import Any, NamedTuple

import numpy as np

from batwise.compiling.native import NONE
from batwise.errors import BatwiseError
from batwise.sites.config import features, hostlists, values
from batwise.sites.config.site import Node, Partition, Site
from batwise.sites.jobs.requests import Request
from batwise.sites.kernel import bitsets, limits, tables
from batwise.sites.model import network
from batwise.sites.model.resources import Resources
from batwise.sites.model.shapes import MOST, NodeType, Shape, shape_of

_MEMORY_BITS = 2
"""Shapes whose memory agrees in so many leading bits share one forecast."""


class Listed(NamedTuple):
    """A shape that is in the kernel's tables."""

    row: int
    asked: dict[str, float]
    held_cpus: int
    whole: bool


class _Pool(NamedTuple):
    """The nodes that a request does not rule out by name or by feature."""

    mask: np.ndarray
    counts: dict[NodeType, int]
    sets: dict[tuple[NodeType, ...], tuple[int, bool, bool]]
    """For some of the types, the set of their nodes, and whether those agree in weight and size."""


class Hardware:
    def __init__(self, site: Site, billing_rule: int) -> None:
        self._site, settings, self._billing_rule = site, site.settings, billing_rule
        self.index = {node.name: number for number, node in enumerate(site.nodes)}
        self.resources = Resources(site)
        self._known: dict[Any, Any] = {}
        flags = settings.value("SelectTypeParameters") or ("CR_CORE_MEMORY",)
        self._counts_memory = settings.counts_memory()
        self._least_loaded, self._serial = "CR_LLN" in flags, settings.value("pack_serial_at_end")
        numbers: dict[NodeType, int] = {}
        self._kinds = np.array(
            [numbers.setdefault(_type(n, flags), len(numbers)) for n in site.nodes]
        )
        self._types = list(numbers)
        self._most_rows = max(_rows(part.oversubscribe) for part in site.partitions)
        self.nodes = self._nodes()
        self.capacity = self._capacity()
        self.sets = [bitsets.of(self.mask(part.nodes)) for part in site.partitions]
        self._plans_licences = bool(settings.value("bf_licenses") and site.licences())
        # Licences that are planned tie all partitions together.
        self.components = [n * (not self._plans_licences) for n in network.components_of(self.sets)]
        switches = network.switches_of(site)
        self.switches, self.distances = network.switch_tables(
            switches, lambda names: self.set_of(self.mask(names))
        )
        self._prices = {
            part.name: self.resources.prices(part.billing or {"cpu": 1.0})
            for part in site.partitions
        }
        self.prices = np.array(list(self._prices.values()), float)
        self.shapes: list[tuple[Any, ...]] = []
        self.asked: list[list[float]] = []
        self.gres: list[list[float]] = []
        self._needs: dict[Any, int] = {}

    def _nodes(self) -> np.ndarray:
        nodes = np.zeros(len(self._kinds), tables.NODE)
        for name in ("cpus", "unit", "memory"):
            nodes[name] = np.array([getattr(kind, name) for kind in self._types])[self._kinds]
        nodes["has_gres"] = np.array([bool(kind.gpus or kind.gres) for kind in self._types])[
            self._kinds
        ]
        nodes["weight"] = [node.weight for node in self._site.nodes]
        if self.resources.shares:
            nodes["device_shares"] = [*map(self.resources.device_shares, self._site.nodes)]
        nodes["suspend_time"] = self._site.suspend_times()
        room = nodes["cpus"].astype(np.int64) * (1 + self._most_rows) + 1
        nodes["first_holding"], self._holdings = np.cumsum(room) - room, int(room.sum())
        return nodes

    def settings(self) -> dict[str, Any]:
        """Those of the kernel's that follow from the nodes."""
        resources = self.resources
        return {
            "shares": resources.index.get(resources.shares or "", tables.JOBS),
            "first_device": resources.first_device,
            "components": max(self.components) + 1,
            "plans_licences": self._plans_licences,
            "holdings": self._holdings,
        }

    def _capacity(self) -> np.ndarray:
        examples = np.unique(self._kinds, return_index=True)[1]
        each = [self.resources.of_node(self._site.nodes[at]) for at in examples]
        table = np.zeros((len(each[0]), 64 * bitsets.words_for(len(self.nodes))), np.int32)
        table[:, : len(self.nodes)] = np.clip(each, 0, MOST)[self._kinds].T
        return table

    def mask(self, names: Any) -> np.ndarray:
        mask = np.zeros(len(self.nodes), bool)
        mask[[self.index[name] for name in names if name in self.index]] = True
        return mask

    def set_of(self, mask: np.ndarray) -> int:
        if (key := np.packbits(mask).tobytes()) not in self._known:
            self._known[key] = len(self.sets)
            self.sets.append(bitsets.of(mask))
        return self._known[key]

    def billing(self, amounts: dict[str, float], partition: str) -> float:
        vector = self.resources.vector(amounts)
        return limits.billing(
            vector, self._prices[partition], self._billing_rule, self.resources.on_nodes
        )

    def shape(self, request: Request, partition: Partition, preemptor: int) -> Listed | str:
        """What the request needs of the partition's nodes, or why they can never give it."""
        key = partition.name, preemptor, *request[5:-3]  # all from `cpus` up to `reservation`
        if key not in self._known:
            pool = self._pool(request, partition)
            shape = shape_of(request, self._site, partition, pool.counts)
            listed = (
                shape
                if isinstance(shape, str)
                else self._list(shape, request, partition, pool, preemptor)
            )
            self._known[key] = listed
        return self._known[key]

    def _pool(self, request: Request, partition: Partition) -> _Pool:
        named = _listed(request.named_nodes)
        all_named = request.named_nodes * (len(named) >= request.nodes)
        key = partition.name, request.constraints, all_named, request.excluded_nodes
        if key not in self._known:
            meeting = features.meeting(
                request.constraints,
                lambda name: np.array([not name or name in kind.features for kind in self._types]),
            )
            mask = self.mask(partition.nodes) & meeting[self._kinds]
            mask &= ~self.mask(_listed(request.excluded_nodes))
            mask &= self.mask(named) if all_named else True
            kinds, counts = np.unique(self._kinds[mask], return_counts=True)
            types = [self._types[kind] for kind in kinds]
            self._known[key] = _Pool(mask, dict(zip(types, counts.tolist(), strict=True)), {})
        return self._known[key]

    def _list(
        self, shape: Shape, request: Request, partition: Partition, pool: _Pool, preemptor: int
    ) -> Listed:
        if shape.types not in pool.sets:
            mask = pool.mask & np.array([kind in shape.types for kind in self._types])[self._kinds]
            own = self.nodes[mask]
            even = np.ptp(own["weight"]) == 0 and not np.isfinite(own["suspend_time"]).any()
            pool.sets[shape.types] = self.set_of(mask), even, even and np.ptp(own["cpus"]) == 0
        nodes, even, alike = pool.sets[shape.types]
        usual = tables.TREE if len(self.switches) else tables.BEST_FIT
        rule = tables.LAST_NODE if self._serial and shape.cpus == 1 else usual
        rule = tables.LEAST_LOADED if self._least_loaded or partition.least_loaded else rule
        shares = partition.oversubscribe.startswith("FORCE") or request.oversubscribe
        rows = _rows(partition.oversubscribe) * (shares and not shape.whole)
        fills = shape.whole or not (
            rows or any(kind.cpus > shape.least_node_cpus for kind in shape.types)
        )
        fields = shape._asdict() | {
            "rows": rows,
            "preemptor": preemptor,
            "most_leaves": request.switches,
            "leaves_wait": min(request.switch_wait, self._site.settings.value("max_switch_wait")),
            "has_licences": bool(licences_of(request).keys() & self.resources.index),
            "least_free": -MOST if self._most_rows or preemptor != NONE else shape.cpus,
            "nodes": nodes,
            "rule": rule,
            "fills": fills,
            "even_cpus": shape.least_node_cpus * (fills and alike and rule == usual),
            "has_gres": bool(shape.gres),
            "wants_most_nodes": request.wants_most_nodes,
            "named": bool(request.named_nodes) and sum(pool.counts.values()) == shape.least_nodes,
            "fits_one_node": even
            and shape.most_nodes == 1
            and rule == tables.BEST_FIT
            and not fills,
        }
        if not self._counts_memory:
            fields |= {"node_memory": 0, "cpu_memory": 0}
        by_cpu = (
            fields["cpu_memory"]
            or fields["node_memory"] == tables.ALL_MEMORY
            or shape.task_cpus > 1
        )
        divided = rows or (shape.gres and self.resources.shares)
        fields["gets_free_cpus"] = fields["fits_one_node"] and not (by_cpu or divided)
        on_a_node = ("least_node_cpus", "task_cpus", "node_memory", "cpu_memory", "rows") * (
            not fills
        )
        memory = 0 if fields["cpu_memory"] else max(0, int(fields["node_memory"]))
        fields["spared_memory"] = memory % (1 << max(0, memory.bit_length() - _MEMORY_BITS))
        rounded = fields | {"node_memory": fields["node_memory"] - fields["spared_memory"]}
        need = nodes, fills, preemptor, *map(rounded.get, on_a_node), *shape.gres.items()
        fields["need"] = self._needs.setdefault(need, len(self._needs))
        if len(self.gres) < len(self._needs):
            self.gres.append(self.resources.vector(shape.gres))
        asked = shape.asked() | licences_of(request)
        asked["billing"] = self.billing(asked, partition.name)
        self.shapes.append(tuple(fields[name] for name in tables.SHAPE.names or ()))
        self.asked.append(self.resources.vector(asked))
        return Listed(len(self.shapes) - 1, asked, shape.held_cpus(), shape.whole)


def licences_of(request: Request) -> dict[str, int]:
    """As trackable resources. A submit line may hold anything at all."""
    if not request.licences:
        return {}
    try:
        return {f"license/{name}": n for name, n in values.licences(request.licences).items()}
    except ValueError:
        return {}


def _rows(oversubscribe: str) -> int:
    """How many other jobs may be on a job's core."""
    return int(oversubscribe.partition(":")[2] or 1) - 1


def _listed(text: str) -> list[str]:
    """A submit line may name a file of hosts, or hold anything at all."""
    try:
        return [] if not text or "/" in text else hostlists.expand(text)
    except BatwiseError:
        return []


def _type(node: Node, flags: tuple[str, ...]) -> NodeType:
    cores = node.sockets * node.cores
    unit = node.threads if node.cpus + node.system_cpus > cores else 1
    if any(flag.startswith("CR_SOCKET") for flag in flags):
        unit *= node.cores
    if node.cpus % unit or any(flag.startswith("CR_CPU") or flag == "CR_MEMORY" for flag in flags):
        unit = 1
    memory = int(min(max(node.memory - node.system_memory, 0), MOST))
    return NodeType(node.cpus, unit, memory, node.gpus, node.gres, node.features)
