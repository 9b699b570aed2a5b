"""How Slurm, databases and spreadsheets spell dates, durations, counts and sizes.

Each function gives NaN for a value that is marked as missing, and raises ValueError for one that
it cannot read.
"""

import math
import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from batwise.workloads.usable import MAX_PROCS, MAX_SECONDS

_MISSING = frozenset({"", "-", "unknown", "none", "null", "(null)", "n/a", "na", "nan", "nat"})
_NO_LIMIT = frozenset({"unlimited", "infinite", "inf", "partition_limit", "not_set", "invalid"})
_SLURM_TIME = re.compile(r"(?:(\d+)(?:-| days?,? ))?(\d+)(?::(\d+))?(?::(\d+))?([.,]\d+)?")
_SCALED = re.compile(r"(-?[\d.,]+(?:e[-+]?\d+)?) ?(?:([kmgtp])i?b?)?([cn]?)\??")
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}([, \u00a0\u202f'])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_UNIX_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


class BadValue(ValueError):
    """A column's value that cannot be read, and its position in the column."""

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(cause)
        self.position = position


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING or text.lower() in _NO_LIMIT


def number(text: str) -> float:
    if text.isdecimal():
        return float(text[:300])
    if is_missing(text):
        return math.nan
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError("is ambiguous; write it without a thousands separator or a decimal comma")
    if grouped := _IN_THOUSANDS.fullmatch(text):
        text = text.replace(grouped[1], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None
    if not math.isfinite(value):
        raise ValueError("is not a number")
    return value


def duration(text: str, unit: float = 60) -> float:
    """Seconds in `1-12:00:00`, `2-12`, `5:00`, or a bare number of `unit` seconds.

    The default unit is the minute, as in Slurm's time limits.
    """
    if is_missing(text):
        return math.nan
    if not (":" in text or "-" in text[1:]) or "e-" in text.lower():
        seconds = number(text) * unit
    elif parts := _SLURM_TIME.fullmatch(text):
        days, *clock, fraction = parts.groups()
        units = (3600, 60, 1) if days or clock[2] else (60, 1, 0)
        seconds = sum(float(part or 0) * size for part, size in zip(clock, units, strict=True))
        seconds += float(days or 0) * 86400 + float((fraction or "0").replace(",", "."))
    else:
        raise ValueError("is not a duration such as 90, 01:30:00 or 1-12:00:00")
    if seconds > MAX_SECONDS:
        raise ValueError(f"is over the limit of {MAX_SECONDS:.0e} s")
    return seconds


def count(text: str) -> float:
    """A number of processors or nodes. sacct shortens 2048 to `2K`."""
    scale = 1024 ** (1 + "km".index(text[-1].lower())) if text[-1:] in tuple("kKmM") else 1
    value = number(text) if scale == 1 else round(number(text[:-1]) * scale, 0)
    if value % 1 > 0 or value > MAX_PROCS:
        raise ValueError(f"is not a whole number up to {MAX_PROCS}")
    return value


def kibibytes(text: str) -> float:
    """KiB in a memory size such as `4G` or `2800Mc`. A bare number is MiB, as in Slurm."""
    if is_missing(text):
        return math.nan
    parts = _SCALED.fullmatch(text.lower())
    if parts is None:
        raise ValueError("is not a memory size such as 4G")
    return number(parts[1]) * 1024 ** "kmgtp".index(parts[2] or "m")


def instants(texts: pd.Series, timezone: str | None) -> np.ndarray:
    """Unix times. A date without an offset is in `timezone`, else taken as it stands."""
    known = texts[~texts.str.lower().isin(_MISSING | _NO_LIMIT)]
    seconds = np.full(len(texts), np.nan)
    if known.empty:
        return seconds
    if re.fullmatch(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?", known.iloc[0]):
        for position, text in known.items():
            try:
                seconds[position] = number(text)
            except ValueError as error:
                raise BadValue(position, str(error)) from None
        _require(~(pd.Series(seconds).abs() > MAX_SECONDS), "is too large for a time in seconds")
    else:
        dates = _dates(known)
        if timezone and not re.search(r":\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)$", known.iloc[0]):
            # Of the hour that the clock shows twice in autumn, take the first.
            dates = dates.dt.tz_localize(None).dt.tz_localize(
                timezone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward"
            )
        seconds[known.index] = (dates - _UNIX_EPOCH).dt.total_seconds()
    return seconds


def _dates(texts: pd.Series) -> pd.Series:
    if re.match(r"\d{4}\D", texts.iloc[0]):
        formats = ["ISO8601"]
    else:
        with warnings.catch_warnings(action="ignore"):
            guesses = [guess_datetime_format(texts.iloc[0], dayfirst=way) for way in (True, False)]
        formats = [guess for guess in guesses if guess and "%Y" in guess]
        # Only the day comes first in a dotted date; with slashes, either may.
        formats = formats[:1] if "%d.%m" in "".join(formats) else formats
    readings = [pd.to_datetime(texts, format=way, utc=True, errors="coerce") for way in formats]
    readings.sort(key=lambda dates: dates.isna().sum())
    readable = readings[0].notna() if readings else pd.Series(False, texts.index)
    _require(readable, "is not a date such as 2024-01-31T08:00:00")
    if readings[-1].notna().all():
        _require(
            readings[0] == readings[-1], "could have the day or the month first; write YYYY-MM-DD"
        )
    return readings[0]


def _require(good: pd.Series, cause: str) -> None:
    if not good.all():
        raise BadValue(int(good.idxmin()), cause)
