"""What compiled code needs and Numba has no plain spelling for."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its own annotations count the typing context as an argument

NONE = -1
"""In place of a job, a host or a position."""

TICK = 0.5e-6
"""Times count to the microsecond, as in Batsim. Closer ones are equal: 0.1 + 0.2 is 0.3."""


def layout(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def record(dtype: np.dtype) -> Any:
    """Named, mutable scalars. Compiled code gets them by reference."""
    return np.zeros(1, dtype)[0]


@intrinsic
def move(_: Any, array: Any, source: Any, target: Any, count: Any) -> Any:
    """`array[target:target + count] = array[source:source + count]`, with no temporary copy."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        view = context.make_array(array)(context, builder, values[0])
        start, end = (builder.gep(view.data, [index]) for index in values[1:3])
        cgutils.raw_memmove(builder, end, start, values[3], view.itemsize)

    return types.void(array, types.intp, types.intp, types.intp), generate


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at `address`, which returns a float.

    An address is a plain integer, so one cached kernel serves every order, a user's too.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        passed = cgutils.unpack_tuple(builder, values[1])
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in passed])
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), passed)

    return types.float64(types.intp, arguments), generate


def repeated(builder: Any, value: Any, count: int) -> Any:
    """Inside an intrinsic, generate a vector of so many copies of a value."""
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), count)(None))
