"""The steps from a loop's bytecode to its machine code.

numba would optimise each callee and make machine code of it, and then do so again in every caller
and in the wrapper that Python calls. Here a loop is optimised once, together with its pieces.
"""

import functools
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, ir_utils, ssa, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.registry import cpu_target

from onlinefc.engine.compiler import calls
from onlinefc.engine.compiler.lowering import Lower
from onlinefc.garbage import no_collection


class _LoopLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        if module.name == "wrapper":  # it only unpacks the arguments from Python
            for function in module.functions:
                if not function.is_declaration:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(3)
        # Most loops here are short, so unrolling them slows both the compiler and the code.
        options.loop_vectorization, options.loop_unrolling = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _PieceLibrary(_LoopLibrary):
    """Only ever linked into others."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Typing(typed_passes.NopythonTypeInference):  # type: ignore[misc]
    """Three of numba's passes, without the study of lifetimes that follows each."""

    _name = "onlinefc_typing"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = ssa.reconstruct_ssa(state.func_ir)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        super().run_pass(state)
        state.func_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
        return True


class _Lifetimes(typed_passes.IRLegalization):  # type: ignore[misc]
    """Only a loop that makes or returns an array counts references."""

    _name = "onlinefc_lifetimes"

    def run_pass(self, state: Any) -> bool:
        made = [
            signature.return_type
            for call, signature in state.calltypes.items()
            if signature and getattr(call, "op", "") not in ("getitem", "static_getitem")
        ]
        models = map(state.targetctx.data_model_manager.lookup, {*made, state.return_type})
        state.targetctx.enable_nrt &= any(model.contains_nrt_meminfo() for model in models)
        return bool(state.targetctx.enable_nrt and super().run_pass(state))


class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "onlinefc_lowering"
    lowering_class = Lower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    *map(register_pass(mutates_CFG=True, analysis_only=False), (_Typing, _Lifetimes, _Lowering)),
    typed_passes.NoPythonBackend,
)


class LoopCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """It knows no closures, comprehensions, generators or `with`."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        with no_collection():
            return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        state, passes = self.state, PassManager("onlinefc")
        state.typingctx = state.targetctx.typing_context = calls.CONTEXT
        library = _PieceLibrary if state.flags.no_compile else _LoopLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


def define_piece(function: Callable[..., Any], is_inlined: bool) -> None:
    """Let loops call a function, with positional arguments."""

    @functools.cache
    def piece_for(*kinds: Any) -> Any:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.forceinline = "numpy", is_inlined
        contexts = cpu_target.typing_context, cpu_target.target_context
        return LoopCompiler(*contexts, None, kinds, None, flags, {}).compile_extra(function)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        piece = piece_for(*signature.args)
        context.add_linking_libs([piece.library])
        return context.call_internal(builder, piece.fndesc, signature, values)

    calls.define(function, lambda *kinds: piece_for(*kinds).signature.return_type, generate)
