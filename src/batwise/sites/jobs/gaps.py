"""What a site uses that the model lacks, and how many of its jobs that touches.

Whatever is neither modelled nor listed in `harmless` is named, whether or not batwise knows it.
"""

import functools
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from batwise.sites.config import features, harmless, keys, reservations, values
from batwise.sites.config.settings import beyond_the_model
from batwise.sites.config.site import Association, Node, Qos, Site, SiteWorkload, Unmodelled
from batwise.sites.jobs import options
from batwise.sites.jobs.dependencies import GUESSED
from batwise.sites.jobs.requests import INFERRED
from batwise.sites.jobs.requeues import JOINED
from batwise.workloads.others import TAKING_PART
from batwise.workloads.schema import column, stored

_Touched = Iterator[tuple[str, "pd.Series | np.ndarray | bool"]]
_IN_WORDS = {"BurstBufferType": "burst buffers"}
_QOS_FLAGS = (
    *("NODECAY", "NORESERVE", "OVERPARTQOS"),
    *("PARTITIONQOS", "PARTITIONMAXNODES", "PARTITIONTIMELIMIT"),
)
_RESERVATION_FLAGS = ("MAINT", "OVERLAP", "FLEX", *reservations.PERIODS)
_IN_THE_MODEL = (*TAKING_PART, JOINED, "outside the period", "listed twice")
"""Reasons for which a record is not counted as a job, though nothing is missing for it."""


def not_modelled(workload: SiteWorkload) -> dict[str, float]:
    """Each such thing by name, with the share of the jobs that it touches, largest first."""
    jobs, site = workload.jobs, workload.site
    touched: dict[str, np.ndarray] = {}
    for source in (_settings, _partitions, _resources, _accounts, _reservations, _jobs, _options):
        for name, which in source(site, jobs):
            name = _IN_WORDS.get(name, name)
            touched[name] = touched.get(name, np.zeros(len(jobs), bool)) | np.asarray(which, bool)
    shares = {name: float(which.mean()) for name, which in touched.items()}
    total = len(jobs) + sum(workload.dropped.values())
    for why, count in workload.dropped.items():
        shares[f"jobs left out: {why}"] = count / total * (why not in _IN_THE_MODEL)
    return dict(sorted((item for item in shares.items() if item[1]), key=lambda item: -item[1]))


def in_words(gaps: dict[str, float], most: int = 6) -> str:
    """The largest gaps, as a sentence. It is empty if there is none."""
    named = [f"{name} ({share:.0%})" for name, share in gaps.items() if share >= 0.01][:most]
    if len(gaps) > len(named):
        named.append(f"{len(gaps) - len(named)} more" if named else f"{', '.join(gaps):.80} (<1%)")
    return f"Not modelled, with the share of jobs: {', '.join(named)}." if gaps else ""


def _settings(site: Site, jobs: pd.DataFrame) -> _Touched:
    settings = site.settings
    for name, value in settings.unmodelled().items():
        if name == "TopologyPlugin":
            yield f"topology/{value}", column(jobs, "nodes") > 1
        elif name != "bf_continue":
            yield name, True
    if settings.value("TopologyPlugin") == "tree" and not site.switches:
        yield "topology/tree (no topology.conf)", column(jobs, "nodes") > 1
    if "bf_continue" not in settings.parameters and settings.value("SchedulerType") == "backfill":
        # A pass that is cut short can delay only the jobs that waited for one.
        yield "no bf_continue", ~(jobs["wait"] <= settings.value("bf_interval"))
    yield from ((f"what the folder lacks: {lack}", True) for lack in site.incomplete)


def _lacking(unmodelled: Unmodelled, listed: dict[str, harmless.Entry]) -> list[str]:
    return [key for key, _ in unmodelled if key.lower() not in listed]


def _could_use(site: Site, jobs: pd.DataFrame, nodes: Iterable[Node]) -> pd.Series:
    """The jobs of the partitions that have any of these nodes."""
    names = {node.name for node in nodes}
    return column(jobs, "queue").isin([p.name for p in site.partitions if names & set(p.nodes)])


