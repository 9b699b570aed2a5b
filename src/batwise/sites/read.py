"""Read a site's folder: the output of scontrol and sacctmgr, or slurm.conf, and the jobs."""

import datetime
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from batwise.errors import BatwiseError, warn
from batwise.files.outputs import StrPath
from batwise.sites import accounting, keys, reservations, values
from batwise.sites.conf import at, parse_conf, with_cpus
from batwise.sites.settings import Settings
from batwise.sites.site import Node, Partition, Reservation, Site, SiteWorkload
from batwise.workloads.errors import LogError
from batwise.workloads.read import Log, read_log
from batwise.workloads.schema import column
from batwise.workloads.source import open_source
from batwise.workloads.workload import Workload

CONTROLLER = {
    "config.txt": "scontrol show config",
    "partitions.txt": "scontrol -a -o show partition",
    "nodes.txt": "scontrol -o show node",
}
OPTIONAL = (
    "associations.txt",
    "qos.txt",
    "reservations.txt",
    "past-reservations.txt",
    "events.txt",
)
_MOST_LINES = 2_000_000
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?![\d+Z-])")


def is_site(path: object) -> bool:
    """Whether it is a folder that says anything of a cluster's configuration."""
    if not isinstance(path, str | Path):
        return False
    return any(_find(Path(path), name) for name in (*CONTROLLER, "slurm.conf"))


def read_log_or_site(log: Log, procs: int | None = None) -> Workload:
    if not isinstance(log, SiteWorkload) and not is_site(log):
        return read_log(log, procs=procs)
    if procs is not None:
        raise BatwiseError(
            "a site has its own nodes, so --procs does not apply; name its sacct.txt"
        )
    return read_site(cast(StrPath | Workload, log))


def read_site(folder: StrPath | Workload) -> SiteWorkload:
    """A site's jobs, with its configuration as `site`."""
    if isinstance(folder, SiteWorkload):
        return folder
    if isinstance(folder, Workload) or not Path(folder).is_dir():
        name = folder.name if isinstance(folder, Workload) else folder
        raise BatwiseError(f"{name} is not a site's folder; `batwise slurm snapshot` writes one")
    if not any(Path(folder).glob("sacct*.txt*")):
        raise BatwiseError(f"{folder}: no sacct.txt, which holds the jobs")
    workload = read_log(folder)
    return with_site(workload, read_configuration(folder, workload.utc_offset))


def with_site(workload: Workload, site: Site) -> SiteWorkload:
    parts = {field.name: getattr(workload, field.name) for field in fields(Workload)}
    parts |= {"name": site.name, "procs": site.cpus, "jobs": _tasks_in_order(workload.jobs)}
    return SiteWorkload(**parts, site=site, recorded=site)


def _tasks_in_order(jobs: pd.DataFrame) -> pd.DataFrame:
    """An array's tasks queue together and by their index, but their ids come as they start."""
    if "array_task" not in jobs:
        return jobs
    rows, arrays = pd.Series(range(len(jobs)), jobs.index), column(jobs, "array_id")
    first = rows.groupby([jobs["submit"], arrays]).transform("min").fillna(rows)
    return jobs.iloc[np.lexsort((jobs["array_task"], first))].reset_index(drop=True)


def read_configuration(folder: StrPath, utc_offset: float = 0.0) -> Site:
    """A site without its jobs. Times that have no zone are `utc_offset` seconds ahead of UTC."""
    folder = Path(folder)
    paths = {name: _find(folder, name) for name in (*CONTROLLER, *OPTIONAL, "slurm.conf")}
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


def _find(folder: Path, name: str) -> Path | None:
    paths = (folder / f"{name}{suffix}" for suffix in ("", ".gz", ".xz", ".zst", ".bz2"))
    return next((path for path in paths if path.is_file()), None)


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
