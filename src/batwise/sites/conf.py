"""slurm.conf, in place of the output of scontrol."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from batwise.errors import BatwiseError
from batwise.sites import hostlists, keys, values
from batwise.sites.settings import Settings
from batwise.sites.site import Node, Partition, Site

_DEEPEST_INCLUDE = 8


@contextmanager
def at(place: str) -> Iterator[None]:
    """Have an error say where it is."""
    try:
        yield
    except BatwiseError as error:
        raise BatwiseError(f"{place}: {error}") from error


def parse_conf(text: str, where: str, name: str, include: Callable[[str], str]) -> Site:
    """`include` gives the text of a file that it names."""
    settings, nodes, partitions = Settings(), [], []
    default_node, default_partition = Node(""), Partition("")
    sets: dict[str, dict[str, str]] = {}
    for place, line in _lines(text, where, include, 0):
        with at(place):
            pairs = values.pairs(re.sub(r"\s*=\s*(?![\w/]+=)", "=", line))
            if not pairs:
                raise BatwiseError(f"expected Key=value, not {line!a:.40}")
            key, value = next(iter(pairs.items()))
            if key.lower() == "nodename" and value.upper() == "DEFAULT":
                default_node = keys.updated(default_node, pairs)
            elif key.lower() == "nodename":
                node = with_cpus(keys.updated(default_node, pairs))
                nodes += [replace(node, name=host) for host in hostlists.expand(value)]
            elif key.lower() == "nodeset":
                sets[value] = {key.lower(): value for key, value in pairs.items()}
            elif key.lower() == "partitionname" and value.upper() == "DEFAULT":
                default_partition = _partition(default_partition, pairs)
            elif key.lower() == "partitionname":
                partitions.append(_partition(replace(default_partition, name=value), pairs))
            elif key.lower() not in ("downnodes", "frontendname"):
                settings = settings.updated(pairs)
    nodes.sort(key=lambda node: natural(node.name))
    partitions = [replace(part, nodes=_members(part, nodes, sets)) for part in partitions]
    return Site(name, settings, tuple(nodes), tuple(partitions))


def natural(name: str) -> list[str | int]:
    """Slurm keeps its nodes in this order."""
    return [int(part) if part.isdigit() else part for part in re.split(r"([0-9]+)", name)]


def with_cpus(node: Node) -> Node:
    cpus = node.boards * node.sockets * node.cores * node.threads
    return replace(node, cpus=node.cpus or cpus)


def _partition(partition: Partition, pairs: dict[str, str]) -> Partition:
    both = next((value for key, value in pairs.items() if key.lower() == "priority"), None)
    old = {"PriorityTier": both, "PriorityJobFactor": both} if both else {}
    return keys.updated(partition, old | pairs)


def _members(
    partition: Partition, nodes: list[Node], sets: dict[str, dict[str, str]]
) -> tuple[str, ...]:
    names: list[str] = []
    for name in partition.nodes:
        if name in sets:
            names += hostlists.expand(sets[name].get("nodes", ""))
            names += [node.name for node in nodes if sets[name].get("feature") in node.features]
        else:
            names += [node.name for node in nodes] if name.upper() == "ALL" else [name]
    return tuple(dict.fromkeys(names))


def _lines(
    text: str, where: str, include: Callable[[str], str], depth: int
) -> Iterator[tuple[str, str]]:
    begun = ""
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line, place = begun + re.sub(r"(?<!\\)#.*", "", line).strip(), f"{where}: line {number}"
        begun = line[:-1] if line.endswith("\\") else ""
        if begun or not line:
            continue
        if match := re.fullmatch(r"(?i)include\s+(.+)", line):
            with at(place):
                if depth == _DEEPEST_INCLUDE:
                    raise BatwiseError("the files include one another")
                included = include(match[1])
            yield from _lines(included, match[1], include, depth + 1)
        else:
            yield place, line
