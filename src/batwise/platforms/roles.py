"""Which hosts of a platform run jobs, and which one is Batsim's master."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from batwise.errors import BatwiseError

if TYPE_CHECKING:
    from batwise.platforms.hosts import Host

MASTER = "master_host"
"""Batsim takes a host of this name as its master, unless its `-m` names another."""
Roles = Mapping[str, str]
"""Host names to `master`, `storage` or `compute_node`, as Batsim's `-m` and `-r` give them."""


def roles_of(hosts: Sequence["Host"], given: Roles) -> dict[str, str]:
    """The roles of the hosts that run no jobs.

    If neither `given` nor a `role` property names a master, it is the one host whose name begins
    with "master": a cluster adds a number to its prefix, so many platforms have `master_host0`.
    """
    roles = {host.name: host.properties.get("role", "") for host in hosts}
    if unknown := sorted(set(given) - set(roles)):
        raise BatwiseError(f"the platform has no host named {unknown[0]}")
    roles |= given
    if MASTER in roles and "master" not in given.values():
        roles[MASTER] = "master"
    if "master" not in roles.values():
        named = [name for name in roles if not roles[name] and name.lower().startswith("master")]
        if len(named) == 1:
            roles[named[0]] = "master"
    return {name: role for name, role in roles.items() if role not in ("", "compute_node")}


def compute_hosts(hosts: Sequence["Host"], given: Roles) -> list["Host"]:
    """In the order of Batsim's resource ids."""
    others = roles_of(hosts, given)
    return sorted((host for host in hosts if host.name not in others), key=lambda host: host.name)


def master_of(hosts: Sequence["Host"], given: Roles) -> str:
    """Batsim needs exactly one host that runs no jobs, for the scheduler."""
    masters = [name for name, role in roles_of(hosts, given).items() if role == "master"]
    if not masters:
        raise BatwiseError(
            "the platform has no master host, which Batsim needs; name one with --master, or "
            'give it <prop id="role" value="master"/>'
        )
    if len(masters) > 1:
        raise BatwiseError(
            f"Batsim needs one master host, but the platform has {len(masters)} "
            f"({masters[0]}, {masters[1]})"
        )
    return masters[0]
