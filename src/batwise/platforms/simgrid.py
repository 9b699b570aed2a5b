"""Write and read SimGrid platform files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException, ElementTree
from procset import ProcSet

from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath, write_text
from batwise.platforms.machine import Machine

DEFAULT_SPEED = 1e9
"""Of a host, in flop/s."""
MAX_HOSTS = 1_000_000
_TOO_MANY = f"a platform may have at most {MAX_HOSTS:,} hosts"
_MAX_BYTES = 200_000_000
_MASTER = "master_host"
"""Batsim takes a host of this name as its master even if it has no role."""
_PROLOGUE = '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'


@dataclass(frozen=True)
class Link:
    """Bandwidths are in bytes per second, and the latency in seconds."""

    bandwidth: float
    """In each direction."""
    latency: float = 0.0
    both_ways: float | None = None
    """A limit on the two directions together."""


INSTANT = Link(1e18)
"""Batsim's own messages cross the network. Over this link they take no simulated time."""


class Host(NamedTuple):
    name: str
    properties: Mapping[str, str]
    group: str = ""
    """The cluster or zone that holds it."""
    pstate: int = 0


def write_platform(
    path: StrPath,
    machine: Machine,
    *,
    speed: float = DEFAULT_SPEED,
    host_link: Link = INSTANT,
    uplink: Link = INSTANT,
) -> None:
    """Write `machine` as cabinets around one switch, with a master host for Batsim beside it."""
    platform = Element("platform", version="4.1")
    world = SubElement(platform, "zone", id="world", routing="Floyd")
    # Batsim numbers hosts in the string order of their names, so all get as many digits.
    base = 10 ** len(str(machine.procs - 1))
    alike = defaultdict(list)
    for host in range(machine.procs):
        alike[tuple(_properties(machine, host).items())].append(base + host)
    cabinets = [f"cabinet{number}" for number in range(len(alike))]
    for name, (properties, hosts) in zip(cabinets, alike.items(), strict=True):
        _add_cluster(world, name, "node", hosts, speed, host_link, dict(properties))
    unpowered = _power(0, 0) if machine.idle_watts else {}
    _add_cluster(world, "admin", _MASTER, [0], speed, INSTANT, {"role": "master", **unpowered})
    for name in cabinets:
        _add_uplink(world, name, uplink)
    for name in cabinets:
        _add_routes(world, name, uplink)
    indent(platform)
    write_text(path, _PROLOGUE + tostring(platform, encoding="unicode") + "\n")


def _properties(machine: Machine, host: int) -> dict[str, str]:
    # Batsim tells a scheduler a host's properties but not its zone.
    properties = {"cabinet": str(machine.cabinets[host])} if machine.cabinets else {}
    if machine.idle_watts and machine.busy_watts:
        properties.setdefault("cabinet", "0")  # hosts of unlike power need clusters of their own
        properties |= _power(machine.idle_watts[host], machine.busy_watts[host])
    return properties


def _power(idle: float, busy: float) -> dict[str, str]:
    return {"wattage_per_state": f"{idle:.12g}:{busy:.12g}", "wattage_off": "0"}


def _add_cluster(
    world: Element,
    name: str,
    prefix: str,
    numbers: list[int],
    speed: float,
    link: Link,
    properties: Mapping[str, str],
) -> None:
    cluster = SubElement(world, "cluster", id=name, prefix=prefix, suffix="")
    cluster.set("radical", format(ProcSet(*numbers), "-,"))
    cluster.set("speed", f"{speed:.12g}f")
    cluster.set("bw", f"{link.bandwidth:.12g}Bps")
    cluster.set("lat", f"{link.latency:.12g}s")
    if link.both_ways:
        cluster.set("limiter_link", f"{link.both_ways:.12g}Bps")
    for key, value in properties.items():
        SubElement(cluster, "prop", id=key, value=value)


def _add_uplink(world: Element, cabinet: str, link: Link) -> None:
    both = {"bandwidth": f"{link.bandwidth:.12g}Bps", "latency": f"{link.latency:.12g}s"}
    SubElement(world, "link", {"id": f"{cabinet}_uplink", **both}, sharing_policy="SPLITDUPLEX")
    if link.both_ways:
        limit = f"{link.both_ways:.12g}Bps"
        SubElement(world, "link", id=f"{cabinet}_limit", bandwidth=limit, latency="0s")


def _add_routes(world: Element, cabinet: str, link: Link) -> None:
    """The master's router is the central switch."""
    routers = {cabinet: f"node{cabinet}_router", "admin": f"{_MASTER}admin_router"}
    for direction, source, target in ("UP", cabinet, "admin"), ("DOWN", "admin", cabinet):
        ends = {"src": source, "dst": target, "gw_src": routers[source], "gw_dst": routers[target]}
        route = SubElement(world, "zoneRoute", ends, symmetrical="NO")
        SubElement(route, "link_ctn", id=f"{cabinet}_uplink", direction=direction)
        if link.both_ways:
            SubElement(route, "link_ctn", id=f"{cabinet}_limit")


