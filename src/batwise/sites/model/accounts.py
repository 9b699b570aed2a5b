"""A site's associations as the kernel's tree, and the limits that bind each job."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from batwise.compiling.native import NONE
from batwise.sites.config.keys import COUNTED
from batwise.sites.config.site import GROUP_SCOPES, Association, Limits, Partition, Qos, Site
from batwise.sites.kernel import tables
from batwise.sites.model.resources import Resources

_OF_ONE_JOB = ("job", "node", "job minutes")
_KINDS = {"minutes": tables.TIME_LEFT, "budget": tables.BUDGET}
_TALLIES = ("user", "assoc", "part", "user_part")


class Accounts:
    """Associations are numbered as they are added, root first. A number never changes."""

    def __init__(self, site: Site, resources: Resources) -> None:
        self._resources, self._licences = resources, site.licences()
        self._given = {(a.account, a.user, a.partition): a for a in site.associations}
        self._numbers: dict[tuple[str, str, str], int] = {}
        self.associations: list[Association] = []
        self._parents: list[int] = []
        self._of_user: dict[str, str] = {}
        self._add(("root", "", ""))
        for key in self._given:
            self._add(key)
            self._of_user.setdefault(key[1], key[0])
        self._lasting = {qos.name for qos in site.qos if "NODECAY" in qos.flags}
        self.enforced = site.enforces_limits()
        self._tallies: dict[str, list[int]] = {scope: [] for scope in _caps_on_tests(site)}
        """The rules of each cap on backfill's tests."""
        self.rules: list[tuple[Any, ...]] = []
        self._counters: dict[Any, int] = {}
        self._holders: dict[Any, int] = {}

    def _add(self, key: tuple[str, str, str], below: tuple[str, ...] = ()) -> int:
        if key not in self._numbers:
            association = self._given.get(key, Association(*key))
            above = association.account if association.user else association.parent or "root"
            above = "root" if above in below else above  # a cycle, in a file made by hand
            is_root = key == ("root", "", "")
            parent = NONE if is_root else self._add((above, "", ""), (*below, above))
            self._numbers[key] = len(self.associations)
            self.associations.append(association)
            self._parents.append(parent)
        return self._numbers[key]

    def knows(self, user: str, account: str, partition: str) -> bool:
        account = account or self._of_user.get(user, "root")
        return (account, user, partition) in self._given or (account, user, "") in self._given

    def number(self, user: str, account: str = "", partition: str = "") -> int:
        """A user whom the site does not know joins it, with one share."""
        account = account or self._of_user.get(user, "root")
        key = account, user or "?", partition
        return self._add(key if key in self._given else (account, user or "?", ""))

    def _upwards(self, number: int) -> Iterator[int]:
        while number != NONE:
            yield number
            number = self._parents[number]

    def tree(self) -> np.ndarray:
        """An account with Fairshare=parent hands its children to the nearest one with shares."""
        associations, tree = self.associations, np.zeros(len(self.associations), tables.ASSOCIATION)
        parents = list(self._parents)
        for number in range(1, len(parents)):
            if parents[number] and associations[parents[number]].shares is None:
                parents[number] = parents[parents[number]]
        tree["parent"], tree["user"] = parents, [bool(a.user) for a in associations]
        tree["inherits"] = [a.shares is None for a in associations]
        tree["listed"] = np.argsort(parents, kind="stable")
        tree["children"] = np.bincount(parents[1:], minlength=len(tree))
        tree["first_child"] = 1 + np.cumsum(tree["children"]) - tree["children"]
        shares = np.array([a.shares or 0 for a in associations], float)
        siblings = np.bincount(parents[1:], shares[1:], len(tree))[parents]
        tree["share"] = np.divide(shares, siblings, out=np.zeros(len(tree)), where=siblings > 0)
        whole = [1.0]
        for parent, share, inherits in tree[["parent", "share", "inherits"]][1:].tolist():
            whole.append(whole[parent] * (1.0 if inherits else share))
        tree["whole_share"] = whole
        return tree

    def binding(self, number: int, qos: list[Qos]) -> list[tuple[Any, str, str, float]]:
        """Each counter that a job is charged to, as its owner, scope and resource, and its cap.

        The first of the `qos` to set a limit overrides the next and the associations, whose caps
        are then infinite. Accounts' group limits hold all at once; their others are inherited.
        """
        if not self.enforced:
            return []
        association, settled = self.associations[number], set()
        found: list[tuple[Any, str, str, float]] = []
        for one in qos:
            owners = {"user": association.user, "account": association.account}
            for (scope, resource), cap in _counted(one.limits):
                cap = np.inf if (scope, resource) in settled else cap
                found.append(((one.name, owners.get(scope)), scope, resource, cap))
            settled |= set(one.limits)
        if ("account", "jobs") in settled:
            settled.add(("user", "jobs"))
        inherited: dict[tuple[str, str], float] = {}
        for level in self._upwards(number):
            for limit, cap in _counted(self.associations[level].limits):
                cap = np.inf if limit in settled else cap
                if limit[0] in GROUP_SCOPES:
                    found.append((level, *limit, cap))
                else:
                    inherited.setdefault(limit, cap)
        return found + [(number, *limit, cap) for limit, cap in inherited.items()]

    def add_rules(
        self,
        number: int,
        binding: list[Any],
        partition: Partition,
        component: int,
        licences: list[str],
    ) -> list[int]:
        """Where a job's limits on accrual, other limits and caps on tests begin, and their end."""
        places, index = [len(self.rules)], self._resources.index
        binding = sorted(binding, key=lambda limit: limit[2] != "jobs")
        for owner, scope, resource, cap in binding:
            if resource == "accrue":
                self._add_rule((owner, scope, resource), tables.JOBS, cap)
        places.append(len(self.rules))
        for owner, scope, resource, cap in binding:
            if scope not in _OF_ONE_JOB and resource in index:
                kind, key = _KINDS.get(scope, tables.AMOUNT), (owner, scope, resource)
                if kind == tables.BUDGET and isinstance(owner, tuple) and owner[0] in self._lasting:
                    kind = tables.LASTING_BUDGET
                cap *= (1 if kind == tables.AMOUNT else 60) / self._resources.unit(resource)
                self._add_rule(key, index[resource], cap, kind)
        for name in licences:
            if name in index:
                self._add_rule(name, index[name], self._licences[name.partition("/")[2]])
        places.append(len(self.rules))
        user = self.associations[number].user
        owners = user, number, partition.name, (user, partition.name)
        for scope, owner in zip(_TALLIES, owners, strict=True):
            if scope in self._tallies:
                self._tallies[scope].append(len(self.rules))
                local = self._counter((scope, owner, "in", component))
                self._add_rule((scope, owner), tables.JOBS, np.inf, local=local)
        return [*places, len(self.rules)]

    def counts_tests_for(self, site: Site) -> bool:
        return _caps_on_tests(site).keys() <= self._tallies.keys()

    def cap_tests(self, rules: np.ndarray, site: Site) -> np.ndarray:
        """Give the kernel's table of the rules a site's caps, such as bf_max_job_user."""
        caps = _caps_on_tests(site)
        for scope, places in self._tallies.items():
            rules["cap"][places] = caps.get(scope, np.inf)
        return rules

    def _add_rule(
        self, key: Any, resource: int, cap: float, kind: int = tables.AMOUNT, local: int = 0
    ) -> None:
        of_nodes = resource == tables.NODES and kind == tables.AMOUNT
        holders = self._holders.setdefault(key, len(self._holders)) if of_nodes else NONE
        self.rules.append((self._counter(key), resource, holders, local, kind, cap))

    def counted_by(self, counter: int) -> Any:
        """Of a limit's counter: its owner, scope and resource, as `binding` gives them."""
        return next(key for key, number in self._counters.items() if number == counter)

    def _counter(self, key: Any) -> int:
        return self._counters.setdefault(key, len(self._counters))


def _caps_on_tests(site: Site) -> dict[str, int]:
    caps = {scope: site.settings.value(f"bf_max_job_{scope}") for scope in _TALLIES}
    return {scope: cap for scope, cap in caps.items() if cap}


def _counted(limits: Limits) -> list[tuple[tuple[str, str], float]]:
    return [(limit, cap) for limit, cap in limits.items() if COUNTED.fullmatch(limit[1])]
