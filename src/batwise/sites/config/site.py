"""A site: a Slurm cluster's nodes, partitions, accounts and rules. Memory is MiB, times seconds."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from batwise.durations import DAY
from batwise.sites.config import hostlists
from batwise.sites.config.settings import Settings
from batwise.sites.config.values import UNLIMITED
from batwise.workloads.workload import Workload

Limits = Mapping[tuple[str, str], float]
"""Caps by scope and resource.

The scopes are `group` (all its running jobs), `user`, `account`, `minutes` (GrpTRESRunMins),
`budget` (GrpTRESMins), and of one job, `job`, `node` and `job minutes`. A resource is `jobs`,
`wall`, `accrue` (the jobs that gain priority with age), or as Slurm spells it: `cpu`, `gres/gpu`.
"""
GROUP_SCOPES = ("group", "minutes", "budget")
"""Those that hold for an account as a whole, where the others are handed down to its users."""
Unmodelled = tuple[tuple[str, str], ...]
"""The keys that are set, and neither modelled nor inert, with their values."""


@dataclass(frozen=True)
class Node:
    name: str
    cpus: int = 0
    """Those that jobs may have."""
    system_cpus: int = 0
    sockets: int = 1
    cores: int = 1
    """In each socket."""
    threads: int = 1
    memory: float = 1.0
    system_memory: float = 0.0
    gpus: tuple[tuple[str, int], ...] = ()
    """Each type, or "", with its count."""
    gres: tuple[tuple[str, int], ...] = ()
    """Its other generic resources, such as `gres/shard`, with their counts."""
    features: tuple[str, ...] = ()
    weight: int = 1
    state: str = ""
    """When the site was read. A replay goes by the outages instead."""
    unmodelled: Unmodelled = ()

    def is_down(self) -> bool:
        return is_outage(self.state)


def is_outage(state: str) -> bool:
    words = state.upper().replace("*", "").split("+")
    return any(word.startswith(("DOWN", "DRAIN", "DRNG", "FAIL", "INVAL")) for word in words)


@dataclass(frozen=True)
class Partition:
    name: str
    nodes: tuple[str, ...] = ()
    default: bool = False
    tier: int = 1
    job_factor: int = 1
    max_time: float = UNLIMITED
    default_time: float = UNLIMITED
    min_nodes: int = 0
    max_nodes: float = UNLIMITED
    oversubscribe: str = "NO"
    least_loaded: bool = False
    qos: str = ""
    cpu_memory: float = 0.0
    node_memory: float = 0.0
    max_cpu_memory: float = 0.0
    gpu_cpus: int = 0
    gpu_memory: float = 0.0
    billing: Mapping[str, float] = field(default_factory=dict)
    allowed_accounts: tuple[str, ...] = ("all",)
    denied_accounts: tuple[str, ...] = ()
    allowed_qos: tuple[str, ...] = ("all",)
    denied_qos: tuple[str, ...] = ()
    preempt_mode: tuple[str, ...] = ()
    """Empty for the cluster's."""
    grace: float = 0.0
    suspend_time: float | None = None
    state: str = "UP"
    """When the site was read. A replay takes every partition to be up."""
    unmodelled: Unmodelled = ()


@dataclass(frozen=True)
class Association:
    """An account, or with `user`, a user in it."""

    account: str
    user: str = ""
    partition: str = ""
    parent: str = ""
    """An account's. Without one it is right below root."""
    shares: int | None = 1
    """None is Fairshare=parent."""
    priority: int = 0
    qos: tuple[str, ...] = ()
    default_qos: str = ""
    limits: Limits = field(default_factory=dict)
    unmodelled: Unmodelled = ()


@dataclass(frozen=True)
class Qos:
    name: str
    priority: int = 0
    usage_factor: float = 1.0
    flags: tuple[str, ...] = ()
    preempts: tuple[str, ...] = ()
    preempt_mode: tuple[str, ...] = ()
    """Empty for the cluster's."""
    grace: float = 0.0
    exempt: float | None = None
    """For how long after its start a job cannot be preempted."""
    limits: Limits = field(default_factory=dict)
    unmodelled: Unmodelled = ()


@dataclass(frozen=True)
class Reservation:
    name: str
    start: float = 0.0
    """Unix time, as is the end."""
    end: float = UNLIMITED
    nodes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    resources: Mapping[str, float] = field(default_factory=dict)
    guessed: bool = False
    """Whether its nodes were chosen only to match its count of CPUs."""
    unmodelled: Unmodelled = ()


@dataclass(frozen=True)
class Outage:
    node: str
    start: float
    end: float


@dataclass(frozen=True)
class Switch:
    name: str
    nodes: tuple[str, ...]
    switches: tuple[str, ...] = ()
    """Those right below it."""
    level: int = 0


