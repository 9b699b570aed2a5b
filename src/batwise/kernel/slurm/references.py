"""Pass the kernel, and any part of it, from one compiled function to the next as one address.

Numba passes a named tuple as all the words of all its arrays. For a kernel of seventy arrays that
made compiling several times slower. A reference has the tuple's fields, and loads only those read.
"""

import functools
import hashlib
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

from batwise.kernel.compile_cache import _spelled
from batwise.kernel.ledger import Ledger
from batwise.kernel.pinning import Pinned, type_of


class ByReference(tuple[Any, ...]):
    """A named tuple that compiled code gets as a `Reference`. It is pinned as a record would be."""

    ledger: Ledger
    _numba_type_: Any
    _pinned: Pinned

    def __new__(cls, state: Any) -> "ByReference":
        pinned = Pinned(state)
        self = super().__new__(cls, [pinned._words.view([("word", np.intp)])[0]])
        self.ledger, self._pinned = state.ledger, pinned
        self._numba_type_ = _reference_to(type_of(state))
        return self


extending.typeof_impl.register(ByReference)(lambda value, _: value._numba_type_)


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        digest = hashlib.sha256(repr(_spelled(target)).encode()).hexdigest()[:12]
        super().__init__(f"{target.instance_class.__name__}_{digest}")


_reference_to = functools.cache(Reference)
extending.register_model(Reference)(extending.models.OpaqueModel)


def _field(reference: Reference, name: str) -> Any:
    kind = reference.target[reference.target.fields.index(name)]
    # Orders and predictors are compiled for the ledger itself.
    nested = isinstance(kind, types.BaseNamedTuple) and kind.instance_class is not Ledger
    return Reference(kind) if nested else kind


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return _field(reference, name) if name in reference.target.fields else None


def _pointer(context: Any, builder: Any, reference: Reference, address: Any) -> Any:
    return builder.bitcast(address, context.get_value_type(reference.target).as_pointer())


def _load(builder: Any, pointer: Any) -> Any:
    """The words of a pinned state never change, so LLVM may keep them in registers."""
    loaded = builder.load(pointer)
    loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


@extending.lower_getattr_generic(Reference)
def _get(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    whole = _pointer(context, builder, reference, address)
    field = cgutils.gep_inbounds(builder, whole, 0, reference.target.fields.index(name))
    if isinstance(_field(reference, name), Reference):
        return builder.bitcast(field, address.type)
    return _load(builder, field)
