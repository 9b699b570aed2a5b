"""Check that the private parts of Numba on which batwise relies are still as it knows them.

With another layout, compiled code would read the wrong memory. A renamed method would be left
without its override. The check compiles nothing, and takes under a millisecond.
"""

import numba
import numpy as np
from numba import types
from numba.core import codegen, compiler, datamodel, lowering, typed_passes

from batwise.errors import BatwiseError

ARRAY = ("meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides")
_METHODS = {
    codegen.JITCodeLibrary: (
        "_optimize_functions",
        "_optimize_final_module",
        "_get_module_for_linking",
    ),
    compiler.CompileResult: ("_rebuild", "_reduce"),
    lowering.Lower: (
        *("lower_block", "lower_expr", "lower_binop", "lower_getitem", "lower_setitem"),
        *(
            "_lower_call_normal",
            "_cast_var",
            "_find_singly_assigned_variable",
            "storevar",
            "alloca",
        ),
    ),
    typed_passes.NativeLowering: ("lowering_class",),
}


def check_numba() -> None:
    if getattr(numba.config, "DISABLE_JIT", False):
        raise BatwiseError("batwise's kernels cannot run as plain Python; unset NUMBA_DISABLE_JIT")
    models = datamodel.default_manager
    changed = [
        name for kind, names in _METHODS.items() for name in names if not hasattr(kind, name)
    ]
    if getattr(models[types.float64[::1]], "_fields", None) != ARRAY:
        changed.append("the layout of an array")
    record = numba.from_dtype(np.dtype([("field", "f8")]))
    if not all(models[kind].get_value_type().is_pointer for kind in (record, types.none)):
        changed.append("the layout of a record")
    if changed:
        raise BatwiseError(
            f"Numba {numba.__version__} has changed {', '.join(changed)}, on which batwise relies; "
            "install the version that batwise asks for"
        )
