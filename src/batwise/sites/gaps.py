"""What a site uses that the model lacks, and how many of its jobs that touches."""

import re
from collections.abc import Iterator

import pandas as pd

from batwise.errors import warn
from batwise.sites import features
from batwise.sites.keys import COUNTED
from batwise.sites.requests import options_of
from batwise.sites.settings import FLAGS
from batwise.sites.site import Association, Qos, Site, SiteWorkload
from batwise.workloads.schema import column

_Touched = Iterator[tuple[str, "pd.Series | bool"]]
_OPTIONS = (
    *("contiguous", "spread-job", "switches", "time-min", "deadline", "prefer", "overcommit"),
    *("oversubscribe", "mem-per-gpu", "cpus-per-gpu", "gpus-per-task", "gpus-per-socket", "bb"),
)
_QOS_FLAGS = ("ENFORCEUSAGETHRESHOLD", "NODECAY", "RELATIVE", "USAGEFACTORSAFE")
_RESERVATION_FLAGS = ("MAGNETIC", "REPLACE", "REPLACE_DOWN", "TIME_FLOAT", "PURGE_COMP")


def not_modelled(workload: SiteWorkload) -> dict[str, float]:
    """Each such thing by name, with the share of the jobs that it touches, largest first."""
    jobs, site = workload.jobs, workload.site
    touched: dict[str, pd.Series] = {}
    for source in (_of_settings, _of_partitions, _of_accounts, _of_reservations, _of_jobs):
        for name, which in source(site, jobs):
            touched[name] = touched.get(name, pd.Series(False, jobs.index)) | which
    shares = {name: float(which.mean()) for name, which in touched.items()}
    total = len(jobs) + sum(workload.dropped.values())
    shares |= {f"jobs left out: {why}": count / total for why, count in workload.dropped.items()}
    return dict(sorted((item for item in shares.items() if item[1]), key=lambda item: -item[1]))


def _of_settings(site: Site, jobs: pd.DataFrame) -> _Touched:
    value = site.settings.value
    for setting in site.settings.others:
        yield setting.partition("=")[0], True
    for name, known in FLAGS.items():
        yield from ((f"{name}={flag}", True) for flag in value(name) if not known.fullmatch(flag))
    if value("PreemptType").lower() not in ("", "preempt/none"):
        yield "preemption", True
    yield "gang scheduling", "GANG" in value("PreemptMode").upper()
    if (topology := value("TopologyPlugin").rpartition("/")[2]) not in (
        "",
        "none",
        "default",
        "flat",
    ):
        yield f"topology/{topology}", column(jobs, "nodes") > 1
    yield (
        "PrioritySiteFactorPlugin",
        value("PrioritySiteFactorPlugin") not in ("", "site_factor/none"),
    )
    yield "power saving", bool(re.match(r"\d", value("SuspendTime")))
    yield "CompleteWait", value("CompleteWait") > 0


def _of_partitions(site: Site, jobs: pd.DataFrame) -> _Touched:
    for part in site.partitions:
        inside = column(jobs, "queue") == part.name
        yield from ((key, inside) for key in part.unmodelled)
        if part.oversubscribe.startswith(("YES", "FORCE")) and not part.oversubscribe.endswith(
            ":1"
        ):
            yield "OverSubscribe", inside


def _of_accounts(site: Site, jobs: pd.DataFrame) -> _Touched:
    accounts, names = column(jobs, "group").str.lower(), column(jobs, "qos").str.lower()
    for qos in site.qos:
        if lacking := _lacking(site, qos) + [flag for flag in qos.flags if flag in _QOS_FLAGS]:
            through = [part.name for part in site.partitions if part.qos == qos.name]
            under = (names == qos.name) | column(jobs, "queue").isin(through)
            yield from ((name, under) for name in lacking)
    parents = {one.account: one.parent for one in site.associations if not one.user}
    for one in site.associations:
        if lacking := _lacking(site, one):
            below = [name for name in parents if _is_below(name, one.account, parents)]
            under = (accounts == one.account) & (jobs["user"] == one.user)
            yield from ((name, under if one.user else accounts.isin(below)) for name in lacking)
    if site.settings.value("PriorityWeightFairShare") and not site.associations:
        yield "shares (no associations.txt)", True
    if not site.qos and (site.settings.value("PriorityWeightQOS") or site.enforces_limits()):
        yield "QOS (no qos.txt)", True


