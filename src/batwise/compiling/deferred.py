"""Compile an inner function in as few steps as it needs, and optimise it only once.

Numba optimises each function and makes machine code for it, then does both again in every caller.
For a kernel of many small functions, that is most of the time that compiling takes.
"""

import functools
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler, compiler_machinery, typed_passes, types, untyped_passes

from batwise.compiling.lowering import KernelLowering

_KERNELS = "batwise.kernel.", "batwise.sites.kernel.", "batwise.drivers.embedded."
"""Code in these packages keeps the rules of `lowering`, and needs only `_KERNEL_PASSES`."""
_SITE_KERNEL = "_ZN7batwise5sites6kernel"
"""How its functions' names begin. It is large and full of branches, so LLVM's lowest level makes it
as fast as the highest, in a third of the time. The processors' orders need the highest."""


class _Unoptimised(codegen.JITCodeLibrary):
    """It holds none of the code that it calls, which would be copied again at every level."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """With all that it calls, for a caller that becomes machine code."""
        whole, libraries = self._final_module.clone(), [self]
        for library in libraries:
            if isinstance(library, _Unoptimised):
                libraries += [
                    n for n in dict.fromkeys(library._linking_libraries) if n not in libraries
                ]
        # Finished libraries go last, since only what has been called for is taken from them.
        for library in sorted(libraries[1:], key=lambda one: not isinstance(one, _Unoptimised)):
            own = isinstance(library, _Unoptimised)
            whole.link_in(library._final_module if own else library._get_module_for_linking(), True)
        for function in whole.functions:
            if function.linkage == binding.Linkage.external and not function.is_declaration:
                function.linkage = binding.Linkage.linkonce_odr
        return whole

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # Numba next writes a pointer into the machine code, of which there is none.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _Whole(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        module, of_a_site = self._final_module, False
        for function in module.functions:
            # Private copies can be dropped once inlined, and lose the arguments that they ignore.
            if function.linkage == binding.Linkage.linkonce_odr and "batwise" in function.name:
                function.linkage = binding.Linkage.internal
            if function.name.startswith(_SITE_KERNEL):
                of_a_site = True
                if b"alwaysinline" not in b" ".join(function.attributes):
                    function.add_function_attribute("noinline")
        if of_a_site:
            tuning = binding.PipelineTuningOptions(speed_level=1)
            tuning.loop_vectorization = True
            tuning.loop_unrolling = tuning.loop_interleaving = False
            passes = binding.create_pass_builder(self._codegen._tm, tuning)
            passes.getModulePassManager().run(module, passes)
        else:
            super()._optimize_final_module()


class _Typing:
    """A typing context that remembers its answers. Numba asks again until no type changes."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self.resolve_getattr = functools.cache(context.resolve_getattr)
        self.resolve_setattr = functools.cache(context.resolve_setattr)
        self.resolve_setitem = functools.cache(context.resolve_setitem)
        self._resolve_call = functools.cache(
            lambda function, *kinds: context.resolve_function_type(function, kinds, {})
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, kinds: Any, named: Any) -> Any:
        if named:
            return self._context.resolve_function_type(function, kinds, named)
        if getattr(function, "typing_key", None) in (min, max) and len(kinds) > 1:
            return self._context.unify_types(*map(types.unliteral, kinds))(*kinds)
        return self._resolve_call(function, *kinds)


_typing = functools.cache(_Typing)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _KernelLowering(typed_passes.NativeLowering):
    _name = "batwise_lowering"
    lowering_class = KernelLowering


_KERNEL_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    _KernelLowering,
    typed_passes.NoPythonBackend,
)
"""Numba's others are for closures, array expressions and reference counts."""


def _compiler_into(library: type) -> type:
    class Compiler(compiler.Compiler):
        def compile_extra(self, function: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

        def define_pipelines(self) -> Any:
            (passes,) = super().define_pipelines()
            if self.state.func_id.modname.startswith(_KERNELS):
                self.state.typingctx = _typing(self.state.typingctx)
                passes.passes = [(step, step.name()) for step in _KERNEL_PASSES]
                passes.finalize()
            return [passes]

    return Compiler


INNER, OUTER = _compiler_into(_Unoptimised), _compiler_into(_Whole)
