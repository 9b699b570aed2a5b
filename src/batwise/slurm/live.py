"""Ask a live Slurm for its configuration, its past jobs and its queue. Nothing here changes it."""

import os
import pwd
import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import pandas as pd

from batwise.slurm.commands import SlurmError, attempt, run
from batwise.workloads.formats.slurm import parse_slurm
from batwise.workloads.tables import tres

DAY = 86400
_LONGEST_QUERY, _SHORTEST_QUERY = 7 * DAY, 600
_TOO_MUCH = re.compile(r"too wide|exceeds size limit|timed out|no answer", re.IGNORECASE)

# Constraints may hold `|`. Standing ahead of the times lets a reader tell where they end.
REQUEST_FIELDS = (
    *("JobID", "JobIDRaw", "User", "Account", "Partition", "QOS", "Reservation", "Constraints"),
    *("Submit", "Eligible", "Start", "End", "Elapsed", "Suspended", "Timelimit"),
    *("ReqCPUS", "AllocCPUS", "ReqNodes", "NNodes", "ReqMem", "ReqTRES", "AllocTRES"),
    *("NodeList", "Priority", "Flags", "Reason", "State"),
)
"""sacct's fields that hold no free text."""
FIELDS = (*REQUEST_FIELDS, "JobName", "SubmitLine")
_NEWER_FIELDS = ("QOSREQ", "Exclusive", "Licenses", "Restarts")

_ASSOCIATION = (
    "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,"
    "MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins,"
    "ParentName,ID,GrpJobsAccrue,MaxJobsAccrue,MinPrioThreshold"
)
# sacctmgr shows the last few only when they are asked for.
_QOS = (
    "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThreshold,"
    "UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,"
    "MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPerUser,MaxJobsPerUser,MaxSubmitJobsPerUser,"
    "MaxTRESPerAccount,MaxJobsPerAccount,MaxSubmitJobsPerAccount,MinTRES,MaxTRESRunMinsPerAccount,"
    "MaxTRESRunMinsPerUser,GrpJobsAccrue,MaxJobsAccruePerAccount,MaxJobsAccruePerUser,"
    "MinPrioThreshold,LimitFactor"
)
_PAST = {
    "past-reservations.txt": (
        "reservation",
        "format=Cluster,Name,TRES,TimeStart,TimeEnd,UnusedWall,NodeNames,Flags,Assoc",
    ),
    "events.txt": ("event", "format=Cluster,NodeName,TimeStart,TimeEnd,State,Reason,User"),
}

# squeue's fields under sacct's headings, and then those that sacct lacks.
_QUEUE_AS_SACCT = {
    "JobID": "JobArrayID",
    "JobIDRaw": "JobID",
    "State": "State",
    "User": "UserName",
    "Account": "Account",
    "Partition": "Partition",
    "QOS": "QOS",
    "Reservation": "Reservation",
    "Constraints": "Feature",
    "Submit": "SubmitTime",
    "Eligible": "EligibleTime",
    "Start": "StartTime",
    "End": "EndTime",
    "Timelimit": "TimeLimit",
    "ReqCPUS": "NumCPUs",
    "NNodes": "NumNodes",
    "ReqTRES": "tres-alloc",
}
_QUEUE_ONLY = (
    *("Reason", "NodeList", "PriorityLong", "Nice", "Dependency", "RestartCnt", "NumTasks"),
    *("tres-per-node", "tres-per-job", "tres-per-task", "tres-per-socket"),
    *("Licenses", "ReqNodes", "ExcNodes"),
)
# squeue shows these flags in place of the state PENDING.
_PENDING = ("REQUEUE_HOLD", "REQUEUE_FED", "SPECIAL_EXIT", "RESV_DEL_HOLD", "EXPEDITING")
_TERMS = "age", "association", "fair share", "job size", "partition", "QOS", "site factor", "TRES"
_CONTROLS = dict.fromkeys([*range(1, 32), *range(127, 160)], " ")


def read_config() -> str:
    return run("scontrol", "show", "config")


def setting(config: str, name: str) -> str:
    """One value from the output of `scontrol show config`; empty if it is not there."""
    found = re.search(rf"(?m)^{name} *= *(.*)$", config)
    return found[1].strip() if found else ""


