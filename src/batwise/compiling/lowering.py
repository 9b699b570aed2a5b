"""Turn a kernel's commonest operations into LLVM's instructions, in far fewer than Numba does.

A kernel counts no references, raises nothing, and never indexes an array from its end. Nor does it
see one piece of memory as two types, so LLVM is told that a store to one leaves the others alone.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, lowering
from numba.core import ir as steps
from numba.cpython import builtins

from batwise.compiling.internals import ARRAY

_DATA, _SHAPE = ARRAY.index("data"), ARRAY.index("shape")
_WORD = ir.IntType(64)
_EXTREMES = {min: operator.lt, max: operator.gt}
_OPERATIONS: dict[Any, Any] = {}


class KernelLowering(lowering.Lower):
    def lower_block(self, block: Any) -> None:
        for step in block.body:
            self.loc = step.loc
            if isinstance(step, steps.Assign):
                name = step.target.name
                self.storevar(self.lower_assign(self.typeof(name), step), name)
            elif not self._set_field(step):
                self.lower_inst(step)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def alloca(self, name: str, kind: Any) -> Any:
        with self.builder.goto_entry_block():
            return self.builder.alloca(self.context.get_value_type(kind))

    def lower_expr(self, kind: Any, code: Any) -> Any:
        if code.op == "getattr" and (field := self._field(code.value, code.attr)):
            return self._load(*field, kind)
        return super().lower_expr(kind, code)

    def lower_binop(self, kind: Any, code: Any, operation: Any) -> Any:
        if operation is operator.pow:  # a constant power becomes a product
            return super().lower_binop(kind, code, operation)
        signature = self.fndesc.calltypes[code]
        values = [*map(self._cast_var, (code.lhs, code.rhs), signature.args)]
        typing, key = self.context.typing_context, (operation, signature.args)
        if key not in _OPERATIONS:
            function = typing.resolve_value_type(operation)
            _OPERATIONS[key] = function, function.get_call_type(typing, signature.args, {})
        value = self.context.get_function(*_OPERATIONS[key])(self.builder, values)
        return self.context.cast(self.builder, value, signature.return_type, kind)

    def lower_getitem(self, kind: Any, code: Any, array: Any, index: Any, signature: Any) -> Any:
        if not self._is_direct(signature):
            return super().lower_getitem(kind, code, array, index, _unsigned(signature))
        item, pointer = signature.return_type, self._item(array, index)
        if isinstance(item, types.Record):
            return pointer
        return self._load(pointer, item, str(item), kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if self._is_direct(signature) and _is_scalar(item := signature.args[0].dtype):
            return self._store(self._item(array, index), item, str(item), value)
        return super().lower_setitem(array, index, value, _unsigned(signature))

    def _lower_call_normal(self, function: Any, code: Any, signature: Any) -> Any:
        key, kinds = getattr(function, "typing_key", None), [self.typeof(v.name) for v in code.args]
        if key is len and isinstance(kinds[0], types.Array):
            return self.builder.extract_value(self.loadvar(code.args[0].name), (_SHAPE, 0))
        if key is bool and kinds == [types.boolean]:
            return self.loadvar(code.args[0].name)
        if key in _EXTREMES and len(kinds) > 1:
            values = [self.loadvar(given.name) for given in code.args]
            return builtins.do_minmax(self.context, self.builder, kinds, values, _EXTREMES[key])
        if isinstance(function, types.Dispatcher) and not self.context.enable_boundscheck:
            values = self.fold_call_args(function, signature, code.args, code.vararg, code.kws)
            return self._call(function.dispatcher.overloads[signature.args], values)
        return super()._lower_call_normal(function, code, signature)

    def _call(self, callee: Any, values: list[Any]) -> Any:
        """Without Numba's tests for an exception."""
        context, builder, described = self.context, self.builder, callee.fndesc
        context.add_linking_libs([callee.library])
        function = context.declare_function(builder.module, described)
        with builder.goto_entry_block():
            result, failure = (builder.alloca(given.type.pointee) for given in function.args[:2])
        values = context.get_arg_packer(described.argtypes).as_arguments(builder, values)
        builder.call(function, [result, failure, *values])
        return context.get_returned_value(builder, described.restype, builder.load(result))

    def _is_direct(self, signature: Any) -> bool:
        """Whether it names one item of a contiguous array, by an index that needs no check."""
        array, index = signature.args[:2]
        if not isinstance(array, types.Array) or self.context.enable_boundscheck:
            return False
        indices = getattr(index, "types", [index])
        whole = all(map(_is_from_the_front, indices))
        return whole and len(indices) == array.ndim and array.layout == "C"

    def _item(self, array: Any, index: Any) -> Any:
        builder, cast, kind = self.builder, self.context.cast, self.typeof(index.name)
        array, index = self.loadvar(array.name), self.loadvar(index.name)
        if hasattr(kind, "types"):
            indices, place = cgutils.unpack_tuple(builder, index), _WORD(0)
            for axis, (one, its) in enumerate(zip(indices, kind, strict=True)):
                place = builder.mul(place, builder.extract_value(array, (_SHAPE, axis)))
                place = builder.add(place, cast(builder, one, its, types.intp))
        else:
            place = cast(builder, index, kind, types.intp)
        return builder.gep(builder.extract_value(array, _DATA), [place], inbounds=True)

    def _field(self, record: Any, name: str) -> tuple[Any, Any, str] | None:
        """A record's number: where it is, its type, and a name that no other field has."""
        kind = self.typeof(record.name)
        if not (isinstance(kind, types.Record) and _is_scalar(item := kind.typeof(name))):
            return None
        place = _WORD(0), _WORD(kind.offset(name))
        first = self.builder.gep(self.loadvar(record.name), place, inbounds=True)
        pointer = self.builder.bitcast(first, self.context.get_data_type(item).as_pointer())
        return pointer, item, f"{name} of {' '.join(kind.fields)}"

    def _set_field(self, step: Any) -> bool:
        field = isinstance(step, steps.SetAttr) and self._field(step.target, step.attr)
        if field:
            self._store(*field, step.value)
        return bool(field)

    def _load(self, pointer: Any, item: Any, name: str, wanted: Any) -> Any:
        data = self._kept_apart(self.builder.load(pointer, align=1), name)
        value = self.context.data_model_manager[item].from_data(self.builder, data)
        return self.context.cast(self.builder, value, item, wanted)

    def _store(self, pointer: Any, item: Any, name: str, value: Any) -> None:
        model = self.context.data_model_manager[item]
        data = model.as_data(self.builder, self._cast_var(value, item))
        self._kept_apart(self.builder.store(data, pointer, align=1), name)

    def _kept_apart(self, access: Any, name: str) -> Any:
        """Mark a load or a store as apart from those with other names."""
        node = self.builder.module.add_metadata
        kind = node([name, node(["batwise"]), _WORD(0)])
        access.set_metadata("tbaa", node([kind, kind, _WORD(0)]))
        return access


def _is_scalar(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Float | types.Boolean)


def _is_from_the_front(index: Any) -> bool:
    return isinstance(index, types.Integer) and getattr(index, "literal_value", 0) >= 0


def _unsigned(signature: Any) -> Any:
    """So that Numba adds no test for a negative index, and a bounds check refuses one."""
    array, index, *value = signature.args
    if not isinstance(array, types.Array):
        return signature
    indices = [
        types.uintp if _is_from_the_front(one) else one for one in getattr(index, "types", [index])
    ]
    return signature.replace(
        args=(array, types.Tuple(indices) if hasattr(index, "types") else indices[0], *value)
    )
