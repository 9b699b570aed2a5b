"""Optimise an inner function once, as part of the function that Python calls.

Numba optimises each function and makes machine code for it, then does both again in every caller.
For a kernel of many small functions, that is most of the time that compiling takes.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler


class _Unoptimised(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # Numba next writes a pointer into the machine code, of which there is none.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _Whole(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # Private copies can be dropped once inlined, and lose the arguments that they ignore.
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr and "batwise" in function.name:
                function.linkage = binding.Linkage.internal
        super()._optimize_final_module()


def _compiler_into(library: type) -> type:
    class Compiler(compiler.Compiler):
        def compile_extra(self, function: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    return Compiler


INNER, OUTER = _compiler_into(_Unoptimised), _compiler_into(_Whole)
