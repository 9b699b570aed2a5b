"""What holds for a user's jobs in each partition and QOS, and what it forbids."""

import math
from typing import Any, NamedTuple

from batwise.compiling.native import NONE
from batwise.sites.config.site import Partition, Qos, Site
from batwise.sites.jobs.requests import Request
from batwise.sites.model.accounts import Accounts
from batwise.sites.model.hardware import Hardware, Listed, licences_of
from batwise.sites.model.preemptees import Preemptees

YEAR = 365 * 86400.0
"""What Slurm plans with for a job without a time limit."""
_SCOPES = {
    "job": "a job",
    "job minutes": "a job",
    "node": "a node",
    "user": "a user",
    "account": "an account",
}


class Rules(NamedTuple):
    """What holds for a user's jobs under one QOS in one partition."""

    association: int
    partition: Partition
    qos: Qos
    binding: list[Any]
    """Its limits."""
    preemptor: int
    accounts: list[str]
    """The job's own, and those above it that a partition's lists go by."""
    alternative: tuple[Any, ...]
    """The kernel's row, but for the shape and the priority."""
    treatment: int
    """Equal for those under which the same requests are allowed, with the same priority."""


class Choices(NamedTuple):
    """A user's rules in each partition and QOS that a job names, or why there are none."""

    number: int
    rules: list[Rules | str]
    treatment: int


class RuleBook:
    """A site's rules, worked out for each user when first asked for."""

    def __init__(self, site: Site, hardware: Hardware) -> None:
        self._site, self._hardware = site, hardware
        self.accounts, self.preemptees = Accounts(site, hardware.resources), Preemptees(site)
        self.default_partition = site.default_partition()
        self._partitions = {part.name: number for number, part in enumerate(site.partitions)}
        self._qos = {qos.name: qos for qos in site.qos}
        # Since 23.11, a partition's lists of accounts cover their subaccounts.
        self._listed_levels = 1 if site.settings.older_than(23, 11) else None
        self._known_rules: dict[Any, Rules] = {}
        self._known_choices: dict[Any, Choices] = {}
        self._treatments: dict[Any, int] = {}

    def choices(self, request: Request) -> Choices:
        key = request[:4], request.licences
        if (known := self._known_choices.get(key)) is None:
            rules = [
                self._rules(request, name, qos) if name in self._partitions else _missing(name)
                for name in self._named(request)
                for qos in dict.fromkeys(request.qos.split(","))
            ]
            alike = tuple(one if isinstance(one, str) else one.treatment for one in rules)
            known = Choices(len(self._known_choices), rules, self._treatment(alike))
            self._known_choices[key] = known
        return known

    def walltime(self, request: Request) -> float:
        """The request's time limit, else the default that Slurm would give it."""
        if request.walltime < math.inf or (name := self._named(request)[0]) not in self._partitions:
            return min(request.walltime, YEAR)
        rules = self._rules(request, name, request.qos.partition(",")[0])
        usual = rules.partition.default_time
        return usual if usual < math.inf else min([*_walls(rules), rules.partition.max_time, YEAR])

    def allowed_time(self, request: Request) -> float:
        """The longest time limit that any of its partitions allows it."""
        longest = 0.0
        for name in self._partitions.keys() & self._named(request):
            rules = self._rules(request, name, request.qos.partition(",")[0])
            walls = _walls(rules)
            walls += [rules.partition.max_time] * ("PARTITIONTIMELIMIT" not in rules.qos.flags)
            longest = max(longest, min(walls, default=math.inf))
        return longest or math.inf

    def _named(self, request: Request) -> list[str]:
        return [*dict.fromkeys((request.partitions or self.default_partition).split(","))]

    def _treatment(self, alike: tuple[Any, ...]) -> int:
        return self._treatments.setdefault(alike, len(self._treatments))

    def _rules(self, request: Request, partition: str, qos: str) -> Rules:
        key = request.user, request.account, qos, partition, request.licences
        if (known := self._known_rules.get(key)) is None:
            index = self._partitions[partition]
            known = self._known_rules[key] = self._work_out(request, index, qos)
        return known

    def _work_out(self, request: Request, index: int, qos: str) -> Rules:
        partition, component = self._site.partitions[index], self._hardware.components[index]
        number = self.accounts.number(request.user, request.account, partition.name)
        association = self.accounts.associations[number]
        only = association.qos[0] if len(association.qos) == 1 else "normal"
        name = qos or association.default_qos or only
        own, other = self._qos.get(name) or Qos(name), self._qos.get(partition.qos)
        both = [own] if other is None or other is own else [other, own]
        if {"OVERPARTQOS", "PARTITIONQOS"} & set(own.flags):
            both.reverse()
        binding, licences = self.accounts.binding(number, both), [*licences_of(request)]
        places = self.accounts.add_rules(number, binding, partition, component, licences)
        preemptee = self.preemptees.number(partition, own, both)
        preemptor = preemptee if self.preemptees.can_preempt(partition, own) else NONE
        accounts = self._site.lineage(association.account)[: self._listed_levels]
        lists = partition.allowed_accounts, partition.denied_accounts
        caps = [(isinstance(owner, tuple) and owner[0], *rest) for owner, *rest in binding]
        alike = partition.name, name, preemptor, association.priority, *caps
        alike += tuple(accounts * (lists != (("all",), ())))
        where = index, component, min(partition.tier, 65535)
        row = 0, *where, preemptee, *places, "NORESERVE" not in own.flags, 0.0, own.usage_factor
        given = number, partition, own, binding, preemptor, accounts, row
        return Rules(*given, self._treatment(alike))


def _missing(partition: str) -> str:
    return f"there is no partition {partition}" if partition else "there is no default partition"


def _walls(rules: Rules) -> list[float]:
    return [cap for _, _, resource, cap in rules.binding if resource == "wall"]


def forbidden(
    request: Request, shape: Listed, rules: Rules, licences: dict[str, int]
) -> str | None:
    """The rule that keeps a job from ever starting in a partition, in words."""
    partition, qos = rules.partition, rules.qos
    where = f"partition {partition.name}"
    if request.walltime > partition.max_time and "PARTITIONTIMELIMIT" not in qos.flags:
        return f"{where} allows {partition.max_time / 60:,.0f} minutes at most"
    if shape.asked["node"] > partition.max_nodes and "PARTITIONMAXNODES" not in qos.flags:
        return f"{where} allows {partition.max_nodes:,.0f} nodes at most"
    for what, names, allowed, denied in (
        ("account", rules.accounts, partition.allowed_accounts, partition.denied_accounts),
        ("QOS", [qos.name], partition.allowed_qos, partition.denied_qos),
    ):
        if set(names) & set(denied) or (allowed and not {"all", *names} & set(allowed)):
            return f"{where} does not allow the {what} {names[0]}"
    for name, count in licences.items():
        if shape.asked.get(f"license/{name}", 0) > count:
            return f"the site has {count:,} licences of {name}"
    amounts, minutes = {**shape.asked, "wall": request.walltime}, request.walltime / 60
    for owner, scope, resource, cap in rules.binding:
        amount = amounts.get(resource, 0)
        amount *= 1 / amounts["node"] if scope == "node" else minutes if "minutes" in scope else 1
        if amount > cap and scope != "budget":
            whose = f"QOS {owner[0]}" if isinstance(owner, tuple) else "the association"
            what = f"{cap / 60:,.0f} minutes" if resource == "wall" else f"{resource}={cap:.0f}"
            what += " times minutes" if "minutes" in scope else ""
            return f"{whose} allows {what} for {_SCOPES.get(scope, 'all its jobs')}"
    return None
