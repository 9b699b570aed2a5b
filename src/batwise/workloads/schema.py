"""The columns of a job: the one list that readers, writers, predictors and drivers follow."""

import math
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

MAX_PROCS = 2**31 - 1


class Field(NamedTuple):
    name: str
    type: type
    meaning: str

    @property
    def unknown(self) -> str | float | bool:
        return math.nan if self.type is float else self.type()


FIELDS = (
    Field("id", str, "Unique. Integers if every id is one, else text"),
    Field("submit", float, "When the job began to wait for resources, in seconds from `epoch`"),
    Field("runtime", float, "Seconds run, without suspensions. It may exceed the walltime"),
    Field("walltime", float, "Seconds requested"),
    Field("procs", int, "Processors held, else requested. In SWF, requested, else held"),
    Field("user", str, "The owner"),
    Field("wait", float, "Logged seconds from `submit` to the start"),
    Field("group", str, "The account, else the group"),
    Field("queue", str, "The partition or queue"),
    Field("application", str, "The job's name"),
    Field("workdir", str, "The working directory"),
    Field("profile", str, "Batsim's profile"),
    Field("memory", float, "KiB requested for each requested processor"),
    Field("qos", str, "The quality of service"),
    Field("requested_qos", str, "Those that the job could have had, such as `high,normal`"),
    Field("constraints", str, "The node features requested, such as `intel|amd`"),
    Field("reservation", str, "The reservation that the job ran in"),
    Field("licenses", str, "Licences, such as `ansys:2,matlab:1`"),
    Field("other_resources", str, "Whatever else it requested, such as `gres/shard=4`"),
    Field("submit_line", str, "The command that submitted the job"),
    Field("script_read", bool, "Whether `submit_line` also has the script's `#SBATCH` options"),
    Field("state", str, "How the job ended, in Slurm's words, such as `TIMEOUT`"),
    Field("submitted", float, "The logged submit time, before any hold or dependency"),
    Field("eligible", float, "The logged eligible time. A throttled task's is after `submit`"),
    Field("suspended", float, "Seconds between start and end in which the job held no processors"),
    Field("requested_procs", float, "Processors requested"),
    Field("nodes", float, "Nodes held, else requested"),
    Field("node_list", str, "The nodes held, as Slurm writes them: `c[1-4],g1`"),
    Field("requested_nodes", float, "The fewest nodes requested"),
    Field("requested_memory", float, "KiB requested for the whole job"),
    Field("held_memory", float, "KiB held by the whole job"),
    Field("gpus", float, "GPUs held by the whole job, else requested. Below 1, a share of one"),
    Field("requested_gpus", float, "GPUs requested for the whole job"),
    Field("gpu_type", str, "The type of GPU held, else requested, such as `a100`"),
    Field("requested_gpu_type", str, "The types that would do, as in `p100|t4`; empty for any"),
    Field("total_cpu", float, "Seconds that its processors computed, in all"),
    Field("peak_memory", float, "The most KiB that the whole job used"),
    Field("gpu_busy", float, "The percentage of its time in which its GPUs computed"),
    Field("exclusive", bool, "Whether the job had its nodes to itself"),
    Field("array_id", float, "The id that the tasks of a job array share"),
    Field("array_task", float, "The task's index in its array"),
    Field("array_throttle", float, "How many of the array's tasks may run at once"),
    Field("het_job_id", float, "The id that the components of a heterogeneous job share"),
)
BY_NAME = {field.name: field for field in FIELDS}

REQUIRED = ("id", "submit", "runtime", "walltime", "procs", "user", "wait")
"""Every workload has these columns. It has each other one only if some job has a value there."""

LABELS = ("user", "group", "queue", "application", "workdir")
"""The texts that say whose job it is and what it runs. All are known at submission."""

TIMES = ("submit", "submitted", "eligible")
"""Instants on the log's clock. Whatever moves one must move them all."""

REFINES = {"submitted": "submit", "eligible": "submit", "requested_procs": "procs"}
"""A workload has such a column only if it differs, for some job, from the one that it refines."""

COMPACT = {
    **dict.fromkeys(("qos", "constraints", "reservation", "licenses", "state"), "category"),
    **dict.fromkeys(("gpu_type", "requested_gpu_type"), "category"),
    **dict.fromkeys(("requested_qos", "other_resources"), "category"),
    **dict.fromkeys(("nodes", "requested_nodes", "gpus", "requested_gpus"), "float32"),
    **dict.fromkeys(("array_task", "array_throttle", "suspended"), "float32"),
    **dict.fromkeys(("total_cpu", "peak_memory", "gpu_busy"), "float32"),
    **dict.fromkeys(("requested_memory", "held_memory"), "float32"),  # exact in whole MiB
}
"""How these columns are stored, so that a log of millions fits in memory. `submit_line` is a
category too where it repeats itself."""


def column(jobs: "pd.DataFrame", name: str) -> "pd.Series":
    """A column in its declared type, whether or not `jobs` has it. Unknown is NaN, "" or False."""
    if name in REFINES:
        plain = jobs[REFINES[name]]
        return (jobs[name].fillna(plain) if name in jobs else plain).rename(name)
    if name in jobs:
        compact = name in COMPACT or jobs[name].dtype == "category"
        return jobs[name].astype(BY_NAME[name].type) if compact else jobs[name]
    return jobs[[]].assign(**{name: BY_NAME[name].unknown})[name]


def stored(jobs: "pd.DataFrame", name: str) -> "pd.Series":
    """As `column`, but as it is stored, which is far quicker to compare. Text may be categories."""
    if name in REFINES or (name not in jobs and BY_NAME[name].type is not str):
        return column(jobs, name)
    if name in jobs:
        return jobs[name]
    same = jobs[[]].assign(**{name: False})[name].astype("category")
    return same.cat.rename_categories(lambda _: "")
