"""A table's cells, as a column of text for each field of a job."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from batwise.workloads.allocator import release_memory
from batwise.workloads.errors import LogError
from batwise.workloads.tables.columns import Column, Layout
from batwise.workloads.tables.texts import LONG_TEXT, TEXT, Distinct

Row = tuple[int, Sequence[str]]
"""A line's number and its cells."""
_REPEATS = 3


@dataclass
class Cells:
    found: dict[str, Column]
    columns: dict[int, pa.ChunkedArray]
    """By position in the table: those that hold a field, and the first.

    One that repeats itself is kept as Arrow's dictionary, in a fraction of the memory.
    """
    lines: np.ndarray
    place: str = "line {}"
    notes: list[str] = field(default_factory=list)
    """Warnings for the user."""

    @classmethod
    def of_tables(
        cls, parts: Iterable[tuple[pa.Table, np.ndarray]], found: dict[str, Column]
    ) -> "Cells":
        """Join tables, each with its line numbers, whose columns are named by position."""
        chunks: dict[int, list[pa.Array]] = {at: [] for at in positions_of(found)}
        lines = [np.zeros(0, "int32")]
        for table, numbers in parts:
            lines.append(numbers.astype("int32"))
            for at, its in chunks.items() if len(table) else ():
                chunk = table[str(at)].combine_chunks()
                its.append(_compacted(chunk, its) if at else chunk)
        columns = {at: pa.chunked_array(its, None if its else TEXT) for at, its in chunks.items()}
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
        return self.columns[self.found[name].position].cast(TEXT)

    def distinct(self, name: str) -> Distinct:
        return Distinct.of(self.columns[self.found[name].position])

    def some(self, name: str, rows: slice) -> pa.ChunkedArray:
        return self.columns[self.found[name].position][rows].cast(TEXT)

    def repeats(self, name: str) -> bool:
        return self.columns[self.found[name].position].type != TEXT

    def distinct_if_repeating(self, name: str) -> Distinct:
        """As `distinct`, but a column that does not repeat itself is not searched for copies."""
        if self.repeats(name):
            return self.distinct(name)
        return Distinct(self[name], np.arange(len(self.lines)))

    def __setitem__(self, name: str, column: pa.ChunkedArray) -> None:
        self.columns[self.found[name].position] = column

    def drop(self, rows: np.ndarray) -> None:
        if rows.any():
            kept = pa.array(~rows)
            for position, column in self.columns.items():
                self.columns[position] = column.filter(kept)
            self.lines = self.lines[~rows]

    def release(self, *names: str) -> None:
        """Free the text of fields that have been read, unless another field is in its column."""
        needed = {column.position for name, column in self.found.items() if name not in names}
        self.columns = {at: column for at, column in self.columns.items() if at in needed}
        release_memory(len(self.lines))

    def describe(self, name: str, row: int, cause: object) -> str:
        cell = self[name][row].as_py().strip()
        place = self.place.format(self.lines[row])
        return f"{place}: {self.found[name].heading} {cell!r:.60} {cause}"

    def error(self, name: str, row: int, cause: object) -> LogError:
        return LogError(self.describe(name, row, cause))


def _compacted(chunk: pa.Array, earlier: list[pa.Array]) -> pa.Array:
    """As a dictionary, if the column's first chunk repeats itself."""
    if earlier and earlier[0].type == TEXT:
        return chunk
    encoded = chunk.dictionary_encode()
    return encoded if earlier or _REPEATS * len(encoded.dictionary) < len(chunk) else chunk


def _as_text(column: pd.Series) -> pa.ChunkedArray:
    texts = column.astype(str)
    if column.dtype.kind == "f":
        texts = texts.str.removesuffix(".0")
    return pa.chunked_array(pa.array(texts.where(column.notna(), ""), LONG_TEXT)).cast(TEXT)


def positions_of(found: Mapping[str, Column]) -> list[int]:
    return sorted({0, *(column.position for column in found.values())})


def table_of(rows: Sequence[Row], found: Mapping[str, Column]) -> tuple[pa.Table, np.ndarray]:
    columns = {str(at): pa.array([row[at] for _, row in rows], TEXT) for at in positions_of(found)}
    return pa.table(columns), np.array([number for number, _ in rows], "int64")
