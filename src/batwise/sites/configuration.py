"""Read a site's configuration: the output of scontrol and sacctmgr, or slurm.conf."""

import datetime
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from batwise.errors import BatwiseError, warn
from batwise.files.outputs import StrPath
from batwise.sites import accounting, keys, reservations, values
from batwise.sites.conf import at, parse_conf, with_cpus
from batwise.sites.folder import CONTROLLER, OPTIONAL, find
from batwise.sites.settings import Settings
from batwise.sites.site import Node, Partition, Reservation, Site
from batwise.workloads.errors import LogError
from batwise.workloads.source import open_source

_MOST_LINES = 2_000_000
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?![\d+Z-])")


def read_configuration(folder: StrPath, utc_offset: float = 0.0) -> Site:
    """A site without its jobs. Times that have no zone are `utc_offset` seconds ahead of UTC."""
    folder = Path(folder)
    paths = {name: find(folder, name) for name in (*CONTROLLER, *OPTIONAL, "slurm.conf")}
    texts = {name: _text(path) for name, path in paths.items() if path}
    if utc_offset:
        zone = datetime.time(tzinfo=datetime.timezone(datetime.timedelta(seconds=utc_offset)))
        texts = {name: _LOCAL_TIME.sub(rf"\g<0>{zone:%z}", text) for name, text in texts.items()}
    return parse_site(texts, folder.resolve().name, folder)


def read_conf(path: StrPath, name: str) -> Site:
    folder = Path(path).parent
    site = parse_conf(_text(Path(path)), str(path), name, lambda file: _included(folder, file))
    return checked(site, str(path))


def parse_site(texts: Mapping[str, str], name: str = "site", folder: Path | None = None) -> Site:
    """From the texts of a folder's files, by name. Those of the database are optional."""
    where = {
        file: str((folder or Path()) / file) for file in (*CONTROLLER, *OPTIONAL, "slurm.conf")
    }
    missing = [file for file in CONTROLLER if file not in texts]
    if not missing:
        site = _from_scontrol(texts, where, name)
    elif "slurm.conf" in texts:
        conf = texts["slurm.conf"]
        site = parse_conf(conf, where["slurm.conf"], name, lambda file: _included(folder, file))
    else:
        raise BatwiseError(
            f"{folder or name}: no {missing[0]}; write it with `{CONTROLLER[missing[0]]}`, "
            "or put slurm.conf there"
        )
    site = checked(site, str(folder or name))
    given = {file: (texts.get(file, ""), where[file]) for file in OPTIONAL}
    cluster = site.settings.value("ClusterName")
    past = accounting.parse_past_reservations(*given["past-reservations.txt"], cluster)
    present = []
    for place, label, pairs in _records(*given["reservations.txt"], "ReservationName"):
        with at(place):
            present.append(keys.updated(Reservation(label), pairs))
    return replace(
        site,
        associations=accounting.parse_associations(*given["associations.txt"], cluster),
        qos=accounting.parse_qos(*given["qos.txt"]),
        reservations=tuple(reservations.merged(site, present, past)),
        outages=accounting.parse_events(*given["events.txt"], cluster),
    )


def _from_scontrol(texts: Mapping[str, str], where: Mapping[str, str], name: str) -> Site:
    settings, nodes, partitions = Settings(), [], []
    for number, line in enumerate(texts["config.txt"].split("\n"), 1):
        if match := re.fullmatch(r"\s*(\w+)\s*=(.*)", line):
            with at(f"{where['config.txt']}: line {number}"):
                settings = settings.updated({match[1]: match[2].strip()})
    if not settings.given:
        raise BatwiseError(f"{where['config.txt']}: not the output of `scontrol show config`")
    for place, label, pairs in _records(texts["nodes.txt"], where["nodes.txt"], "NodeName"):
        with at(place):
            nodes.append(with_cpus(keys.updated(Node(label), pairs)))
    file = "partitions.txt"
    for place, label, pairs in _records(texts[file], where[file], "PartitionName"):
        with at(place):
            part = keys.updated(Partition(label), pairs)
            everything = tuple(node.name for node in nodes) if part.nodes == ("ALL",) else None
            partitions.append(replace(part, nodes=everything or part.nodes))
    return Site(name, settings, tuple(nodes), tuple(partitions))


def _records(text: str, where: str, key: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """scontrol's, on one line each or on several: each one's place, name and values."""
    head, *records = re.split(rf"(?im)^[ \t]*{key}=", text)
    number = head.count("\n") + 1
    for record in records:
        pairs = values.pairs(f"{key}={record}")
        yield f"{where}: line {number}", pairs[key], pairs
        number += record.count("\n")


def checked(site: Site, where: str) -> Site:
    """Without nodes that are only planned, and with every partition's nodes known."""
    for things, what in ((site.nodes, "NodeName"), (site.partitions, "PartitionName")):
        names = [thing.name for thing in things]
        if not names:
            raise BatwiseError(f"{where}: no line with {what}=")
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise BatwiseError(f"{where}: {what}={twice} is there twice")
    known = {node.name for node in site.nodes}
    if lost := {name for part in site.partitions for name in part.nodes} - known:
        warn(f"{where}: partitions name {len(lost):,} nodes that it lacks, such as {min(lost)}")
    nodes = tuple(node for node in site.nodes if "FUTURE" not in node.state)
    known = {node.name for node in nodes}
    partitions = [
        replace(part, nodes=tuple(name for name in part.nodes if name in known))
        for part in site.partitions
    ]
    return replace(site, nodes=nodes, partitions=tuple(partitions))


def _text(path: Path) -> str:
    try:
        with open_source(str(path), _MOST_LINES) as source:
            return "\n".join(line for _, line in source.lines())
    except LogError as error:
        raise BatwiseError(f"{path}: {error}") from error


def _included(folder: Path | None, name: str) -> str:
    """A copy of a configuration has its parts beside it, wherever the original had them."""
    beside = [] if folder is None else [folder / Path(name).name, folder / name]
    if path := next((path for path in beside if path.is_file()), None):
        return _text(path)
    raise BatwiseError(f"it includes {name}, which is missing; put a copy beside it")