@dataclass(frozen=True)
class Move:
    """Part of a change: the jobs that meet all the conditions ask for something else."""

    conditions: tuple[tuple[str, str, float | tuple[str, ...]], ...]
    """Each is a field, a comparison, and a number or names."""
    partitions: str = ""
    qos: str = ""
    time: float = 1.0
    """The share of its time limit that a job asks for, and likewise of its memory."""
    memory: float = 1.0


@dataclass(frozen=True)
class Site:
    name: str
    settings: Settings
    nodes: tuple[Node, ...]
    """In Slurm's order, which decides what nodes are consecutive."""
    partitions: tuple[Partition, ...]
    associations: tuple[Association, ...] = ()
    qos: tuple[Qos, ...] = ()
    reservations: tuple[Reservation, ...] = ()
    outages: tuple[Outage, ...] = ()
    switches: tuple[Switch, ...] = ()
    remote_licences: Mapping[str, int] = field(default_factory=dict)
    """Those that the database counts, and not slurm.conf."""
    usage: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """sshare's RawUsage, by account and user."""
    moves: tuple[Move, ...] = ()
    read_at: float | None = field(default=None, repr=False, compare=False)
    """Unix time."""
    conf: Path | None = field(default=None, repr=False, compare=False)
    """The folder's slurm.conf, if the site itself was read from scontrol's output."""
    incomplete: tuple[str, ...] = ()
    """What its files were found to lack."""

    @property
    def cpus(self) -> int:
        return sum(node.cpus for node in self.nodes)

    def default_partition(self) -> str:
        """Its name, or "" if there is none."""
        return next((part.name for part in self.partitions if part.default), "")

    def nodes_of(self, partition: Partition) -> list[Node]:
        names = set(partition.nodes)
        return [node for node in self.nodes if node.name in names]

    def licences(self) -> dict[str, int]:
        return {**self.remote_licences, **self.settings.value("Licenses")}

    def preempts(self) -> bool:
        value = self.settings.value
        return value("PreemptType") != "none" and value("PreemptMode") != ("off",)

    def suspend_times(self) -> list[float]:
        """For each node, the seconds of idleness after which it is powered down."""
        value, own = self.settings.value, dict[str, float]()
        exempt = set[str]()
        for hosts, most in re.findall(r",?([^:]+)(?::(\d+))?", value("SuspendExcNodes")):
            exempt.update(hostlists.expand(hosts)[: int(most) if most else None])
        for part in self.partitions:
            exempt.update(part.nodes if part.name in value("SuspendExcParts") else ())
            if part.suspend_time is not None:
                own |= {name: max(own.get(name, 0.0), part.suspend_time) for name in part.nodes}
        own |= dict.fromkeys(exempt, UNLIMITED)
        usual = value("SuspendTime")
        return [own.get(node.name, usual) for node in self.nodes]

    def enforces_limits(self) -> bool:
        return "limits" in self.settings.value("AccountingStorageEnforce")

    def lineage(self, account: str) -> list[str]:
        """An account and those above it, up to root."""
        found = [account]
        while (parent := self._parents.get(found[-1], "root")) not in found:
            found.append(parent)
        return found

    @cached_property
    def _parents(self) -> dict[str, str]:
        return {one.account: one.parent or "root" for one in self.associations if not one.user}

    def steering_guard(self) -> float:
        """Half the age at which it stops raising a job's priority."""
        return (self.settings.value("PriorityMaxAge") or 7 * DAY) / 2

    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def describe(self) -> str:
        size = capacity(self.nodes)
        parts = [counted(len(self.nodes), "node"), counted(size["cpu"], "CPU")]
        parts += [counted(size["gres/gpu"], "GPU")] if size["gres/gpu"] else []
        return f"{', '.join(parts)} in {counted(len(self.partitions), 'partition')}"


def counted(count: float, thing: str) -> str:
    return f"{count:,.0f} {thing}{'' if count == 1 else 's'}"


def capacity(nodes: tuple[Node, ...] | list[Node]) -> dict[str, float]:
    """The nodes' resources, by Slurm's names for them."""
    total = {"node": float(len(nodes)), "cpu": 0.0, "mem": 0.0, "gres/gpu": 0.0}
    for node in nodes:
        total["cpu"] += node.cpus
        total["mem"] += node.memory - node.system_memory
        for model, count in node.gpus:
            total["gres/gpu"] += count
            if model:
                total[f"gres/gpu:{model}"] = total.get(f"gres/gpu:{model}", 0) + count
        for name, count in node.gres:
            total[name] = total.get(name, 0) + count
    return total


@dataclass(frozen=True, eq=False, kw_only=True)
class SiteWorkload(Workload):
    """A site's jobs, with the site to run them on."""

    site: Site
    recorded: Site
    """The site before any change. Its defaults tell what the logged jobs asked for."""


def site_of(workload: Workload) -> Site | None:
    return workload.site if isinstance(workload, SiteWorkload) else None
