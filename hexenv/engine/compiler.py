"""Numba's compiler, cut down to what kernels need. All use of its internals is here or in `cache`.

It differs from `numba.njit` in these ways:

- A helper is only translated. It is optimised once, as part of each kernel that calls it.
- There are no closures, generators, `with`, `try` or array expressions, and so no passes for them.
- Array indices count only from the front. Testing each for being negative costs a few
  instructions, and keeps many loops from becoming vector code. A negative index is a fault like
  any other out of range, and `NUMBA_BOUNDSCHECK=1` reports it.
"""

import gc
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, reduce
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import compiler, ir, lowering, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.types.functions import BaseFunction
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin


def register_helper(function: Callable[..., Any], attribute: str | None) -> None:
    """Let compiled code call `function` with positional arguments. Integers arrive as int64.

    `attribute` is LLVM's `alwaysinline` or `noinline`, or `None` to leave that choice to it.
    """

    @cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        return _translate(function, arguments, attribute)

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            widened = tuple(map(_widen, arguments))
            result = types.unliteral(translated(widened).signature.return_type)
            return None if keywords else result(*widened)

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = translated(signature.args)
        context.add_linking_libs([target.library, *target.library.needs])
        result = context.call_internal(builder, target.fndesc, target.signature, arguments)
        return context.cast(builder, result, target.signature.return_type, signature.return_type)


def _translate(function: Callable[..., Any], arguments: Any, attribute: str | None) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False
    flags.error_model = "numpy"
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _HelperLibrary(target.codegen(), function.__qualname__, attribute)
    return compiler.compile_extra(
        typing, target, function, arguments, None, flags, {}, library, Pipeline
    )


def _widen(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        if self.state.library is None:
            codegen, name = self.state.targetctx.codegen(), self.state.func_id.func_qualname
            self.state.library = _KernelLibrary(codegen, name)
            self.state.library.enable_object_caching()
        passes = PassManager("hexenv")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.RewriteSemanticConstants,
            untyped_passes.DeadBranchPrune,
            untyped_passes.GenericRewrites,
            _SelectExtremes,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            _Lowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(step)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        with _collector_paused(), _signatures_remembered():
            return super().compile_extra(function)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes many objects and little garbage, so collecting only slows it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


_resolve_call = BaseFunction.get_call_type
_SIGNATURES: dict[Any, Any] = {}


def _resolve_call_once(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    key = id(function), tuple(arguments), tuple(keywords.items())
    if key not in _SIGNATURES:
        _SIGNATURES[key] = function, _resolve_call(function, context, arguments, keywords)
    return _SIGNATURES[key][1]


@contextmanager
def _signatures_remembered() -> Iterator[None]:
    """Numba tries dozens of templates at each `+`. Its compiler lock keeps this from other code."""
    before, BaseFunction.get_call_type = BaseFunction.get_call_type, _resolve_call_once
    try:
        yield
    finally:
        BaseFunction.get_call_type = before


def _extreme(beats: Callable[[Any, Any], bool]) -> Any:
    def typed(typing: Any, *numbers: Any) -> Any:
        kind = typing.unify_types(*map(types.unliteral, numbers))

        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            compare = context.get_function(beats, types.boolean(kind, kind))
            values = (
                context.cast(builder, builder.extract_value(arguments[0], index), given, kind)
                for index, given in enumerate(numbers)
            )
            return reduce(lambda a, b: builder.select(compare(builder, (b, a)), b, a), values)

        return kind(types.StarArgTuple.from_types(numbers)), emit

    return intrinsic(typed)


_EXTREMES = {id(min): _extreme(operator.lt), id(max): _extreme(operator.gt)}


@register_pass(mutates_CFG=False, analysis_only=False)
class _SelectExtremes(FunctionPass):
    """`min` and `max` of numbers as instructions. Numba compiles a function for each use."""

    _name = "hexenv_select_extremes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                source = assignment.value
                if isinstance(source, ir.Global) and id(source.value) in _EXTREMES:
                    source.name, source.value = "extreme", _EXTREMES[id(source.value)]
        return True


class _Lower(lowering.Lower):
    def lower_getitem(self, kind: Any, node: Any, array: Any, index: Any, signature: Any) -> Any:
        return super().lower_getitem(kind, node, array, index, _with_unsigned_index(signature))

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        return super().lower_setitem(array, index, value, _with_unsigned_index(signature))

    def incref(self, _kind: Any, _value: Any) -> None:
        """Nothing is reference-counted."""

    decref = incref


def _with_unsigned_index(signature: Any) -> Any:
    array, index, *value = signature.args
    if not isinstance(array, types.Array):
        return signature
    return signature.replace(args=(array, _unsigned(index), *value))


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(part) for part in index])
    return types.uint64 if isinstance(index, types.Integer) else index


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "hexenv_lowering"
    lowering_class = _Lower


class _HelperLibrary(JITCodeLibrary):
    """One helper's unoptimised code. `needs` has the libraries of all that it may call."""

    def __init__(self, codegen: Any, name: str, attribute: str | None) -> None:
        super().__init__(codegen, name)
        self._attribute = attribute
        self.needs: dict[Any, None] = {}

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if self._attribute and not function.is_declaration:
                function.attributes.add(self._attribute)
        super().add_ir_module(module)

    def add_linking_library(self, library: Any) -> None:
        self.needs[library] = None

    def _optimize_functions(self, _module: Any) -> None:
        """Leave that to the kernel."""

    def finalize(self) -> None:
        self._shared_module, self._finalized = self._final_module, True
        for function in self.get_defined_functions():
            function.linkage = "weak_odr"


class _KernelLibrary(JITCodeLibrary):
    """A kernel and its helpers, optimised in one run."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self._entry_points: set[str] = set()

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        self._entry_points |= {each.name for each in module.functions if not each.is_declaration}

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if function.name not in self._entry_points:
                function.linkage = llvm.Linkage.internal  # So it can be specialised, or dropped.
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)
