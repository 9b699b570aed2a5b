"""Slurm's keys for nodes, partitions, associations, QOS and reservations.

scontrol, sacctmgr and slurm.conf spell many of them differently. A file and a change are both read
through `updated`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from batwise.errors import BatwiseError
from batwise.sites import hostlists, values
from batwise.sites.settings import read_value, unknown
from batwise.sites.site import Association, Node, Partition, Qos, Reservation
from batwise.sites.values import UNLIMITED, count, minutes, positive, size

Thing = TypeVar("Thing", Node, Partition, Association, Qos, Reservation)
_Keys = dict[str, tuple[Any, Callable[[str], Any]]]
COUNTED = re.compile(r"jobs|wall|cpu|mem|node|billing|gres/gpu(:.+)?")
"""The resources that the model counts."""


def _lower_names(value: str) -> tuple[str, ...]:
    return values.names(value.lower())


def _lower(value: str) -> str:
    return values.text(value.lower())


def _hosts(value: str) -> tuple[str, ...]:
    return tuple(hostlists.expand(value))


def _shares(value: str) -> int | None:
    return None if value.lower() in ("parent", "2147483647") else count(value)


def _size_or_nothing(value: str) -> float:
    return size(value) if size(value) < UNLIMITED else 0.0


def _limit(scope: str, resource: str, read: Callable[[str], float] = values.limit) -> Any:
    return "limits", lambda value: {(scope, resource): read(value)}


def _limits(scope: str) -> Any:
    return "limits", lambda value: {(scope, k): cap for k, cap in values.amounts(value).items()}


_SHARED_LIMITS: _Keys = {
    "GrpJobs": _limit("group", "jobs"),
    "GrpTRES": _limits("group"),
    "GrpTRESRunMins": _limits("minutes"),
    "MaxTRES MaxTRESPerJob": _limits("job"),
    "MaxTRESPerNode": _limits("node"),
    "MaxWall MaxWallDurationPerJob": _limit("job", "wall", minutes),
    "Priority": ("priority", count),
}
_KEYS: dict[type, _Keys] = {
    Node: {
        "CPUs Procs CPUTot CPUEfctv": ("cpus", positive),
        "Boards": ("boards", positive),
        "Sockets SocketsPerBoard": ("sockets", positive),
        "CoresPerSocket": ("cores", positive),
        "ThreadsPerCore": ("threads", positive),
        "RealMemory": ("memory", _size_or_nothing),
        "MemSpecLimit": ("system_memory", _size_or_nothing),
        "Gres": ("gpus", values.gpus),
        "Features Feature AvailableFeatures": ("features", values.names),
        "Weight": ("weight", count),
        "State": ("state", str.upper),
    },
    Partition: {
        "Nodes": ("nodes", _hosts),
        "Default": ("default", values.yes),
        "PriorityTier": ("tier", count),
        "PriorityJobFactor": ("job_factor", count),
        "MaxTime": ("max_time", minutes),
        "DefaultTime": ("default_time", minutes),
        "MinNodes": ("min_nodes", count),
        "MaxNodes": ("max_nodes", values.limit),
        "OverSubscribe Shared": ("oversubscribe", str.upper),
        "LLN": ("least_loaded", values.yes),
        "QOS": ("qos", _lower),
        "DefMemPerCPU": ("cpu_memory", _size_or_nothing),
        "DefMemPerNode": ("node_memory", _size_or_nothing),
        "MaxMemPerCPU": ("max_cpu_memory", _size_or_nothing),
        "TRESBillingWeights": ("billing", values.prices),
        "AllowAccounts": ("allowed_accounts", _lower_names),
        "DenyAccounts": ("denied_accounts", _lower_names),
        "AllowQos": ("allowed_qos", _lower_names),
        "DenyQos": ("denied_qos", _lower_names),
        "State": ("state", str.upper),
    },
    Association: {
        **_SHARED_LIMITS,
        "MaxJobs": _limit("user", "jobs"),
        "Fairshare Share Shares": ("shares", _shares),
        "Parent ParentName ParName": ("parent", _lower),
        "QOS": ("qos", _lower_names),
        "DefaultQOS DefQOS": ("default_qos", _lower),
    },
    Qos: {
        **_SHARED_LIMITS,
        "MaxJobsPerUser MaxJobsPU MaxJobs": _limit("user", "jobs"),
        "MaxTRESPerUser MaxTRESPU": _limits("user"),
        "MaxJobsPerAccount MaxJobsPA": _limit("account", "jobs"),
        "MaxTRESPerAccount MaxTRESPA": _limits("account"),
        "UsageFactor": ("usage_factor", values.number),
        "Flags": ("flags", values.flags),
    },
    Reservation: {
        "StartTime TimeStart Start": ("start", values.instant),
        "EndTime TimeEnd End": ("end", values.instant),
        "Nodes NodeNames NodeName": ("nodes", _hosts),
        "Flags": ("flags", values.flags),
        "TRES": ("resources", values.amounts),
    },
}
_BY_KEY = {
    kind: {key.lower(): field for keys, field in table.items() for key in keys.split()}
    for kind, table in _KEYS.items()
}
_UNMODELLED = re.compile(
    r"(?i)GrpTRESMins|GrpWall|MaxTRESMins(PerJob)?|\w+JobsAccrue\w*|MaxTRESRunMins\w+|UsageThres"
    r"|MinPrioThres\w*|LimitFactor|Preempt|MaxCPUsPer(Node|Socket)|ExclusiveUser"
)
_OFF = ("", "no", "unlimited", "none", "n/a", "(null)")


def updated(thing: Thing, pairs: Mapping[str, str], strict: bool = False) -> Thing:
    """With these values. `strict` refuses a key that the model does not follow."""
    fields: dict[str, Any] = {}
    for key, text in _in_order(pairs):
        name, read = _BY_KEY[type(thing)].get(key.lower().replace(" ", ""), (None, str))
        if name is None and strict:
            known = [key for keys in _KEYS[type(thing)] for key in keys.split()]
            raise BatwiseError(unknown(key, known, f"key of a {type(thing).__name__.lower()}"))
        if name is None:
            lacking = _UNMODELLED.fullmatch(key) and text.lower() not in _OFF
            if lacking and isinstance(thing, Partition | Association | Qos):
                fields["unmodelled"] = (*fields.get("unmodelled", ()), key)
        elif name == "limits":
            caps = read_value(key, text, read)
            if strict and (odd := [name for _, name in caps if not COUNTED.fullmatch(name)]):
                raise BatwiseError(f"{key}: the model does not count {odd[0]}")
            caps = {**fields.get(name, getattr(thing, name)), **caps}
            fields[name] = {limit: cap for limit, cap in caps.items() if cap < UNLIMITED}
        elif text or strict:
            fields[name] = read_value(key, text, read)
    return replace(thing, **fields)


def _in_order(pairs: Mapping[str, str]) -> list[tuple[str, str]]:
    """CPUEfctv, which leaves out the system's own cores, overrides CPUTot."""
    return sorted(pairs.items(), key=lambda pair: pair[0] == "CPUEfctv")
