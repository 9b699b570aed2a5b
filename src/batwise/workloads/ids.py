"""Job ids: unique, and in an order in which runs of digits compare as numbers."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def id_order(job_id: object) -> tuple[Any, ...]:
    """The key that orders simultaneous submissions."""
    parts = re.split(r"([0-9]{1,18})", str(job_id))
    return ([int(part) if n % 2 else part for n, part in enumerate(parts)], str(job_id))


def as_numbers(ids: pd.Series) -> pd.Series:
    """Integers if every id is one, else the ids as they are."""
    if ids.dtype.kind == "i":
        return ids
    texts = pa.array(ids, pa.large_string())
    if not _whole(texts).all():
        return ids
    return pd.Series(np.array(texts.cast(pa.int64())), ids.index)


def unique_in_order(ids: pd.Series, submit: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """Ids made unique, and the order of the jobs: by submit time, then by id.

    Requeued jobs repeat an id, and ids wrap around: the later ones become 7-2, 7-3 and so on.
    """
    ids = as_numbers(ids)
    numbered = ids.dtype.kind == "i"
    keys, plain = ((ids.to_numpy(),), np.ones(len(ids), bool)) if numbered else _task_keys(ids)
    while len(repeats := np.flatnonzero(ids.duplicated(keep=False))):
        repeats = repeats[np.argsort(submit[repeats], kind="stable")]
        turn = ids.iloc[repeats].pipe(lambda same: same.groupby(same).cumcount()).to_numpy() + 1
        suffixes = np.zeros(len(ids), "int32")
        suffixes[repeats] = turn
        later = suffixes > 1
        texts = pa.array(ids).cast(pa.large_string())
        turns = pa.array(suffixes, mask=~later).cast(texts.type)
        dash = pa.scalar("-", texts.type)
        ids = pc.binary_join_element_wise(texts, turns, dash, null_handling="skip").to_pandas()
        if numbered:  # 7-2 comes between 7 and 8, and cannot be another job's id.
            keys = (suffixes, *keys)
            break
        plain &= ~later
    order = np.lexsort((*keys, submit))
    if not plain.all():
        ties = np.cumsum(np.diff(submit[order], prepend=np.nan) != 0)
        open_ties = (np.bincount(ties) > 1) & (np.bincount(ties, ~plain[order]) > 0)
        places = np.flatnonzero(open_ties[ties])
        names = map(id_order, ids.iloc[order[places]].tolist())
        ranked = sorted(zip(ties[places].tolist(), names, order[places].tolist(), strict=True))
        order[places] = [row for *_, row in ranked]
    return ids, order


def _task_keys(ids: pd.Series) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Keys for `np.lexsort`, and the ids that they suffice for: those such as 13 and 13_4."""
    parts = pc.split_pattern(pa.array(ids, pa.large_string()), "_", max_splits=1)
    parts = pc.list_slice(parts, 0, 2, return_fixed_size_list=True)
    keys, plain = [], np.ones(len(ids), bool)
    for half in (1, 0):
        texts = pc.list_element(parts, half)
        whole = _whole(texts)
        keys.append(np.full(len(ids), -1))
        keys[-1][whole] = np.array(texts.filter(whole).cast(pa.int64()))
        padded = pc.and_(pc.starts_with(texts, "0"), pc.not_equal(texts, "0"))
        plain &= np.array(texts.is_null()) | (whole & ~np.array(padded.fill_null(False)))
    return tuple(keys), plain


def _whole(texts: pa.Array) -> np.ndarray:
    whole = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(pc.binary_length(texts), 18))
    return np.array(whole.fill_null(False), bool)
