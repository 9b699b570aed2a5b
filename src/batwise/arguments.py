"""Arguments that may be one thing or several."""

from collections.abc import Iterator, Set, ValuesView
from typing import Any

import numpy as np
import pandas as pd

# Not any iterable: a name, a frame and a fitted forest can all be iterated, and are each one thing.
_SEVERAL = list, tuple, range, Set, ValuesView, Iterator, np.ndarray, pd.Series, pd.Index


def listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, _SEVERAL) else [given]
