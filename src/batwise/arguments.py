"""Arguments that may be one thing or several."""

from collections.abc import Iterator, Sequence, Set, ValuesView
from typing import Any

import numpy as np
import pandas as pd

# Not any iterable: a frame and a fitted forest can both be iterated, and are each one thing.
_SEVERAL = Sequence, Set, ValuesView, Iterator, np.ndarray, pd.Series, pd.Index


def listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, _SEVERAL) and not isinstance(given, str) else [given]
