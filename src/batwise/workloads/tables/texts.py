"""Test and convert a whole column of text at once.

A regular expression takes about 100 ns for a cell, and a look at a cell's first byte about 3 ns,
so the readers narrow a column down with the one before they use the other.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from batwise.workloads.errors import BadValue

TEXT = pa.string()
"""Of a chunk of cells. A whole column in one piece may pass its 2 GiB, and so is `LONG_TEXT`."""
LONG_TEXT = pa.large_string()
Texts: TypeAlias = pa.Array | pa.ChunkedArray


def marks(condition: Texts) -> np.ndarray:
    """Arrow's booleans as NumPy's. A null is False."""
    whole = condition.combine_chunks() if isinstance(condition, pa.ChunkedArray) else condition
    return (whole.fill_null(False) if whole.null_count else whole).to_numpy(zero_copy_only=False)


def floats(numbers: Texts) -> np.ndarray:
    """Numbers, or text that spells them plainly, as floats. A null is NaN."""
    return numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def initials(column: Texts) -> np.ndarray:
    """The first byte of each cell; 0 for an empty one."""
    parts = [
        content.take(edges[:-1], mode="clip") * (edges[1:] > edges[:-1])
        for edges, content in _buffers(column)
    ]
    return np.concatenate([np.empty(0, np.uint8), *parts])


def is_digit(characters: np.ndarray) -> np.ndarray:
    return characters - ord("0") < 10


def holds(column: Texts, character: str) -> bool:
    """Whether any cell holds this character."""
    parts = (content[edges[0] : edges[-1]] for edges, content in _buffers(column))
    return any((part == ord(character)).any() for part in parts)


def matching(column: Texts, pattern: str, among: np.ndarray | None = None) -> np.ndarray:
    """The cells that hold a regular expression. A cheaper test may say which to look `among`."""
    if among is None:
        return marks(pc.match_substring_regex(column, pattern))
    found = among.copy()
    if among.any():
        found[among] = matching(column.filter(among), pattern)
    return found


def trimmed(column: Texts) -> Texts:
    """The column without white space around its cells."""
    parts = (content[edges[0] : edges[-1]] for edges, content in _buffers(column))
    plain = all(part.view(np.int8).min(initial=127) > ord(" ") for part in parts)
    return column if plain else pc.utf8_trim_whitespace(column)


def _buffers(column: Texts) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each chunk, where its cells begin and end, and the bytes that these places are in."""
    for chunk in getattr(column, "chunks", [column]):
        if len(chunk):
            _, edges, content = chunk.buffers()
            size = 4 if chunk.type == TEXT else 8
            places = np.frombuffer(edges, f"i{size}", len(chunk) + 1, chunk.offset * size)
            yield places, np.frombuffer(content if content and content.size else b" ", np.uint8)


class Distinct(NamedTuple):
    """A column as its distinct values, since a log repeats itself. Each is converted once."""

    values: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, column: Texts) -> "Distinct":
        if not len(column):
            return cls(pa.array([], TEXT), np.empty(0, "int32"))
        if pa.types.is_dictionary(column.type):  # which may have values of rows that are gone
            encoded = column.unify_dictionaries()
            used = cls.of(pa.chunked_array([chunk.indices for chunk in encoded.chunks]))
            return cls(encoded.chunks[0].dictionary.take(used.values), used.codes)
        encoded = pa.chunked_array(column.dictionary_encode())
        codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
        return cls(encoded.chunks[-1].dictionary, codes)

    def apply(self, change: Callable[[pa.Array], pa.Array]) -> "Distinct":
        """Change the values with an Arrow function, and merge those that become the same."""
        merged = Distinct.of(change(self.values))
        return Distinct(merged.values, merged.codes.take(self.codes))

    def extract(self, pattern: str) -> "Distinct":
        """The group called `it` in a regular expression, or "" where that does not match."""
        return self.apply(
            lambda values: pc.struct_field(pc.extract_regex(values, pattern), "it").fill_null("")
        )

    def numbers(
        self, convert: Callable[[str], float], known: np.ndarray | None = None
    ) -> np.ndarray:
        """Each cell as a number. `known` has each value's, or NaN where it is left to `convert`."""
        results = np.full(len(self.values), np.nan) if known is None else known
        left = np.flatnonzero(np.isnan(results))
        for code, text in zip(left.tolist(), self.values.take(left).to_pylist(), strict=True):
            try:
                results[code] = convert(text.strip())
            except ValueError as error:
                raise BadValue(int((self.codes == code).argmax()), str(error)) from None
        return results.take(self.codes)

    def categories(self, convert: Callable[[str], str] = str) -> pd.Categorical:
        converted: Any = [convert(text.strip()) for text in self.values.to_pylist()]
        codes, categories = pd.factorize(pd.Index(converted, dtype=str), sort=True)
        return pd.Categorical.from_codes(codes, categories).take(self.codes)