def _partitions(site: Site, jobs: pd.DataFrame) -> _Touched:
    for part in site.partitions:
        inside = column(jobs, "queue") == part.name
        yield from ((key, inside) for key in _lacking(part.unmodelled, harmless.PARTITION))
        for mode in beyond_the_model(part.preempt_mode) * site.preempts():
            yield f"PreemptMode={mode}", inside
        if ":" in part.oversubscribe:
            whole = column(jobs, "exclusive") | (site.settings.value("SelectType") == "linear")
            yield "OverSubscribe of whole nodes", inside & whole
            others = [p.name for p in site.partitions if {*p.nodes} & {*part.nodes} and p != part]
            yield (
                "OverSubscribe across partitions",
                inside & column(jobs, "queue").isin(others).any(),
            )
        for resource in part.billing:
            yield f"billing of {resource}", inside & (not keys.COUNTED.fullmatch(resource))
    for key in {key for node in site.nodes for key in _lacking(node.unmodelled, harmless.NODE)}:
        yield key, _could_use(site, jobs, (n for n in site.nodes if key in dict(n.unmodelled)))
    pairs = zip(site.nodes, site.suspend_times(), strict=True)
    asleep = (
        node for node, time in pairs if time == np.inf and re.search("CLOUD|POWER", node.state)
    )
    yield "nodes that are powered down by hand", _could_use(site, jobs, asleep)
    on_record = {outage.node for outage in site.outages}
    down = (node for node in site.nodes if node.is_down() and node.name not in on_record)
    yield "nodes that are down, with no outage on record", _could_use(site, jobs, down)


def _resources(site: Site, jobs: pd.DataFrame) -> _Touched:
    """A script may ask for a resource that the accounting does not track, and so never shows."""
    tracked = site.settings.value("AccountingStorageTRES")
    others, gpus = stored(jobs, "other_resources"), column(jobs, "gpus") > 0
    asked = {item.partition("=")[0] for text in others.unique() for item in values.names(text)}
    for name in (name for name in asked if not name.startswith("gres/")):
        yield name, others.str.contains(f"{name}=", regex=False)
    unread = ~column(jobs, "script_read")
    for name in {name for node in site.nodes for name, _ in node.gres if ":" not in name}:
        if name not in (*tracked, *asked):
            having = (node for node in site.nodes if name in dict(node.gres))
            yield f"{name} (not in the accounting)", _could_use(site, jobs, having) & unread
    if "gres/gpu" not in tracked and not gpus.any():
        having = (node for node in site.nodes if node.gpus)
        yield (
            "GPUs that scripts ask for (not in the accounting)",
            _could_use(site, jobs, having) & unread,
        )
    if not any(name.startswith("gres/gpu:") for name in tracked) and "gpu_type" not in jobs:
        kinds = {p.name: {k for n in site.nodes_of(p) for k, _ in n.gpus} for p in site.partitions}
        mixed = column(jobs, "queue").isin([name for name, its in kinds.items() if len(its) > 1])
        unsaid = ~stored(jobs, "submit_line").str.contains(" --g(?:res|pus)| -G")
        yield (
            "GPU types that scripts ask for (not in the accounting)",
            gpus & mixed & unsaid & unread,
        )
    if site.licences() and not (stored(jobs, "licenses") != "").any():
        untracked = not any("license/" in name for name in tracked)
        yield "licences that scripts ask for (not in the accounting)", unread & untracked
    named = {
        name
        for text in stored(jobs, "licenses").unique()
        for name in re.findall(r"([^,:]+):", text)
    }
    for name in {name.lower() for name in named} - {*site.licences()}:
        yield (
            f"the licence {name:.40} (not in the folder)",
            stored(jobs, "licenses").str.lower().str.contains(name, regex=False),
        )


