"""The vector operation that the network spends its time in, which Numba does not find itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from batwise.kernel.native import intrinsic
from batwise.prediction.runtime.forecast.features import GUESSES


@intrinsic
def add_rows(_: Any, out: Any, rows: Any, factors: Any, count: Any) -> Any:
    """For each `row` below `count` in turn, `out += factors[row] * rows[row]`.

    All are flat arrays of singles, and a row has GUESSES. The sums round as a plain loop's would.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), GUESSES)
        first = ir.Constant(ir.VectorType(ir.IntType(32), GUESSES), None)
        target, source, scalars = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:3], values, strict=False)
        )
        target, source = (builder.bitcast(data, vector.as_pointer()) for data in (target, source))
        total = cgutils.alloca_once_value(builder, builder.load(target, align=4))
        with cgutils.for_range(builder, values[3]) as loop:
            factor = builder.load(builder.gep(scalars, [loop.index]))
            factor = builder.insert_element(ir.Constant(vector, None), factor, ir.IntType(32)(0))
            row = builder.load(builder.gep(source, [loop.index]), align=4)
            product = builder.fmul(builder.shuffle_vector(factor, factor, first), row)
            builder.store(builder.fadd(builder.load(total), product), total)
        builder.store(builder.load(total), target, align=4)

    singles = types.float32[::1]
    return types.void(singles, singles, singles, types.intp), generate