def has_accounting(config: str) -> bool:
    return "slurmdbd" in setting(config, "AccountingStorageType")


def is_operator(config: str) -> bool:
    """Whether this user may see and change every job."""
    uid = os.geteuid()
    if uid == 0 or setting(config, "SlurmUser").endswith(f"({uid})"):
        return True
    query = "--noheader", "--parsable2", "show", "user", f"name={pwd.getpwuid(uid).pw_name}"
    level = run("sacctmgr", *query, "format=AdminLevel") if has_accounting(config) else ""
    return bool(re.search("Operator|Administrator", level))


def site_texts(since: float | None = None) -> dict[str, str]:
    """A site's files by name, but for its jobs. With `since`, past outages and reservations too.

    A cluster without an accounting database has only what scontrol shows.
    """
    config = read_config()
    texts = {
        "config.txt": config,
        "partitions.txt": run("scontrol", "--all", "--oneliner", "show", "partition"),
        "nodes.txt": run("scontrol", "--all", "--oneliner", "show", "node"),
        "reservations.txt": run("scontrol", "show", "reservation"),
        "licenses.txt": _lines_with(
            "LicenseName=", run("scontrol", "--oneliner", "show", "licenses")
        ),
        "topology.txt": _lines_with("Name=", attempt("scontrol", "show", "topology").stdout),
    }
    if has_accounting(config):
        show = ("sacctmgr", "--parsable2", "show")
        cluster = f"cluster={setting(config, 'ClusterName')}"
        texts["associations.txt"] = run(*show, "assoc", cluster, f"format={_ASSOCIATION}")
        texts["qos.txt"] = run(*show, "qos", f"format={_QOS}")
        if since is not None:
            for name, query in _PAST.items():
                texts[name] = run(*show, *query, cluster, f"start={_date(since)}")
    return texts


def _lines_with(key: str, text: str) -> str:
    """Without the sentence in which Slurm says that there are none."""
    return "".join(line for line in text.splitlines(keepends=True) if key in line)


def shares_text() -> str:
    """Each association's shares and usage."""
    return run("sshare", "--all", "--long", "--parsable2")


def snapshot_fields() -> list[str]:
    """FIELDS, with those of the newer ones that this sacct has."""
    offered = run("sacct", "--helpformat").split()
    return [*REQUEST_FIELDS, *(f for f in _NEWER_FIELDS if f in offered), *FIELDS[-2:]]


def accounted_rows(
    since: float, until: float, fields: Sequence[str] = FIELDS, *, every: bool = False
) -> Iterator[tuple[float, list[list[str]]]]:
    """The jobs that waited or ran in a period, a query at a time: where it ended, and its rows.

    A job that spans queries is in each. A query that Slurm finds too large is halved.
    sacct lists only jobs that had become eligible. `every` adds those that ended before that.
    """
    span = min(until - since, _LONGEST_QUERY)
    filters = [()] + [("--state=CANCELLED,DEADLINE,FAILED",)] * every
    while since < until:
        end = min(since + span, until)
        window = f"--starttime={_date(since - 1)}", f"--endtime={_date(end + 1)}"
        try:
            found = [_sacct(fields, "--allocations", *window, *only) for only in filters]
        except SlurmError as error:
            if span < _SHORTEST_QUERY or not was_too_much(error):
                raise
            span /= 2
        else:
            yield end, [row for rows in found for row in rows]
            since = end


def was_too_much(error: SlurmError) -> bool:
    """Whether a smaller query might be answered."""
    return bool(_TOO_MUCH.search(str(error)))


def rows_of_jobs(
    ids: Iterable[str], since: float, fields: Sequence[str], *options: str
) -> list[list[str]]:
    """These jobs' runs and steps, eligible or not. An array's own id stands for all its tasks."""
    return _sacct(fields, *_jobs(ids, since), *options)


def batch_scripts(ids: Iterable[str], since: float) -> str:
    """Each under a heading. They may hold secrets."""
    return run("sacct", "--allusers", "--duplicates", "--batch-script", *_jobs(ids, since))