def _accounts(site: Site, jobs: pd.DataFrame) -> _Touched:
    lower = functools.cache(lambda name: stored(jobs, name).str.lower())
    for qos in site.qos:
        flags = [
            f for f in qos.flags if f not in _QOS_FLAGS and f.lower() not in harmless.QOS_FLAGS
        ]
        flags += [f"PreemptMode={m}" for m in beyond_the_model(qos.preempt_mode) * site.preempts()]
        if lacking := _lacking_limits(site, qos) + flags:
            through = [part.name for part in site.partitions if part.qos == qos.name]
            under = (lower("qos") == qos.name) | column(jobs, "queue").isin(through)
            yield from ((name, under) for name in lacking)
    for one in site.associations:
        if (lacking := _lacking_limits(site, one)) and one.user:
            under = (lower("group") == one.account) & (jobs["user"] == one.user)
        elif lacking:
            accounts = lower("group")
            under = accounts.isin([a for a in accounts.unique() if one.account in site.lineage(a)])
        yield from ((name, under) for name in lacking)
    if site.settings.value("PriorityWeightFairShare") and not site.associations:
        yield "shares (no associations.txt)", True
    if not site.qos and (site.settings.value("PriorityWeightQOS") or site.enforces_limits()):
        yield "QOS (no qos.txt)", True


def _lacking_limits(site: Site, owner: Qos | Association) -> list[str]:
    names = _lacking(owner.unmodelled, harmless.ACCOUNTING)
    if not site.enforces_limits():
        return [name for name in names if not name.startswith(("Grp", "Max", "LimitFactor"))]
    resources = (resource for _, resource in owner.limits if not keys.COUNTED.fullmatch(resource))
    return [*names, *(f"limits on {name}" for name in resources)]


def _reservations(site: Site, jobs: pd.DataFrame) -> _Touched:
    known = ["", *(one.name for one in site.reservations)]
    yield "reservations that are not on record", ~stored(jobs, "reservation").isin(known)
    for one in site.reservations:
        for flag in (flag.partition("=")[0] for flag in one.flags):
            if flag not in _RESERVATION_FLAGS and flag.lower() not in harmless.RESERVATION_FLAGS:
                yield f"{flag} reservations", True
        for key in _lacking(one.unmodelled, harmless.RESERVATION):
            yield f"reservations with {key}", True
        yield "nodes of past reservations (guessed)", one.guessed


def _jobs(site: Site, jobs: pd.DataFrame) -> _Touched:
    if not site.preempts():
        yield "preemption that the settings do not explain", stored(jobs, "state") == "PREEMPTED"
    yield "suspension", column(jobs, "suspended") > 0
    yield "heterogeneous jobs", column(jobs, "het_job_id").notna()
    yield "dependencies (inferred)", jobs.get(GUESSED, False)
    yield "#SBATCH lines (inferred)", INFERRED in jobs and jobs[INFERRED] != ""
    constraints = stored(jobs, "constraints")
    odd = [text for text in constraints.unique() if not features.is_plain(text)]
    yield "constraints with counts or brackets", constraints.isin(odd)


def _options(site: Site, jobs: pd.DataFrame) -> _Touched:
    codes, lines = pd.factorize(stored(jobs, "submit_line"))
    using: dict[str, list[int]] = {}
    for number, line in enumerate(lines.tolist()):
        for name in _lacking_options(line):
            using.setdefault(name, []).append(number)
    yield from ((name, np.isin(codes, numbers)) for name, numbers in using.items())


def _lacking_options(line: str) -> Iterator[str]:
    for name, value in options.options_of(line).items():
        if name == "licenses" and "|" in value:
            yield "--licenses with alternatives"
        elif (name == "exclusive" and value) or (name == "nodes" and {*",:"} & set(value)):
            yield f"--exclusive={value:.10}" if name == "exclusive" else "--nodes with a list"
        elif name not in options.MODELLED and name not in harmless.JOB_OPTIONS:
            yield f"--{name:.40}"
