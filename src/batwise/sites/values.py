"""Values in Slurm's spelling. Each reader raises a ValueError that says what it expected."""

import datetime
import math
import re

from batwise.durations import DurationError, to_seconds

UNLIMITED = math.inf
_UNSET = ("", "(null)", "n/a", "none", "unknown")
_UNLIMITED = (*_UNSET, "unlimited", "infinite", "-1", "4294967295")
_MEBIBYTES = {"k": 2**-10, "": 1, "m": 1, "g": 2**10, "t": 2**20, "p": 2**30}
_SIZE = re.compile(r"(\d{1,15}(?:\.\d*)?|\.\d+)([kmgtp]?)b?")
_PAIR = re.compile(r'(?:^|\s)([A-Za-z][\w/:]*)[ \t]*=("[^"]*"|\S*)')


def pairs(record: str) -> dict[str, str]:
    """The `Key=value` words of a record. Free text comes last, so of two equal keys the first."""
    found: dict[str, str] = {}
    for key, value in _PAIR.findall(record):
        found.setdefault(key, value.strip('"'))
    return found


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
    if not re.fullmatch(r"\d{1,10}", value) or int(value) >= 2**32:
        raise ValueError("a whole number from 0 to 4294967295")
    return int(value)


def positive(value: str) -> int:
    if not re.fullmatch(r"\d{1,9}", value) or not int(value):
        raise ValueError("a whole number above 0")
    return int(value)


def limit(value: str) -> float:
    return UNLIMITED if value.lower() in _UNLIMITED else count(value)


def yes(value: str) -> bool:
    if value.lower() not in ("yes", "no", "true", "false", "1", "0"):
        raise ValueError("yes or no")
    return value.lower() in ("yes", "true", "1")


def minutes(value: str) -> float:
    """Seconds in one of Slurm's times, in which a bare number is minutes."""
    try:
        return UNLIMITED if value.lower() in _UNLIMITED else to_seconds(value, bare=60)
    except DurationError:
        raise ValueError("minutes, or a time such as 1-12:00:00") from None


def size(value: str) -> float:
    """MiB."""
    if value.lower() in _UNLIMITED:
        return UNLIMITED
    if not (match := _SIZE.fullmatch(value.lower())):
        raise ValueError("a size such as 4000 or 4G")
    return float(match[1]) * _MEBIBYTES[match[2]]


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
        if not (match := _SIZE.fullmatch(amount)):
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
        raise ValueError("a time such as 2026-03-01T08:00:00, or Unix seconds") from None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def gpus(value: str) -> tuple[tuple[str, int], ...]:
    """The count of each type in `gpu:a100:2(S:0),gpu:t4:1,mps:100`. No type is ""."""
    found: dict[str, int] = {}
    for item in names(re.sub(r"\([^)]*\)", "", value.lower())):
        name, *rest = item.removeprefix("gres/").removeprefix("gres:").split(":")
        if name == "gpu":
            amount = count(rest.pop()) if rest and rest[-1].isdigit() else 1
            model = next((part for part in rest if part != "no_consume"), "")
            found[model] = found.get(model, 0) + amount
    return tuple(item for item in found.items() if item[1])