def read_platform(path: StrPath) -> Machine:
    """The compute hosts of a platform, with their cabinets and power, as Batsim numbers them."""
    computing = [host for host in read_hosts(path) if _role(host) in ("", "compute_node")]
    if not computing:
        raise BatwiseError(f"{path}: the platform has no compute host")
    try:
        return machine_of(sorted(computing, key=lambda host: host.name))
    except BatwiseError as error:
        raise BatwiseError(f"{path}: {error}") from error


def check_master(path: StrPath) -> None:
    """Batsim needs exactly one host that runs no jobs, for the scheduler."""
    masters = [host.name for host in read_hosts(path) if _role(host) == "master"]
    if not masters:
        raise BatwiseError(
            f"{path}: the platform has no master host, which Batsim needs; name one host "
            f'{_MASTER} or give it <prop id="role" value="master"/>'
        )
    if len(masters) > 1:
        raise BatwiseError(
            f"{path}: Batsim needs one master host, but the platform has {len(masters)} "
            f"({masters[0]}, {masters[1]})"
        )


def machine_of(hosts: Sequence[Host]) -> Machine:
    """A host's cabinet is its `cabinet` property, else the cluster or zone that holds it."""
    numbers: dict[Any, int] = {}
    labels = (host.properties.get("cabinet", (host.group,)) for host in hosts)
    cabinets = tuple(numbers.setdefault(label, len(numbers)) for label in labels)
    watts = [pair for pair in map(_watts, hosts) if pair]
    idle, busy = zip(*watts, strict=True) if len(watts) == len(hosts) else (None, None)
    return Machine(len(hosts), cabinets if len(numbers) > 1 else None, idle, busy)


def _role(host: Host) -> str:
    return "master" if host.name == _MASTER else host.properties.get("role", "")


def _watts(host: Host) -> tuple[float, float] | None:
    states = host.properties.get("wattage_per_state") or host.properties.get("watt_per_state")
    if not states:
        return None
    try:
        idle, *_, busy = map(float, states.split(",")[host.pstate].split(":"))
    except (ValueError, IndexError) as error:
        raise BatwiseError(
            f"host {host.name}: wattage_per_state must be IDLE:BUSY watts, not {states[:40]!r}"
        ) from error
    return idle, busy


def read_hosts(path: StrPath) -> list[Host]:
    """Every host of a platform, whatever its role."""
    try:
        if Path(path).stat().st_size > _MAX_BYTES:
            raise ValueError(f"a platform may have at most {_MAX_BYTES // 10**6} MB")
        # Some of Batsim's own platforms begin with a blank line, which SimGrid allows.
        root = ElementTree.fromstring(Path(path).read_bytes().lstrip())
        if root.tag != "platform":
            raise ValueError(f"not a SimGrid platform (it begins with <{root.tag}>)")
        hosts: dict[str, Host] = {}
        for host in _hosts_in(root, "", {}):
            if hosts.setdefault(host.name, host) is not host:
                raise ValueError(f"two hosts are named {host.name}")
            if len(hosts) > MAX_HOSTS:
                raise ValueError(_TOO_MANY)
    except OSError as error:
        raise BatwiseError(f"{path}: {error.strerror}") from error
    except (ParseError, DefusedXmlException, RecursionError, LookupError) as error:
        raise BatwiseError(f"{path}: not a SimGrid platform: {error}") from error
    except ValueError as error:
        raise BatwiseError(f"{path}: {error}") from error
    return list(hosts.values())


def _hosts_in(parent: Element, group: str, inherited: Mapping[str, str]) -> Iterator[Host]:
    for element in parent:
        name = element.get("id", "")
        own = {prop.get("id", ""): prop.get("value", "") for prop in element.findall("prop")}
        properties = {**inherited, **own}
        if element.tag in ("zone", "AS"):
            cabinet = {key: value for key, value in properties.items() if key == "cabinet"}
            yield from _hosts_in(element, name, cabinet)
        elif element.tag in ("host", "peer"):
            yield Host(name, properties, group, int(float(element.get("pstate", 0))))
        elif element.tag in ("cluster", "cabinet"):
            prefix, suffix = element.get("prefix", ""), element.get("suffix", "")
            for number in _radical(element):
                yield Host(f"{prefix}{number}{suffix}", properties, name)


def _radical(cluster: Element) -> Iterator[int]:
    radical = cluster.get("radical", "")
    for part in radical.split(","):
        bounds = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part)
        if not bounds or int(bounds[1]) > int(bounds[2] or bounds[1]):
            raise ValueError(
                f"cluster {cluster.get('id')}: radical must look like 0-31,40, not {radical[:40]!r}"
            )
        first, last = int(bounds[1]), int(bounds[2] or bounds[1])
        if last - first >= MAX_HOSTS:
            raise ValueError(_TOO_MANY)
        yield from range(first, last + 1)
