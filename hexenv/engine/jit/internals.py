"""All use of Numba's internals. Other modules keep to its documented API, as ruff checks.

Most of this is Numba's compiler, cut down to what kernels need. It differs from `numba.njit` so:

- A helper is only translated. It is optimised once, as part of each kernel that calls it.
- There are no closures, generators, `with`, `try` or array expressions, and so no passes for them.
- Variables and arrays are LLVM values wherever they can be, and not places on the stack.
- Array indices count only from the front. Testing each for being negative costs a few
  instructions, and keeps many loops from becoming vector code. A negative index is a fault like
  any other out of range, and `NUMBA_BOUNDSCHECK=1` reports it.
"""

import gc
import operator
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, reduce
from itertools import zip_longest
from typing import Any

import numba
from llvmlite import binding as llvm
from numba import types
from numba.core import (
    analysis,
    cgutils,
    compiler,
    errors,
    ir,
    lowering,
    serialize,
    typed_passes,
    untyped_passes,
)
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.dispatcher import OmittedArg
from numba.core.registry import cpu_target
from numba.core.types.functions import BaseFunction
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model
from numba.np import arrayobj


def dispatcher_of(function: Callable[..., Any], store: Any, *, nogil: bool, allocates: bool) -> Any:
    """`function` for Python to call. `store` has `load(key)` and `save(key, content)`."""
    options: dict[str, Any] = {"nogil": nogil, "no_cfunc_wrapper": True}
    if allocates:
        dispatcher = numba.njit(**options, pipeline_class=_FullPipeline)(function)
        _explain_wrong_types(dispatcher)
    else:
        options |= {"_nrt": False, "error_model": "numpy"}
        dispatcher = numba.njit(**options, pipeline_class=_Pipeline)(function)
    dispatcher._cache = _Cache(store, options)
    return dispatcher


class _Cache(NullCache):
    """Takes the place of a dispatcher's own cache."""

    def __init__(self, store: Any, options: dict[str, Any]) -> None:
        self._store, self._options = store, options

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        content = self._store.load(self._key(signature, context.codegen()))
        return content and compiler.CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # Those are addresses of this process.
            key = self._key(signature, result.codegen)
            self._store.save(key, serialize.dumps(result._reduce()))

    def _key(self, signature: Any, codegen: Any) -> Any:
        return self._options, [str(kind) for kind in signature], codegen.magic_tuple()


def register_helper(function: Callable[..., Any], attribute: str) -> None:
    """Let compiled code call `function` with positional arguments. Integers arrive as int64.

    `attribute` is LLVM's `alwaysinline` or `noinline`.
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
        result = _call(context, builder, target, arguments)
        return context.cast(builder, result, target.signature.return_type, signature.return_type)


def _call(context: Any, builder: Any, target: Any, arguments: Any) -> Any:
    """By Numba's convention: places for the result and an exception come first; 0 is success."""
    function, signature = context.declare_function(builder.module, target.fndesc), target.signature
    with builder.goto_entry_block():
        result = builder.alloca(function.args[0].type.pointee)
    flattened = context.get_arg_packer(signature.args).as_arguments(builder, arguments)
    code = builder.call(function, [result, builder.function.args[1], *flattened])
    if target.library.can_raise:
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", code, code.type(0))):
            builder.ret(code)
    return context.get_returned_value(builder, signature.return_type, builder.load(result))


def _translate(function: Callable[..., Any], arguments: Any, attribute: str) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False
    flags.error_model = "numpy"
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _HelperLibrary(target.codegen(), function.__qualname__, attribute)
    return compiler.compile_extra(
        typing, target, function, arguments, None, flags, {}, library, _Pipeline
    )


