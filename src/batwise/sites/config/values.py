"""Values in Slurm's spelling. Each reader raises a ValueError that says what it expected."""

import datetime
import functools
import math
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from batwise.durations import DurationError, to_seconds

UNLIMITED = math.inf
SHARES_OF_GPUS = ("gres/shard", "gres/mps")
_UNSET = ("", "(null)", "n/a", "none", "unknown")
_UNLIMITED = (*_UNSET, "unlimited", "infinite", "-1", "4294967295")
_OFF = (*_UNLIMITED, "no", "off", "false", "0", "00:00:00", "global", "cluster", "(null type)")
_MEBIBYTES = {"k": 2**-10, "": 1, "m": 1, "g": 2**10, "t": 2**20, "p": 2**30}
_SIZE = re.compile(r"(\d{1,15}(?:\.\d*)?|\.\d+)([kmgtp]?)b?")
_WEIGHT = re.compile(r"([-+]?(?:\d{1,15}(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?)([kmgtp]?)b?")
_COUNT = re.compile(r"\+?(0x[\da-f]{1,8}|0[0-7]{1,11}|[1-9]\d{0,9}|0)(k?)")
_UNIT = re.compile(r" (u?sec|min|nodes/min|percent)$")


def plain(value: str) -> str:
    """A value in one spelling, whether slurm.conf or scontrol gave it. It is "" if it is off."""
    value = _UNIT.sub("", value.strip().lower())
    if value in _OFF or re.fullmatch(r"\w+/none|topology/(default|flat)", value):
        return ""
    if value.startswith("/"):  # a program, whose path an anonymised site lacks
        return "/"
    items = (re.sub(r"^(preempt|topology|job_submit)/", "", item) for item in value.split(","))
    return ",".join(sorted({"true": "yes", "any": "yes"}.get(item, item) for item in items if item))


def text(value: str) -> str:
    return "" if value.lower() in _UNSET else value


def names(value: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text(value).split(",") if name.strip())


def flags(value: str) -> tuple[str, ...]:
    return names(value.upper())


def number(value: str) -> float:
    if not re.fullmatch(r"\d{1,10}(\.\d*)?", value):
        raise ValueError("a number from 0 to 4294967295")
    return float(value)


def count(value: str) -> int:
    """As C reads a whole number, in which 010 is 8. A `k` after it multiplies by 1,024."""
    if match := _COUNT.fullmatch(value.lower()):
        digits = match[1]
        base = 16 if "x" in digits else 8 if digits.startswith("0") else 10
        if (amount := int(digits, base) * (1024 if match[2] else 1)) < 2**32:
            return amount
    raise ValueError("a whole number from 0 to 4294967295")


def between(least: int, most: int) -> Callable[[str], int]:
    def read(value: str) -> int:
        with suppress(ValueError):
            if least <= count(value) <= most:
                return count(value)
        raise ValueError(f"a whole number from {least} to {most}, as in Slurm")

    return read


def limit(value: str) -> float:
    return UNLIMITED if value.lower() in _UNLIMITED else count(value)


def yes(value: str) -> bool:
    if value.lower() not in ("yes", "no", "true", "false", "up", "down", "1", "0"):
        raise ValueError("yes or no")
    return value.lower() in ("yes", "true", "up", "1")


def minutes(value: str) -> float:
    """Seconds in one of Slurm's times, which it rounds up to minutes. A bare number is minutes."""
    if value.lower() in _UNLIMITED:
        return UNLIMITED
    try:
        return 60.0 * math.ceil(to_seconds(value, bare=60) / 60)
    except (DurationError, OverflowError):
        raise ValueError("minutes, or a time such as 1-12:00:00") from None


def clock(value: str) -> float | None:
    """Seconds in one of Slurm's times, to the second. None if it is not set."""
    try:
        return None if value.lower() in _UNLIMITED else to_seconds(value, bare=60)
    except DurationError:
        raise ValueError("minutes, or a time such as 00:10:30") from None


def seconds(value: str) -> float:
    """A number of them, or a time such as 00:05:00."""
    value = _UNIT.sub("", value)
    return clock(value) or 0.0 if ":" in value else limit(value)


def preempt_mode(value: str) -> tuple[str, ...]:
    modes = {*names(value.lower())} - {"cluster"}
    if modes - {"off", "cancel", "requeue", "suspend", "on", "gang", "within", "priority"}:
        raise ValueError("OFF, CANCEL, REQUEUE or SUSPEND")
    return tuple(sorted(modes))


