"""A table's cells as columns of text, and ways to convert such a column quickly."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from batwise.workloads.columns import Column, Layout
from batwise.workloads.errors import BadValue, LogError

TEXT = pa.large_string()
Row = tuple[int, Sequence[str]]
"""A line's number and its cells."""


@dataclass
class Cells:
    found: dict[str, Column]
    columns: dict[int, pa.ChunkedArray]
    """By position in the table: those that hold a field, and the first."""
    lines: np.ndarray
    place: str = "line {}"
    notes: list[str] = field(default_factory=list)
    """Warnings for the user."""

    @classmethod
    def of_tables(
        cls, parts: Iterable[tuple[pa.Table, np.ndarray]], found: dict[str, Column]
    ) -> "Cells":
        """Join tables, each with its line numbers, whose columns are named by position."""
        tables, lines = zip(table_of([], found), *parts, strict=True)
        table = pa.concat_tables(tables)
        columns = dict(zip(map(int, table.column_names), table.columns, strict=True))
        return cls(found, columns, np.concatenate(lines))

    @classmethod
    def of_rows(cls, rows: Iterable[Row], headings: Sequence[str]) -> "Cells":
        found, rest = Layout().locate(headings), iter(rows)
        batches = iter(lambda: list(islice(rest, 50_000)), [])
        return cls.of_tables((table_of(batch, found) for batch in batches), found)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, found: dict[str, Column]) -> "Cells":
        columns = {at: _as_text(frame.iloc[:, at]) for at in positions_of(found)}
        return cls(found, columns, np.asarray(frame.index), "row {}")

    def __contains__(self, name: str) -> bool:
        return name in self.found

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        return self.columns[self.found[name].position]

    def __setitem__(self, name: str, column: pa.ChunkedArray) -> None:
        self.columns[self.found[name].position] = column

    def drop(self, rows: np.ndarray) -> None:
        if rows.any():
            kept = pa.array(~rows)
            for position, column in self.columns.items():
                self.columns[position] = column.filter(kept)
            self.lines = self.lines[~rows]

    def describe(self, name: str, row: int, cause: object) -> str:
        cell = self[name][row].as_py().strip()
        place = self.place.format(self.lines[row])
        return f"{place}: {self.found[name].heading} {cell!r:.60} {cause}"

    def error(self, name: str, row: int, cause: object) -> LogError:
        return LogError(self.describe(name, row, cause))


def _as_text(column: pd.Series) -> pa.ChunkedArray:
    texts = column.astype(str)
    if column.dtype.kind == "f":
        texts = texts.str.removesuffix(".0")
    return pa.chunked_array(pa.array(texts.where(column.notna(), ""), TEXT))


def positions_of(found: Mapping[str, Column]) -> list[int]:
    return sorted({0, *(column.position for column in found.values())})


def table_of(rows: Sequence[Row], found: Mapping[str, Column]) -> tuple[pa.Table, np.ndarray]:
    columns = {str(at): pa.array([row[at] for _, row in rows], TEXT) for at in positions_of(found)}
    return pa.table(columns), np.array([number for number, _ in rows], "int64")


def marks(condition: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Arrow's booleans as NumPy's. A null is False."""
    return np.array(condition.fill_null(False).to_numpy(zero_copy_only=False), bool)


def floats(numbers: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Numbers, or text that spells them plainly, as floats. A null is NaN."""
    return np.array(numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


class Distinct(NamedTuple):
    """A column as its distinct values, since a log repeats itself. Each is converted once."""

    values: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "Distinct":
        encoded = pa.chunked_array(column.dictionary_encode())
        if not len(encoded):
            return cls(pa.array([], TEXT), np.empty(0, "int32"))
        codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
        return cls(encoded.chunks[-1].dictionary, codes)

    def apply(self, change: Callable[[pa.Array], pa.Array]) -> "Distinct":
        """Change the values with an Arrow function, and merge those that become the same."""
        merged = Distinct.of(change(self.values))
        return Distinct(merged.values, merged.codes[self.codes])

    def extract(self, pattern: str) -> "Distinct":
        """The group called `it` in a regular expression, or "" where that does not match."""
        return self.apply(
            lambda values: pc.struct_field(pc.extract_regex(values, pattern), "it").fill_null("")
        )

    def numbers(
        self, convert: Callable[[str], float], known: np.ndarray | None = None
    ) -> np.ndarray:
        """`known` holds a result for each value, or NaN where it is left to `convert`."""
        results = np.full(len(self.values), np.nan) if known is None else known
        left = np.flatnonzero(np.isnan(results))
        for code, text in zip(left.tolist(), self.values.take(left).to_pylist(), strict=True):
            try:
                results[code] = convert(text.strip())
            except ValueError as error:
                raise BadValue(int((self.codes == code).argmax()), str(error)) from None
        return results[self.codes]

    def categories(self, convert: Callable[[str], str] = str) -> pd.Categorical:
        converted: Any = [convert(text.strip()) for text in self.values.to_pylist()]
        codes, categories = pd.factorize(pd.Index(converted, dtype=str), sort=True)
        return pd.Categorical.from_codes(codes[self.codes], categories)
