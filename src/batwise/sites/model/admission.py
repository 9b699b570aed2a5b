"""What a site makes of a request at submission: whether it may run, and its fixed priority."""

import re
from dataclasses import replace
from typing import Any

from batwise.sites.config.site import Partition, Qos, Site, capacity
from batwise.sites.jobs.requests import Request
from batwise.sites.model.hardware import Listed

_TUNING = re.compile(r"Priority(Weight\w+|MaxAge|FavorSmall|Flags)|bf_(?!licenses)\w+")
_SCOPES = {
    "job": "a job",
    "job minutes": "a job",
    "node": "a node",
    "user": "a user",
    "account": "an account",
}


def forbidden(
    request: Request,
    shape: Listed,
    partition: Partition,
    accounts: list[str],
    qos: Qos,
    binding: list[Any],
    licences: dict[str, int],
) -> str | None:
    """The rule that keeps a job from ever starting in a partition, in words.

    `accounts` are the job's own and those above it.
    """
    where = f"partition {partition.name}"
    if request.walltime > partition.max_time and "PARTITIONTIMELIMIT" not in qos.flags:
        return f"{where} allows {partition.max_time / 60:,.0f} minutes at most"
    if shape.asked["node"] > partition.max_nodes and "PARTITIONMAXNODES" not in qos.flags:
        return f"{where} allows {partition.max_nodes:,.0f} nodes at most"
    for what, names, allowed, denied in (
        ("account", accounts, partition.allowed_accounts, partition.denied_accounts),
        ("QOS", [qos.name], partition.allowed_qos, partition.denied_qos),
    ):
        if set(names) & set(denied) or (allowed and not {"all", *names} & set(allowed)):
            return f"{where} does not allow the {what} {names[0]}"
    for name, count in licences.items():
        if shape.asked.get(f"license/{name}", 0) > count:
            return f"the site has {count:,} licences of {name}"
    amounts, minutes = {**shape.asked, "wall": request.walltime}, request.walltime / 60
    for owner, scope, resource, cap in binding:
        amount = amounts.get(resource, 0)
        amount *= 1 / amounts["node"] if scope == "node" else minutes if "minutes" in scope else 1
        if amount > cap and scope != "budget":
            whose = f"QOS {owner[0]}" if isinstance(owner, tuple) else "the association"
            what = f"{cap / 60:,.0f} minutes" if resource == "wall" else f"{resource}={cap:.0f}"
            what += " times minutes" if "minutes" in scope else ""
            return f"{whose} allows {what} for {_SCOPES.get(scope, 'all its jobs')}"
    return None


def walltime_thresholds(*sites: Site) -> list[float] | None:
    """The time limits at which a request's treatment may change, in order. None if at any."""
    owners: list[Any] = [one for site in sites for one in (*site.qos, *site.associations)]
    limits = [item for one in owners for item in one.limits.items()]
    relative = "SMALL_RELATIVE_TO_TIME" in sites[0].settings.value("PriorityFlags")
    if relative or any("minutes" in scope for (scope, _), _ in limits):
        return None
    walls = {cap for (_, resource), cap in limits if resource == "wall"}
    return sorted(walls | {part.max_time for site in sites for part in site.partitions})


def admit_alike(site: Site, other: Site) -> bool:
    """Whether they differ only in how they weigh priorities and how deep they backfill."""
    ours, theirs = ({**one.settings.given, **one.settings.parameters} for one in (site, other))
    names = {name for name, _ in ours.items() ^ theirs.items()}
    flags = {*site.settings.value("PriorityFlags")} ^ {*other.settings.value("PriorityFlags")}
    tuned = all(map(_TUNING.fullmatch, names)) and flags <= {"SMALL_RELATIVE_TO_TIME"}
    return tuned and replace(other, settings=site.settings) == site


class FixedFactors:
    """The weighted factors of a priority that never change: all but age and fair share."""

    def __init__(self, site: Site) -> None:
        value, flags = site.settings.value, site.settings.value("PriorityFlags")
        multifactor = value("PriorityType") == "multifactor"

        def weight(factor: str, flag: str, values: list[int]) -> float:
            raw = {f"NO_NORMAL_{flag}", "NO_NORMAL_ALL"} & set(flags)
            largest = 1 if raw else max(values, default=0)
            return multifactor * value(f"PriorityWeight{factor}") / (largest or 1)

        self._partition = weight("Partition", "PART", [part.job_factor for part in site.partitions])
        self._qos = weight("QOS", "QOS", [qos.priority for qos in site.qos])
        self._association = weight("Assoc", "ASSOC", [a.priority for a in site.associations])
        self._size = multifactor * value("PriorityWeightJobSize")
        self._small, self._by_time = value("PriorityFavorSmall"), "SMALL_RELATIVE_TO_TIME" in flags
        self._nodes, self._cpus = len(site.nodes), site.cpus
        weights = value("PriorityWeightTRES") if multifactor else {}
        raw = {"NO_NORMAL_TRES", "NO_NORMAL_ALL"} & set(flags)
        self._resources: dict[str, dict[str, float]] = {}
        for part in site.partitions:
            total = capacity(site.nodes_of(part)) if weights else {}
            self._resources[part.name] = {
                name: weights[name] / (1 if raw else total[name])
                for name in weights
                if total.get(name)
            }

    def total(
        self, request: Request, shape: Listed, partition: Partition, qos: Qos, association: int
    ) -> float:
        # Once Slurm has tested a job for whole nodes, it counts all their CPUs.
        cpus = (shape.held_cpus if shape.whole else shape.asked["cpu"]) / self._cpus
        nodes = request.nodes / self._nodes
        size = (nodes + cpus) / 2
        if self._by_time:
            size = max(nodes, cpus)
            size /= max(1.0, request.walltime // 60)
        size = min(1.0, size)
        total = self._size * (1 - size if self._small else size) + self._qos * qos.priority
        total += self._partition * partition.job_factor + self._association * association
        if weights := self._resources[partition.name]:
            amounts = shape.asked | {"node": request.nodes}
            total += sum(weight * amounts.get(name, 0) for name, weight in weights.items())
        return total