def _widen(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


def _explain_wrong_types(kernel: Any) -> None:
    """A call from Python with wrong types gets one line, in place of Numba's pages."""
    compile_for = kernel._compile_for_args

    def checked(*arguments: Any) -> Any:
        try:
            return compile_for(*arguments)
        except errors.TypingError:
            given = [each for each in arguments if not isinstance(each, OmittedArg)]
            names = ", ".join(type(each).__name__ for each in given)
            raise TypeError(
                f"{kernel.__name__} cannot take ({names}): it needs a writable board from "
                "board_of, integers, and for a dtype np.float32 or np.uint8"
            ) from None

    kernel._compile_for_args = checked


class _FullPipeline(compiler.Compiler):
    """Numba's own passes, for a kernel that allocates."""

    def define_pipelines(self) -> list[Any]:
        _open_library(self.state)
        return super().define_pipelines()


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        _open_library(self.state)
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


def _open_library(state: Any) -> None:
    if state.library is None:  # A helper brings its own.
        state.library = _KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()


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
    kind: Any = BaseFunction
    before, kind.get_call_type = kind.get_call_type, _resolve_call_once
    try:
        yield
    finally:
        kind.get_call_type = before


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
    """Keeps values out of memory. Numba's own code is three times as long, for LLVM to undo."""

    def _find_singly_assigned_variable(self) -> None:
        """Those that are assigned once, before all their uses, need no place on the stack."""
        blocks, places = self.func_ir.blocks, defaultdict(list)
        for label, block in blocks.items():
            for assignment in block.find_insts(ir.Assign):
                places[assignment.target.name].append(label)
        once = {name: labels[0] for name, labels in places.items() if len(labels) == 1}
        dominators = analysis.compute_cfg_from_blocks(blocks).dominators()
        for label, names in analysis.compute_use_defs(blocks).usemap.items():
            for name in names & once.keys():
                if once[name] >= label or once[name] not in dominators[label]:
                    del once[name]
        self._singly_assigned_vars = set(once)
        self._blk_local_varmap: dict[str, Any] = {}

    def lower_getitem(self, kind: Any, node: Any, array: Any, index: Any, signature: Any) -> Any:
        found = self._item(array, index)
        if found is None:
            return super().lower_getitem(kind, node, array, index, signature)
        pointer, shape = found
        if shape:
            return array_at(self.context, self.builder, kind, pointer, shape)
        item = arrayobj.load_item(self.context, self.builder, self.typeof(array.name), pointer)
        return self.context.cast(self.builder, item, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        found, kind = self._item(array, index), self.typeof(array.name)
        if found is None or found[1]:
            return super().lower_setitem(array, index, value, signature)
        item = self._loaded_as(value, kind.dtype)
        return arrayobj.store_item(self.context, self.builder, kind, item, found[0])

    def _item(self, array: Any, index: Any) -> tuple[Any, list[Any]] | None:
        """For integers into a contiguous array: the address, and the lengths of the axes left."""
        kind, index_kind, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        parts = list(index_kind) if isinstance(index_kind, types.BaseTuple) else [index_kind]
        if not (_is_contiguous(kind) and all(isinstance(part, types.Integer) for part in parts)):
            return None
        if isinstance(index_kind, types.BaseTuple):
            wide = self._loaded_as(index, types.UniTuple(types.intp, len(parts)))
            indices = cgutils.unpack_tuple(builder, wide)
        else:
            indices = [self._loaded_as(index, types.intp)]
        value, offset = self.loadvar(array.name), None
        is_checked = self.context.enable_boundscheck
        shape = shape_of(builder, kind, value) if kind.ndim > 1 or is_checked else [None]
        for length, position in zip_longest(shape, indices):
            if is_checked and position is not None:
                _check_index(self.context, builder, position, length)
            if offset is None:
                offset = position
            else:
                offset = builder.mul(offset, length)
                offset = offset if position is None else builder.add(offset, position)
        return builder.gep(data_of(builder, value), [offset]), shape[len(indices) :]

    def lower_expr(self, kind: Any, node: Any) -> Any:
        if node.op == "getattr" and isinstance(kind, types.NestedArray):
            record = self.typeof(node.value.name)
            if isinstance(record, types.Record):
                base, offset = self.loadvar(node.value.name), record.offset(node.attr)
                data = cgutils.get_record_member(self.builder, base, offset, cgutils.int8_t)
                shape = list(map(cgutils.intp_t, kind.shape))
                return array_at(self.context, self.builder, kind, data, shape)
        if node.op == "call" and getattr(self.typeof(node.func.name), "typing_key", None) is len:
            array = self.typeof(node.args[0].name)
            if _is_contiguous(array):
                return shape_of(self.builder, array, self.loadvar(node.args[0].name))[0]
        return super().lower_expr(kind, node)

    def _loaded_as(self, variable: Any, kind: Any) -> Any:
        value, given = self.loadvar(variable.name), self.typeof(variable.name)
        return self.context.cast(self.builder, value, given, kind)

    def incref(self, _kind: Any, _value: Any) -> None:
        """Nothing is reference-counted."""

    decref = incref


def _is_contiguous(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.layout == "C"


def _check_index(context: Any, builder: Any, index: Any, length: Any) -> None:
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, length)):
        context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))


