"""Number the jobs that are alike in some columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def numbered(columns: Sequence[pd.Series]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the distinct ones as they appear, and the first row of each.

    Most of a large log's rows are tasks like the one before, so only the others are looked up.
    """
    new = np.arange(len(columns[0])) == 0
    for column in columns:
        values = column.cat.codes.array if column.dtype == "category" else column.array
        unknown = values.isna()
        new[1:] |= np.asarray(values[1:] != values[:-1]) & ~(unknown[1:] & unknown[:-1])
    heads = np.flatnonzero(new)
    numbers = np.zeros(len(heads), np.int64)
    for column in columns:
        codes, values = pd.factorize(column.array.take(heads), use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(values) + codes)[0] if len(values) > 1 else numbers
    firsts = heads[np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0]
    return numbers.astype(np.int32).repeat(np.diff(heads, append=len(new))), firsts