def _lacking(site: Site, owner: Qos | Association) -> list[str]:
    resources = [resource for _, resource in owner.limits if not COUNTED.fullmatch(resource)]
    keys = [key for key in owner.unmodelled if key != "Preempt"]
    return [*keys, *(f"limits on {name}" for name in resources)] if site.enforces_limits() else []


def _is_below(account: str, above: str, parents: dict[str, str]) -> bool:
    for _ in range(len(parents)):
        if account == above or account not in parents:
            break
        account = parents[account] or "root"
    return account == above


def _of_reservations(site: Site, jobs: pd.DataFrame) -> _Touched:
    names = column(jobs, "reservation")
    yield (
        "reservations that are not on record",
        ~names.isin(["", *(r.name for r in site.reservations)]),
    )
    cpus = {node.name: node.cpus for node in site.nodes}
    for one in site.reservations:
        yield from (
            (f"{flag} reservations", True) for flag in one.flags if flag in _RESERVATION_FLAGS
        )
        yield "nodes of past reservations (guessed)", one.guessed
        whole = sum(cpus.get(name, 0) for name in one.nodes)
        yield "reservations of single cores", 0 < one.resources.get("cpu", 0) < whole / 2


def _of_jobs(site: Site, jobs: pd.DataFrame) -> _Touched:
    yield "licences", column(jobs, "licenses") != ""
    yield "preemption", column(jobs, "state").str.startswith("PREEMPTED")
    yield "suspension", column(jobs, "suspended") > 0
    yield "heterogeneous jobs", jobs["id"].astype(str).str.contains("+", regex=False)
    yield "dependencies and holds (as logged)", jobs["submit"] > column(jobs, "submitted") + 60
    constraints = column(jobs, "constraints")
    odd = [text for text in constraints.unique() if not features.is_plain(text)]
    yield "constraints with counts or brackets", constraints.isin(odd)
    lines = column(jobs, "submit_line")
    suspect = lines[lines.str.contains("|".join((*_OPTIONS, "gres", "exclusive=")))]
    said = suspect.map(options_of)
    for option in _OPTIONS:
        yield f"--{option}", _among(said.map(lambda options, name=option: name in options), jobs)
    yield "--exclusive=user", _among(said.map(lambda options: bool(options.get("exclusive"))), jobs)
    others = said.map(
        lambda options: bool(re.search(r"(^|,)(?!gpu|none)\w", options.get("gres", "")))
    )
    yield "generic resources other than GPUs", _among(others, jobs)


def _among(some: pd.Series, jobs: pd.DataFrame) -> pd.Series:
    return some.astype(bool).reindex(jobs.index, fill_value=False)


def warn_of_strangers(workload: SiteWorkload) -> None:
    """Of settings that the model does not know, and of jobs whose user or QOS the site has lost."""
    site, jobs, name = workload.site, workload.jobs, workload.name
    if others := [setting.partition("=")[0] for setting in site.settings.others]:
        count = f"{len(others)} setting{'s' * (len(others) > 1)}"
        warn(f"{name}: {count} unknown or not modelled, and ignored: {', '.join(others):.200}")
    if "NO_NORMAL_ALL" in site.settings.value("PriorityFlags") and site.settings.older_than(23, 2):
        warn(f"{name}: this Slurm may show NO_NORMAL_ALL for fewer flags; check with slurm.conf")
    if site.associations:
        known = {(one.account, one.user) for one in site.associations}
        known |= {("", user) for _, user in known}
        pairs = pd.MultiIndex.from_arrays([column(jobs, "group").str.lower(), jobs["user"]])
        _warn(name, jobs["user"][~pairs.isin(known)], "user", "associations.txt", "gets one share")
    elif site.settings.value("PriorityWeightFairShare"):
        warn(f"{name}: no associations.txt, so every account and user gets one share")
    if site.qos:
        names = column(jobs, "qos").str.lower()
        gone = names[~names.isin(["", *(qos.name for qos in site.qos)])]
        _warn(name, gone, "QOS", "qos.txt", "has no priority and no limits")


def _warn(site: str, names: pd.Series, what: str, file: str, outcome: str) -> None:
    if len(names):
        count = f"{len(names):,} job{'s have' if len(names) > 1 else ' has'}"
        warn(
            f"{site}: {count} a {what} that is not in {file}, such as {names.iloc[0]}; it {outcome}"
        )