def licences(value: str) -> dict[str, int]:
    """The count of each in `ansys:2,matlab`. Of `a|b`, either of which will do, the first."""
    found: dict[str, int] = {}
    for item in names(value.lower().partition("|")[0].replace(";", ",")):
        if not (match := re.fullmatch(r"([^:*=]+)(?:[:*=](\d{1,9}))?", item)):
            raise ValueError("a list such as ansys:20,matlab:4")
        found[match[1]] = found.get(match[1], 0) + int(match[2] or 1)
    return found


def size(value: str) -> float:
    """MiB."""
    if value.lower() in _UNLIMITED:
        return UNLIMITED
    if not (match := _SIZE.fullmatch(value.lower())):
        raise ValueError("a size such as 4000 or 4G")
    return float(match[1]) * _MEBIBYTES[match[2]]


def memory(value: str) -> float:
    """MiB in a key of slurm.conf, where a `k` multiplies by 1,024. Unlimited is 0."""
    amount = count(value) if _COUNT.fullmatch(value.lower()) else size(value)
    return float(amount) if amount < UNLIMITED else 0.0


def _resources(value: str) -> dict[str, str]:
    items = [item.partition("=") for item in names(value.lower())]
    if not all(name and amount for name, _, amount in items):
        raise ValueError("a list such as cpu=96,gres/gpu=4")
    return {name: amount for name, _, amount in items}


def amounts(value: str) -> dict[str, float]:
    """Resources such as `cpu=96,mem=1T,gres/gpu=4`, with memory in MiB."""
    found = {}
    for name, amount in _resources(value).items():
        counted_in_units = name != "mem" and amount[-1] in "kmgtp"  # cpu=2K is 2,048
        found[name] = size(amount) * (2**20 if counted_in_units else 1)
    return found


def prices(value: str) -> dict[str, float]:
    """Weights such as `CPU=1,Mem=0.25G`, where the unit is what the weight is for."""
    found = {}
    for name, amount in _resources(value).items():
        if not (match := _WEIGHT.fullmatch(amount)):
            raise ValueError("a list such as CPU=1.0,Mem=0.25G")
        found[name] = float(match[1]) / _MEBIBYTES[match[2]]
    return found


def instant(value: str) -> float:
    """Unix time. A time without a zone is taken as UTC, as it is in a log."""
    if value.lower() in _UNLIMITED:
        return UNLIMITED
    if re.fullmatch(r"\d{1,11}", value):
        return float(value)
    try:
        moment = datetime.datetime.fromisoformat(value)
    except ValueError:
        wanted = "a time such as 2026-03-01T08:00:00, or Unix seconds"
        if ":" in value and not re.search(r"\d{4}", value):
            wanted += " (this date has no year: write it again with SLURM_TIME_FORMAT=%s)"
        raise ValueError(wanted) from None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def gres(value: str) -> dict[tuple[str, str], int]:
    """The count of each name and type in `gpu:a100:2(S:0),gpu:t4:1,mps:1K`. No type is ""."""
    found: dict[tuple[str, str], int] = {}
    for item in names(re.sub(r"\([^)]*\)", "", value.lower())):
        name, *rest = re.split("[:=]", item.removeprefix("gres/").removeprefix("gres:"))
        counted = rest and re.fullmatch(r"(\d{1,15})([kmgtp]?)", rest[-1])
        amount = int(counted[1]) * 1024 ** " kmgtp".index(counted[2] or " ") if counted else 1
        kind = next((part for part in rest[: -1 if counted else None] if part != "no_consume"), "")
        found[name, kind] = found.get((name, kind), 0) + amount
    return {key: amount for key, amount in found.items() if amount}


@functools.lru_cache(1024)
def other_gres(value: str) -> tuple[tuple[str, int], ...]:
    """Those but GPUs, as trackable resources. One with a type also counts as one without."""
    found: Counter[str] = Counter()
    for (name, kind), amount in gres(value).items():
        if name not in ("gpu", "none"):
            found[f"gres/{name}"] += amount
            if kind and f"gres/{name}" not in SHARES_OF_GPUS:
                found[f"gres/{name}:{kind}"] += amount
    return tuple(sorted(found.items()))


def gpus(value: str) -> tuple[tuple[str, int], ...]:
    """Each type of GPU in a list of generic resources, with its count."""
    return tuple((kind, amount) for (name, kind), amount in gres(value).items() if name == "gpu")
