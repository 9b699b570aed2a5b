"""The settings of slurm.conf that bear on scheduling, with those in SchedulerParameters."""

import difflib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from batwise.errors import BatwiseError
from batwise.sites import values
from batwise.sites.values import count, flags, minutes, positive, size, yes


def _one_of(*known: str) -> Callable[[str], str]:
    def read(value: str) -> str:
        if (name := value.lower().rpartition("/")[2]) not in known:
            raise ValueError(f"one of {', '.join(known)}")
        return name

    return read


def _up_to(most: int) -> Callable[[str], int]:
    def read(value: str) -> int:
        if positive(value) > most:
            raise ValueError(f"at most {most}, as in Slurm")
        return int(value)

    return read


def _interval(value: str) -> float:
    return values.UNLIMITED if value == "-1" else max(1, count(value))


_RESETS = ("none", "now", "daily", "weekly", "monthly", "quarterly", "yearly")
_WEIGHTS = ("Age", "Assoc", "FairShare", "JobSize", "Partition", "QOS")
_SETTINGS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "PriorityType": ("multifactor", _one_of("basic", "multifactor")),
    **{f"PriorityWeight{factor}": ("0", count) for factor in _WEIGHTS},
    "PriorityWeightTRES": ("", values.prices),
    "PriorityMaxAge": ("7-0", minutes),
    "PriorityCalcPeriod": ("5", minutes),
    "PriorityDecayHalfLife": ("7-0", minutes),
    "PriorityUsageResetPeriod": ("none", _one_of(*_RESETS)),
    "PriorityFavorSmall": ("no", yes),
    "PriorityFlags": ("", flags),
    "FairShareDampeningFactor": ("1", positive),
    "SchedulerType": ("backfill", _one_of("backfill", "builtin")),
    "SelectType": ("cons_tres", _one_of("cons_tres", "cons_res", "linear", "cray_aries")),
    "SelectTypeParameters": ("", flags),
    "DefMemPerCPU": ("0", size),
    "DefMemPerNode": ("0", size),
    "MaxMemPerCPU": ("0", size),
    "AccountingStorageEnforce": ("", flags),
}
_PARAMETERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "batch_sched_delay": ("3", count),
    "default_queue_depth": ("100", count),
    "partition_job_depth": ("0", count),
    "sched_interval": ("60", _interval),
    "sched_max_job_start": ("0", count),
    "bf_interval": ("30", _interval),
    "bf_window": ("1440", _up_to(43200)),
    "bf_window_linear": ("0", count),
    "bf_resolution": ("60", _up_to(3600)),
    "bf_max_job_test": ("500", _up_to(1_000_000)),
    "bf_node_space_size": ("0", count),
    "bf_max_job_array_resv": ("20", count),
    **{
        f"bf_max_job_{scope}": ("0", count)
        for scope in ("user", "assoc", "part", "user_part", "start")
    },
    "bf_job_part_count_reserve": ("0", count),
    "bf_min_age_reserve": ("0", count),
    "bf_min_prio_reserve": ("0", count),
    **dict.fromkeys(
        ("defer", "assoc_limit_stop", "bf_one_resv_per_job", "pack_serial_at_end"), ("no", yes)
    ),
}
# Read for what they tell, but a change of one would change nothing in the model.
_NOTED: dict[str, tuple[str, Callable[[str], Any]]] = {
    "ClusterName": ("", values.text),
    "SLURM_VERSION": ("", values.text),
    "OverTimeLimit": ("0", minutes),
    "KillWait": ("30", lambda value: count(value.removesuffix(" sec"))),
    "CompleteWait": ("0", lambda value: count(value.removesuffix(" sec"))),
    **dict.fromkeys(
        ("PreemptType", "PreemptMode", "TopologyPlugin", "PrioritySiteFactorPlugin", "SuspendTime"),
        ("", values.text),
    ),
}
_KNOWN = {**_SETTINGS, **_PARAMETERS, **_NOTED}
_SPELLING = {name.lower(): name for name in _KNOWN}
_BEFORE_23_11 = {"PriorityType": "basic", "SelectType": "linear"}

HARMLESS = re.compile(
    r"bf_(continue|max_time|yield_\w+|running_job_reserve|hetjob_\w+|licenses|allow_magnetic_slot)"
    r"|max_(rpc_\w+|sched_time|array_tasks|depend_depth|script_size|switch_wait|submit_line_size)"
    r"|sched_min_interval|build_queue_timeout|defer_batch|kill_invalid_depend|nohold_on_\w+"
    r"|no_env_cache|no_backup_scheduling|(salloc|sbatch)_wait_nodes|enable_\w+|disable_\w+"
    r"|preempt_\w+|reduce_completing_frag|requeue_\w+|allow_zero_lic|bb_array_stage_cnt"
    r"|priority(sitefactor)?parameters|schedulertimeslice|schedulerport|schedulerrootfilter"
    r"|preempt(exempttime|parameters)"
)
"""Settings about the controller's own pace and housekeeping. In the model a pass takes no time."""