def pending_ids() -> list[str]:
    """As in sacct's JobIDRaw."""
    return run("squeue", "--all", "--noheader", "--states=PENDING", "--format=%A").split()


def _jobs(ids: Iterable[str], since: float) -> tuple[str, ...]:
    """Ids wrap around, so they need a time. To look for a heterogeneous job's other components
    too, the database would read its whole table."""
    return f"--jobs={','.join(ids)}", f"--starttime={_date(since - 1)}", "--whole-hetjob=no"


def _sacct(fields: Sequence[str], *options: str) -> list[list[str]]:
    separator = _separator()
    layout = "--noheader", "--parsable", f"--delimiter={separator}", f"--format={','.join(fields)}"
    return _rows(run("sacct", "--allusers", "--duplicates", *options, *layout), separator, fields)


def accounted_text(since: float, until: float, fields: Sequence[str] = FIELDS) -> str:
    """A period's jobs as a site's sacct.txt, each run of a job once and on one line."""
    return sacct_text((rows for _, rows in accounted_rows(since, until, fields)), fields)


def sacct_text(queries: Iterable[list[list[str]]], fields: Sequence[str] = FIELDS) -> str:
    job, submit = fields.index("JobIDRaw"), fields.index("Submit")
    free = [at for at, field in enumerate(fields) if field not in REQUEST_FIELDS]
    # A space would end the options of a submit line.
    bars, lines = [" " if field == "JobName" else "¦" for field in fields], {}
    for rows in queries:
        for row in rows:
            for at in free:
                row[at] = re.sub(r"[\r\n]", " ", row[at]).replace("|", bars[at])
            lines[row[job], row[submit]] = "|".join(row)
    return "\n".join(["|".join(fields), *lines.values(), ""])


def accounted_jobs(since: float, until: float, *, named: bool = False) -> pd.DataFrame:
    """A period's jobs, finished or not, as `parse_slurm` gives them.

    No free text is read, but for the jobs' own names if `named`.
    """
    return parse_slurm(accounted_text(since, until, [*REQUEST_FIELDS, *["JobName"] * named]))


def queued_jobs(*, tasks: bool = True, ended: bool = False, named: bool = False) -> pd.DataFrame:
    """The jobs that wait or run, as `parse_slurm` gives them, with these further columns.

    name            the id as users see it, such as `12_3`. An array's pending tasks share an `id`
    reason          why it waits, in Slurm's word
    node_list       where it runs
    expected_start  Slurm's own guess, if it has one
    restarts        how often it has been requeued
    priority, nice, dependency, licences, named_nodes, excluded_nodes

    Without `tasks`, an array's pending tasks are one row. With `ended`, the jobs that have
    ended in the last minutes are there too, for as long as the controller remembers them.
    """
    sharing, exclusive = _exclusivity()
    fields = [*_QUEUE_AS_SACCT.values(), *_QUEUE_ONLY, sharing, *["Name"] * named]
    options = ["--sort=i"] + ["--array"] * tasks + ["--states=all"] * ended
    separator = _separator()
    layout = ",".join(f"{field}:{separator}" for field in fields)
    text = run("squeue", "--all", "--noheader", *options, f"--Format={layout}")
    cells = pd.DataFrame(_rows(text, separator, fields), columns=fields, dtype=str)
    cells["State"] = cells["State"].mask(cells["State"].isin(_PENDING), "PENDING")
    known = [_QUEUE_AS_SACCT, *cells[list(_QUEUE_AS_SACCT.values())].to_numpy().tolist()]
    jobs = parse_slurm("".join("\x1f".join(row) + "\n" for row in known))
    cells = cells.replace(["(null)", "N/A"], "")
    gpus, gpu_type = _gpus(cells, jobs["nodes"])
    start = pd.to_numeric(cells["StartTime"], errors="coerce")
    return jobs.assign(
        name=cells["JobArrayID"],
        application=cells.get("Name", jobs["application"]),
        reason=cells["Reason"],
        node_list=cells["NodeList"],
        expected_start=start.where(cells["State"] == "PENDING"),
        restarts=pd.to_numeric(cells["RestartCnt"]),
        priority=pd.to_numeric(cells["PriorityLong"]),
        nice=pd.to_numeric(cells["Nice"]),
        dependency=cells["Dependency"],
        licences=cells["Licenses"],
        named_nodes=cells["ReqNodes"],
        excluded_nodes=cells["ExcNodes"],
        exclusive=cells[sharing].isin(exclusive),
        # Slurm counts a job's GPUs for us only if AccountingStorageTRES lists them.
        **{name: jobs[name].mask(gpus > jobs[name], gpus) for name in ("gpus", "requested_gpus")},
        requested_gpu_type=gpu_type,
        gpu_type=jobs["gpu_type"].where(jobs["gpu_type"] != "", gpu_type),
    )


