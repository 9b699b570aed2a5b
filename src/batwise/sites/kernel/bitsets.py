"""Sets of nodes, 64 to a word."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from batwise.compiling.decorators import inlined
from batwise.compiling.native import intrinsic, repeated


def words_for(nodes: int) -> int:
    return (nodes + 63) // 64


def of(members: np.ndarray) -> np.ndarray:
    """The set of the positions at which `members` is true."""
    padded = np.zeros(64 * words_for(len(members)), bool)
    padded[: len(members)] = members
    return np.packbits(padded, bitorder="little").view(np.int64)


@intrinsic
def lowest(_: Any, bits: Any) -> Any:
    """The position of a word's lowest set bit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.int64), generate


@intrinsic
def ones(_: Any, bits: Any) -> Any:
    """How many of a word's bits are set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), generate


@intrinsic
def rest(_: Any, bits: Any) -> Any:
    """A word without its lowest set bit. Numba's own subtraction may not overflow."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.and_(values[0], builder.sub(values[0], ir.Constant(ir.IntType(64), 1)))

    return types.int64(types.int64), generate


def _word_of(context: Any, builder: Any, table: Any, values: Any) -> Any:
    """Generate the load of one word's 64 cells in one row of a table, as a vector."""
    array = context.make_array(table)(context, builder, values[0])
    width = builder.extract_value(array.shape, 1)
    first = builder.add(builder.mul(values[1], width), builder.shl(values[2], width.type(6)))
    vector = ir.VectorType(context.get_data_type(table.dtype), 64)
    cells = builder.bitcast(builder.gep(array.data, [first]), vector.as_pointer())
    return builder.load(cells, align=table.dtype.bitwidth // 8)


@intrinsic
def at_least(_: Any, table: Any, row: Any, word: Any, least: Any) -> Any:
    """The nodes of a word whose whole number in a row of a table is at least this."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, bound = _word_of(context, builder, table, values), repeated(builder, values[3], 64)
        return builder.bitcast(builder.icmp_signed(">=", cells, bound), ir.IntType(64))

    return types.int64(table, types.int64, types.int64, table.dtype), generate


@intrinsic
def at_most(_: Any, table: Any, row: Any, word: Any, most: Any) -> Any:
    """The nodes of a word whose time in a row of a table is at most this."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, bound = _word_of(context, builder, table, values), repeated(builder, values[3], 64)
        return builder.bitcast(builder.fcmp_ordered("<=", cells, bound), ir.IntType(64))

    return types.int64(table, types.int64, types.int64, table.dtype), generate


@intrinsic
def earliest(_: Any, table: Any, row: Any, word: Any, bits: Any) -> Any:
    """The least of some nodes' times in a row of a table, or infinity."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, lanes = _word_of(context, builder, table, values), ir.IntType(32)
        chosen = builder.bitcast(values[3], ir.VectorType(ir.IntType(1), 64))
        cells = builder.select(chosen, cells, cells.type([np.inf] * 64))
        while half := cells.type.count // 2:
            low, high = (
                builder.shuffle_vector(
                    cells, cells, ir.VectorType(lanes, half)([*range(n, n + half)])
                )
                for n in (0, half)
            )
            cells = builder.select(builder.fcmp_ordered("<", low, high), low, high)
        return builder.extract_element(cells, lanes(0))

    return types.float64(table, types.int64, types.int64, types.int64), generate


@intrinsic
def ahead_by(_: Any, table: Any, row: Any, word: Any, other: Any, least: Any, gap: Any) -> Any:
    """The nodes of a word for which `max(table[row], least) + gap < other[0]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, floor = _word_of(context, builder, table, values), repeated(builder, values[4], 64)
        cells = builder.select(builder.fcmp_ordered(">", cells, floor), cells, floor)
        cells = builder.fadd(cells, repeated(builder, values[5], 64))
        others = _word_of(context, builder, other, (values[3], values[1].type(0), values[2]))
        return builder.bitcast(builder.fcmp_ordered("<", cells, others), ir.IntType(64))

    return types.int64(table, types.int64, types.int64, other, *[table.dtype] * 2), generate


@inlined
def span(word: int, first: int, stop: int) -> int:
    """The nodes from `first` up to `stop` that are in a word, which has some of them."""
    low, high = max(first - 64 * word, 0), min(stop - 64 * word, 64)
    return np.int64(np.uint64(-1) >> np.uint64(64 - high + low) << np.uint64(low))  # type: ignore


@inlined
def has(members: np.ndarray, node: int) -> bool:
    return members[node >> 6] >> (node & 63) & 1 != 0


@inlined
def clear(members: np.ndarray) -> None:
    for word in range(len(members)):
        members[word] = 0


@inlined
def put(members: np.ndarray, node: int, present: bool) -> None:
    bit = 1 << (node & 63)
    members[node >> 6] = (members[node >> 6] | bit) if present else (members[node >> 6] & ~bit)


@inlined
def size(members: np.ndarray) -> int:
    total = 0
    for word in range(len(members)):
        total += ones(members[word])
    return total


@inlined
def shared(first: np.ndarray, second: np.ndarray) -> int:
    """How many nodes are in both."""
    total = 0
    for word in range(len(first)):
        total += ones(first[word] & second[word])
    return total


@inlined
def intersect(target: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for word in range(len(target)):
        target[word] = first[word] & second[word]


@inlined
def remove(target: np.ndarray, removed: np.ndarray) -> None:
    for word in range(len(target)):
        target[word] &= ~removed[word]


@inlined
def copy(target: np.ndarray, source: np.ndarray) -> None:
    for word in range(len(target)):
        target[word] = source[word]