FLAGS = {
    "PriorityFlags": re.compile(
        r"ACCRUE_ALWAYS|SMALL_RELATIVE_TO_TIME|NO_NORMAL_(ASSOC|PART|QOS|TRES|ALL)|INCR_ONLY"
        r"|CALCULATE_RUNNING|MAX_TRES|(NO_)?FAIR_TREE|DEPTH_OBLIVIOUS"
    ),
    "SelectTypeParameters": re.compile(
        r"CR_(CPU|CORE|SOCKET)(_MEMORY)?|CR_MEMORY|CR_LLN|CR_CORE_DEFAULT_DIST_BLOCK"
        r"|CR_ONE_TASK_PER_CORE"
    ),
}
"""The flags that the model follows, or that cannot move a start."""


@dataclass(frozen=True)
class Settings:
    given: Mapping[str, str] = field(default_factory=dict)
    """As written, by the manual's spelling of the name."""
    others: tuple[str, ...] = ()
    """Scheduling settings that the model lacks, as written."""
    idle: tuple[str, ...] = ()
    """SchedulerParameters that cannot matter to it."""

    def value(self, name: str) -> Any:
        """Times that Slurm writes as a clock are seconds. Other numbers are in Slurm's unit."""
        name = _SPELLING[name.lower()]
        default, read = _KNOWN[name]
        if name in _BEFORE_23_11 and self.older_than(23, 11):
            default = _BEFORE_23_11[name]
        return read(self.given.get(name, default))

    def older_than(self, year: int, month: int) -> bool:
        version = re.match(r"(\d+)\.(\d+)", self.given.get("SLURM_VERSION", ""))
        return version is not None and (int(version[1]), int(version[2])) < (year, month)

    def scheduler_parameters(self) -> str:
        """The value of SchedulerParameters for slurm.conf."""
        words = [
            name if _PARAMETERS[name][1] is yes else f"{name}={text}"
            for name, text in self.given.items()
            if name in _PARAMETERS and (_PARAMETERS[name][1] is not yes or yes(text))
        ]
        others = [word for word in self.others if word[0].islower()]
        return ",".join([*words, *self.idle, *others])

    def spread(self) -> float:
        """The most by which the weighted factors of two jobs can differ."""
        weights = sum(self.value(f"PriorityWeight{factor}") for factor in _WEIGHTS)
        return weights + sum(self.value("PriorityWeightTRES").values())

    def updated(self, pairs: Mapping[str, str], strict: bool = False) -> "Settings":
        """With these settings. `strict` refuses any that would have no effect in the model."""
        given, others, idle = dict(self.given), list(self.others), list(self.idle)
        for key, text in pairs.items():
            if key.lower() != "schedulerparameters":
                _set(given, others, key, text, strict)
                continue
            given = {name: text for name, text in given.items() if name not in _PARAMETERS}
            others, idle = [word for word in others if not word[0].islower()], []
            for word in values.names(text.lower()):
                name, _, value = word.partition("=")
                if HARMLESS.fullmatch(name):
                    idle.append(word)
                elif name in _PARAMETERS or (strict and word not in self.others):
                    _set(given, others, name, value or "yes", strict)
                else:
                    others.append(word)
        return Settings(given, tuple(others), tuple(idle))


def _set(given: dict[str, str], others: list[str], key: str, text: str, strict: bool) -> None:
    name = _SPELLING.get(key.lower())
    if strict and (name in _NOTED or HARMLESS.fullmatch(key.lower())):
        raise BatwiseError(f"{key} is not modelled, so a change of it would show nothing")
    if name is None:
        if strict:
            raise BatwiseError(unknown(key, [*_SETTINGS, *_PARAMETERS], "setting"))
        suspect = re.match(r"(?i)priority|sched|select|preempt|fairshare|bf_", key)
        if suspect and not HARMLESS.fullmatch(key.lower()):
            others.append(f"{key[0].upper()}{key[1:]}={text}")
        return
    value = read_value(name, text, _KNOWN[name][1])
    if strict and name in FLAGS and (odd := [f for f in value if not FLAGS[name].fullmatch(f)]):
        raise BatwiseError(f"{name}: {odd[0]} is unknown or not modelled")
    if name.startswith("DefMemPer"):  # they exclude each other
        given.pop("DefMemPerNode" if name == "DefMemPerCPU" else "DefMemPerCPU", None)
    given[name] = text


def read_value(key: str, text: str, read: Callable[[str], Any]) -> Any:
    try:
        return read(text)
    except ValueError as error:
        raise BatwiseError(f"{key} must be {error}, not {text!a:.40}") from error


def unknown(name: str, known: list[str], what: str) -> str:
    spelled = {other.lower(): other for other in known}
    near = difflib.get_close_matches(name.lower()[:60], spelled, 1)
    hint = f"; did you mean {spelled[near[0]]}?" if near else ""
    return f"{name:.60} is no {what} that the model knows{hint}"
