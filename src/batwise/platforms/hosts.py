"""The hosts that a SimGrid platform file declares."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath

MAX_HOSTS = 1_000_000
_TOO_MANY = f"a platform may have at most {MAX_HOSTS:,} hosts"
_MAX_BYTES = 200_000_000
_PREFIXES = ("", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta")
_FLOPS = {"": 1.0} | {
    unit: 1000.0**power
    for power, (short, long) in enumerate(zip(("", *"kMGTPEZY"), _PREFIXES, strict=True))
    for unit in (f"{short}f", f"{long}flops")
}


class Host(NamedTuple):
    name: str
    properties: Mapping[str, str]
    group: str = ""
    """The cluster or zone that holds it."""
    pstate: int = 0
    speeds: tuple[float, ...] = ()
    """In flop/s, for each power state. Batsim does not tell a scheduler these."""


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
            pstate = int(float(element.get("pstate", 0)))
            yield Host(name, properties, group, pstate, _speeds(element))
        elif element.tag in ("cluster", "cabinet"):
            prefix, suffix = element.get("prefix", ""), element.get("suffix", "")
            speeds = _speeds(element)
            for number in _radical(element):
                yield Host(f"{prefix}{number}{suffix}", properties, name, speeds=speeds)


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


def _speeds(element: Element) -> tuple[float, ...]:
    text = element.get("speed", "")
    speeds = (re.fullmatch(r"\s*(.*?)([a-zA-Z]*)\s*", each) for each in text.split(",") if text)
    try:
        return tuple(float(speed[1]) * _FLOPS[speed[2]] for speed in speeds if speed)
    except (ValueError, KeyError) as error:
        raise ValueError(
            f"{element.tag} {element.get('id')}: speed must look like 1Gf, not {text[:40]!r}"
        ) from error
