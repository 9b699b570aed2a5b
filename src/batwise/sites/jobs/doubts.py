"""Warn of what looks like a mistake in a site's folder."""

import difflib

import numpy as np
import pandas as pd

from batwise.errors import warn
from batwise.sites.config import settings
from batwise.sites.config.site import SiteWorkload, counted
from batwise.workloads.alike import numbered
from batwise.workloads.schema import stored


def warn_of_doubts(workload: SiteWorkload) -> None:
    site, jobs, name = workload.site, workload.jobs, workload.name
    for lack in site.incomplete:
        warn(f"{name}: the folder lacks {lack}")
    strangers = [key for key in site.settings.unmodelled() if not settings.is_known(key)]
    if strangers:
        count, names = counted(len(strangers), "setting"), ", ".join(map(_with_hint, strangers))
        warn(f"{name}: {count} unknown or not modelled, and ignored: {names:.200}")
    for key in site.settings.invalid():
        given = f"{key}={site.settings.parameters[key]}"
        warn(f"{name}: {given} is out of range, so Slurm and the model take the default")
    if "NO_NORMAL_ALL" in site.settings.value("PriorityFlags") and site.settings.older_than(23, 2):
        warn(f"{name}: this Slurm may show NO_NORMAL_ALL for fewer flags; check with slurm.conf")
    if site.associations:
        known = {(one.account, one.user) for one in site.associations}
        known |= {("", user) for _, user in known}
        numbers, firsts = numbered(both := [stored(jobs, "group"), jobs["user"]])
        people = zip(*(names.iloc[firsts].tolist() for names in both), strict=True)
        unknown = [(account.lower(), user) not in known for account, user in people]
        users = jobs["user"][np.array(unknown, bool)[numbers]]
        _warn(name, users, "user", "associations.txt", "gets one share")
    elif site.settings.value("PriorityWeightFairShare"):
        warn(f"{name}: no associations.txt, so every account and user gets one share")
    if site.qos:
        names, listed = stored(jobs, "qos"), {"", *(qos.name for qos in site.qos)}
        gone = names[names.isin([one for one in names.unique() if one.lower() not in listed])]
        _warn(name, gone.astype(str).str.lower(), "QOS", "qos.txt", "has no priority and no limits")


def _with_hint(key: str) -> str:
    near = difflib.get_close_matches(key[:60], [*settings.SETTINGS, *settings.PARAMETERS], 1, 0.85)
    return f"{key} (for {near[0]}?)" if near else key


def _warn(site: str, names: pd.Series, what: str, file: str, outcome: str) -> None:
    if len(names):
        count = f"{len(names):,} job{'s have' if len(names) > 1 else ' has'}"
        warn(
            f"{site}: {count} a {what} that is not in {file}, such as {names.iloc[0]}; it {outcome}"
        )
