"""A kernel's short cuts through the compiler give what Python and NumPy would."""

import numba
import numpy as np
import pytest

from batwise.compiling.decorators import compiled
from batwise.compiling.native import layout
from batwise.kernel import heap

ITEM = layout(flag="?", small="i1", count="i4", share="f4", time="f8")


def in_a_kernel(function):
    function.__module__ = "batwise.kernel.example"
    namespace = function.__globals__ | {"__name__": function.__module__}
    return compiled(type(function)(function.__code__, namespace, function.__name__))


def _fields(items):
    first, other = items[0], items[1]
    first.flag, first.small, first.share = first.count > 2, -first.count, first.time / 4
    other.count += first.small
    items[2] = other
    other.time = min(first.time, first.share, 7) + max(other.count, -10)
    return items[2].count * first.flag


def _cells(table, same, row):
    table[row, 2] = 5
    same[1, 2] += 1
    table[0, len(table[0]) - 1] = table[row, 2] // -4
    return table[row, 2] + table[0, :][-1]


def test_fields_keep_their_widths_and_a_copy_sees_earlier_stores():
    items = np.array([(False, 0, 3, 0, 10.0), (False, 0, 1, 0, 0), (True, 1, 1, 1, 1)], ITEM)
    assert in_a_kernel(_fields)(items) == -2
    assert items.tolist() == [(True, -3, 3, 2.5, 10), (False, 0, -2, 0, 0.5), (False, 0, -2, 0, 0)]


@pytest.mark.parametrize("order", "CF")
def test_two_names_for_one_table_see_each_others_stores(order):
    table = np.zeros((2, 4), np.int32, order)
    assert in_a_kernel(_cells)(table, table, np.int8(1)) == 4
    assert table.tolist() == [[0, 0, 0, -2], [0, 0, 6, 0]]


def test_a_function_that_numba_compiles_as_usual_gets_all_that_a_kernels_function_calls():
    @numba.njit
    def second_without(order, job):
        for number, key in enumerate((3.0, 1.0, 2.0, 4.0)):
            heap.push(order, key, number)
        heap.discard(order, job)
        heap.pop(order)
        return heap.pop(order)

    assert second_without(heap.new(5), 2) == 0