class VectorType(types.Type):
    """Numba's type for an LLVM vector, which compiled code keeps in registers."""

    def __init__(self, vector: Any) -> None:
        super().__init__(f"vector_{vector.count}_{vector.element}")
        self.vector = vector


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


# Arrays as LLVM's values, for intrinsics too.

_COUNT, _ITEM_BYTES, _DATA, _SHAPE, _STRIDES = range(2, 7)  # the fields of Numba's array

INT32, INTP, POINTER = cgutils.int32_t, cgutils.intp_t, cgutils.voidptr_t
allocate_on_stack, declare_function = cgutils.alloca_once, cgutils.get_or_insert_function
add_to_pointer = cgutils.pointer_add


def has_feature(context: Any, name: str) -> bool:
    """Whether the processor that is compiled for has it, by LLVM's name."""
    return f"+{name}" in context.codegen().magic_tuple()[-1].split(",")


def data_of(builder: Any, array: Any) -> Any:
    return builder.extract_value(array, _DATA)


def count_of(builder: Any, array: Any) -> Any:
    return builder.extract_value(array, _COUNT)


def shape_of(builder: Any, kind: Any, array: Any) -> list[Any]:
    if isinstance(kind, types.NestedArray):
        return list(map(cgutils.intp_t, kind.shape))
    return [builder.extract_value(array, [_SHAPE, axis]) for axis in range(kind.ndim)]


def item_bytes(context: Any, kind: Any) -> int:
    return context.get_abi_sizeof(context.get_data_type(kind.dtype))


def items_at(context: Any, builder: Any, array: Any, start: Any, count: Any) -> Any:
    """The address of `count` items from `start` on, of a contiguous array."""
    if context.enable_boundscheck:
        past_all = builder.add(count_of(builder, array), cgutils.intp_t(1))
        for edge in (start, builder.add(start, count)):
            _check_index(context, builder, edge, past_all)
    return builder.gep(data_of(builder, array), [start])


def array_at(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """A contiguous array on memory that something else owns."""
    array, size = context.get_value_type(kind)(None), cgutils.intp_t(item_bytes(context, kind))
    fields = {_DATA: builder.bitcast(data, array.type.elements[_DATA]), _ITEM_BYTES: size}
    count = None
    for axis in reversed(range(len(shape))):
        stride = size if count is None else builder.mul(size, count)
        count = shape[axis] if count is None else builder.mul(count, shape[axis])
        fields |= {(_SHAPE, axis): shape[axis], (_STRIDES, axis): stride}
    for place, value in (fields | {_COUNT: count}).items():
        array = builder.insert_value(array, value, place)
    return array


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "hexenv_lowering"
    lowering_class = _Lower


class _HelperLibrary(JITCodeLibrary):
    """One helper's unoptimised code. `needs` has the libraries of all that it may call."""

    def __init__(self, codegen: Any, name: str, attribute: str) -> None:
        super().__init__(codegen, name)
        self._attribute = attribute
        self.needs: dict[Any, None] = {}
        self.can_raise = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add(self._attribute)
            ends = (block.terminator for block in function.blocks if block.is_terminated)
            codes = (getattr(end.operands[0], "constant", 1) for end in ends if end.opname == "ret")
            self.can_raise |= any(codes)
        super().add_ir_module(module)

    def add_linking_library(self, library: Any) -> None:
        self.needs[library] = None

    def _optimize_functions(self, _module: Any) -> None:
        """Leave that to the kernel."""

    def finalize(self) -> None:
        self._shared_module, self._finalized = self._final_module, True


class _KernelLibrary(JITCodeLibrary):
    """A kernel and its helpers, optimised in one run."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """The helpers become private, so that LLVM may change their arguments or drop them.

        No other copy of such a function may be public: the linker would mix them up by name.
        """
        for library in self._linking_libraries:
            if isinstance(library, _HelperLibrary):
                for helper in library.get_defined_functions():
                    self.get_function(helper.name).linkage = llvm.Linkage.internal
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)
