"""Fine histograms, from which the percentiles of several windows together are read to 0.5%."""

import base64
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

_BINS_PER_E = 100
_SMALLEST = 700
"""Bins below 1. The lowest, at about a thousandth, holds zero too."""
_BINS = 3200


def histogram(values: ArrayLike) -> str:
    """Counts in logarithmic bins, compressed and as text."""
    with np.errstate(divide="ignore"):
        bins = np.round(_BINS_PER_E * np.log(values) + _SMALLEST).clip(0, _BINS - 1)
    return _encoded(np.bincount(bins.astype(int), minlength=_BINS))


def merged(histograms: Iterable[str]) -> str:
    return _encoded(sum(map(_counts, histograms), np.zeros(_BINS, int)))


def percentile(histogram: str, percent: float) -> float | None:
    """The least value that so many of the values do not exceed; None if there are none."""
    below = _counts(histogram).cumsum()
    if not below[-1]:
        return None
    position = np.searchsorted(100 * below, percent * below[-1])
    return float(np.exp((position - _SMALLEST) / _BINS_PER_E)) if position else 0.0


def _encoded(counts: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(counts.astype("<i4").tobytes(), 1)).decode()


def _counts(histogram: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(histogram)), "<i4")