def priority_terms() -> pd.DataFrame:
    """What each factor adds to the pending jobs' priorities, by raw job id, as sprio shows it.

    A job in several partitions has its highest. Without multifactor priority there is no row.
    """
    text = attempt("sprio", "--noheader", "--format=%i %Y %A %B %F %J %P %Q %S %T").stdout
    rows = [
        [job, *map(float, terms.split()), sum(map(float, re.findall(r"=([\d.]+)", resources)))]
        for job, terms, resources in re.findall(r"(?m)^ *(\d+)((?: +-?[\d.]+){8})(.*)", text)
    ]
    terms = pd.DataFrame(rows, columns=["id", "priority", *_TERMS]).set_index("id")
    terms = terms.sort_values("priority", ascending=False).drop(columns="priority")
    return terms[~terms.index.duplicated()]


def _exclusivity() -> tuple[str, tuple[str, ...]]:
    """squeue's field that tells whether a job takes whole nodes, and the words that say it does.

    From 26.05 an ordinary job has OverSubscribe=NO too. What counts is squeue's own version, which
    may be older than the controller's.
    """
    said = run("squeue", "--version")
    if not (version := re.search(r"(\d+)\.(\d+)", said)):
        raise SlurmError(f"squeue's version cannot be read: {said!r:.200}")
    if (int(version[1]), int(version[2])) >= (26, 5):
        return "Exclusive", ("NODE", "TOPO")
    return "OverSubscribe", ("NO", "TOPO")


def _gpus(cells: pd.DataFrame, nodes: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The fewest GPUs that each job's options ask for, and their type."""
    tasks = pd.to_numeric(cells["NumTasks"], errors="coerce")
    units = {"job": 1, "node": nodes, "task": tasks, "socket": nodes}
    lists = {unit: cells[f"tres-per-{unit}"] for unit in units}
    counts = {unit: _each(lists[unit], tres.gpu_count).astype(float) for unit in units}
    most = pd.DataFrame({unit: counts[unit] * units[unit] for unit in units}).max(axis=1)
    everything = lists["job"] + "," + lists["node"] + "," + lists["task"] + "," + lists["socket"]
    return most, _each(everything, tres.gpu_type).astype(str)


def _each(texts: pd.Series, read: Callable[[str], object]) -> pd.Series:
    return texts.map({text: read(text) for text in texts.unique()})


def _separator() -> str:
    """Between fields. It is new for each call, so no job's name or account can hold it."""
    return f"\x1f{secrets.token_hex(6)}"


def _rows(text: str, separator: str, fields: Sequence[str]) -> list[list[str]]:
    """No cell can pass for several in a file that is made of these rows.

    Control characters become spaces, and so do bars in the names that Slurm may take unchecked.
    """
    cells = text.replace(separator, "\0").translate(_CONTROLS).split("\0")[:-1]
    rows = [cells[at : at + len(fields)] for at in range(0, len(cells), len(fields))]
    if len(cells) % len(fields) or (text.strip() and not rows):
        raise SlurmError(f"Slurm's list of jobs cannot be read: {text!r:.200}")
    plain = [at for at, field in enumerate(fields) if field in ("Account", "QOS", "Reservation")]
    for row in rows:
        row[0] = row[0].rpartition(" ")[2]  # the id, after the line break and any heading
        for at in plain:
            row[at] = row[at].replace("|", " ")
    return rows


def _date(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))
