"""The LLVM instructions of the operations in `vectors.py`, and of arithmetic on vectors."""

import operator
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from egnas.backends.cpu.kernels.compiler import HAS_QUICK_MASKS

_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.uint32: ir.IntType(32),
    types.boolean: ir.IntType(1),
}
_BIT, _INT32 = ir.IntType(1), ir.IntType(32)
_FLOATS_PER_CACHE_LINE = 16
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_FLUSH_BITS = 0x8040  # MXCSR: flush results to zero, and read denormals as zero.


class VectorType(types.Type):
    def __init__(self, element: types.Type, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        self.llvm = ir.VectorType(_ELEMENTS[element], lanes)
        self.suffix = f"v{lanes}{'f32' if element == types.float32 else 'i32'}"
        super().__init__(f"Vector({element}, {lanes})")

    def counting(self) -> ir.Constant:
        return ir.Constant(ir.VectorType(_INT32, self.lanes), list(range(self.lanes)))


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


class _Emitter:
    """Writes the LLVM instructions of one operation."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder, self.values = context, builder, arguments
        self.types, self.result = signature.args, signature.return_type

    def vector(self, position: int, kind: VectorType) -> ir.Value:
        """An argument as a vector; a scalar fills every lane."""
        value, given = self.values[position], self.types[position]
        if isinstance(given, VectorType):
            return value
        value = self.context.cast(self.builder, value, given, kind.element)
        first = self.builder.insert_element(kind.llvm(ir.Undefined), value, _INT32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_INT32, kind.lanes)(None))

    def pointer(self, kind: VectorType) -> ir.Value:
        """The address of `array[index]`, which are the first two arguments."""
        context, builder, (array_type, index_type) = self.context, self.builder, self.types[:2]
        array = context.make_array(array_type)(context, builder, self.values[0])
        index = [(self.values[1], index_type)]
        if isinstance(index_type, types.BaseTuple):
            index = list(
                zip(cgutils.unpack_tuple(builder, self.values[1]), index_type, strict=True)
            )
        offsets = [context.cast(builder, value, given, types.intp) for value, given in index]
        shape = cgutils.unpack_tuple(builder, array.shape)
        if array_type.ndim == 3:
            # The rows of panels are one vector long, so a shift finds them.
            shape[-1] = shape[-1].type(kind.lanes)
        pointer = cgutils.get_item_pointer2(context, builder, array.data, shape, None, "C", offsets)
        return builder.bitcast(pointer, kind.llvm.as_pointer())

    def first_lanes(self, kind: VectorType) -> tuple[ir.Value, ir.Value]:
        """Whether the last argument, a count, covers every lane, and the mask of those it does."""
        count = self.vector(-1, VectorType(types.uint32, kind.lanes))
        whole = self.builder.icmp_signed(">=", self.values[-1], self.values[-1].type(kind.lanes))
        return whole, self.builder.icmp_signed("<", kind.counting(), count)

    def store_in_pieces(self, kind: VectorType, value: ir.Value, pointer: ir.Value) -> None:
        """A piece for each bit of the last argument, a count below the number of lanes."""
        builder, count = self.builder, self.values[-1]
        count = builder.select(builder.icmp_signed("<", count, count.type(0)), count.type(0), count)
        spilled = cgutils.alloca_once_value(builder, value)
        for bit in reversed(range(kind.lanes.bit_length() - 1)):
            piece = ir.VectorType(kind.llvm.element, 1 << bit).as_pointer()
            with builder.if_then(builder.trunc(builder.lshr(count, count.type(bit)), _BIT)):
                offset = builder.mul(builder.and_(count, count.type(-2 << bit)), count.type(4))
                source, target = (
                    cgutils.pointer_add(builder, each, offset, piece) for each in (spilled, pointer)
                )
                builder.store(builder.load(source, align=4), target, align=4)

    def call(self, name: str, result: ir.Type, *arguments: ir.Value, **options: Any) -> ir.Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}")
        return self.builder.call(function, arguments, **options)


def _emitting(emit: Callable[[_Emitter], Any]) -> Callable[..., Any]:
    return lambda *arguments: emit(_Emitter(*arguments))


def _vector_among(*kinds: types.Type) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def _define(function: Any, emit: Callable[..., ir.Value], compares: bool = False) -> None:
    """Teach Numba a binary operator for two vectors, or a vector and a scalar."""

    def result(left: types.Type, right: types.Type) -> VectorType | None:
        kind = _vector_among(left, right)
        return VectorType(types.boolean, kind.lanes) if kind and compares else kind

    def lower(code: _Emitter) -> ir.Value:
        kind = _vector_among(*code.types)
        return emit(code.builder, code.vector(0, kind), code.vector(1, kind))

    type_callable(function)(lambda _context: result)
    for pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(function, *pair)(_emitting(lower))


def _arithmetic(name: str, on_floats: str | None, on_integers: str | None) -> None:
    def emit(builder: Any, left: ir.Value, right: ir.Value) -> ir.Value:
        if left.type.element == ir.FloatType():
            return getattr(builder, str(on_floats))(left, right, flags=("contract",))
        return getattr(builder, str(on_integers))(left, right)

    _define(getattr(operator, f"__{name}__"), emit)
    _define(getattr(operator, f"__i{name}__"), emit)


def _comparison(function: Any, symbol: str) -> None:
    def emit(builder: Any, left: ir.Value, right: ir.Value) -> ir.Value:
        is_float = left.type.element == ir.FloatType()
        return (builder.fcmp_ordered if is_float else builder.icmp_unsigned)(symbol, left, right)

    _define(function, emit, compares=True)


_arithmetic("add", "fadd", "add")
_arithmetic("sub", "fsub", "sub")
_arithmetic("mul", "fmul", "mul")
_arithmetic("truediv", "fdiv", None)
_arithmetic("xor", None, "xor")
_arithmetic("lshift", None, "shl")
_arithmetic("rshift", None, "lshr")
_comparison(operator.lt, "<")
_comparison(operator.gt, ">")
_comparison(operator.eq, "==")

_operation: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic(prefer_literal=True)


@_operation
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    kind = VectorType(array.dtype, lanes.literal_value)
    return kind(array, index, lanes), _emitting(
        lambda code: code.builder.load(code.pointer(kind), align=4)
    )


@_operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(code: _Emitter) -> None:
        code.builder.store(code.values[2], code.pointer(vector), align=4)

    return types.void(array, index, vector), _emitting(emit)


@_operation
def load_first(_: Any, array: Any, index: Any, lanes: Any, count: Any) -> Any:
    kind = VectorType(array.dtype, lanes.literal_value)

    def emit(code: _Emitter) -> ir.Value:
        builder, pointer = code.builder, code.pointer(kind)
        whole, mask = code.first_lanes(kind)
        result = cgutils.alloca_once(builder, kind.llvm)
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(builder.load(pointer, align=4), result)
            with masked:
                arguments = (pointer, _INT32(4), mask, kind.llvm(None))
                name = f"masked.load.{kind.suffix}.p0"
                builder.store(code.call(name, kind.llvm, *arguments), result)
        return builder.load(result)

    return kind(array, index, lanes, types.intp), _emitting(emit)


@_operation
def store_first(_: Any, array: Any, index: Any, vector: Any, count: Any) -> Any:
    def emit(code: _Emitter) -> None:
        value, pointer = code.values[2], code.pointer(vector)
        whole, mask = code.first_lanes(vector)
        with code.builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                code.builder.store(value, pointer, align=4)
            with masked:
                if HAS_QUICK_MASKS:
                    name = f"masked.store.{vector.suffix}.p0"
                    code.call(name, ir.VoidType(), value, pointer, _INT32(4), mask)
                else:
                    code.store_in_pieces(vector, value, pointer)

    return types.void(array, index, vector, types.intp), _emitting(emit)


@_operation
def prefetch(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(code: _Emitter) -> None:
        first = code.builder.bitcast(code.pointer(kind), ir.FloatType().as_pointer())
        for offset in range(0, kind.lanes, _FLOATS_PER_CACHE_LINE):
            line = code.builder.gep(first, [_INT32(offset)])
            code.call("prefetch.p0", ir.VoidType(), line, _INT32(0), _INT32(3), _INT32(1))

    kind = VectorType(array.dtype, lanes.literal_value)
    return types.void(array, index, lanes), _emitting(emit)


@_operation
def filled(_: Any, value: Any, lanes: Any) -> Any:
    kind = VectorType(types.float32, lanes.literal_value)
    return kind(value, lanes), _emitting(lambda code: code.vector(0, kind))


@_operation
def lane_numbers(_: Any, lanes: Any) -> Any:
    kind = VectorType(types.uint32, lanes.literal_value)
    return kind(lanes), _emitting(lambda _code: kind.counting())


@_operation
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    kind = VectorType(types.float32, mask.lanes)
    return kind(mask, chosen, other), _emitting(
        lambda code: code.builder.select(code.values[0], code.vector(1, kind), code.vector(2, kind))
    )


@_operation
def total(_: Any, vector: Any) -> Any:
    name, zero = f"vector.reduce.fadd.{vector.suffix}", ir.FloatType()(-0.0)
    return types.float32(vector), _emitting(
        lambda code: code.call(name, zero.type, zero, code.values[0], fastmath=("reassoc",))
    )


@_operation
def sqrt(_: Any, vector: Any) -> Any:
    return vector(vector), _emitting(
        lambda code: code.call(f"sqrt.{vector.suffix}", vector.llvm, code.values[0])
    )


@_operation
def reinterpret(_: Any, vector: Any) -> Any:
    element = types.uint32 if vector.element == types.float32 else types.float32
    kind = VectorType(element, vector.lanes)
    return kind(vector), _emitting(lambda code: code.builder.bitcast(code.values[0], kind.llvm))


@_operation
def flush_denormals(_: Any, flushes: Any) -> Any:
    def emit(code: _Emitter) -> ir.Value:
        if not _IS_X86:
            return code.values[0]
        builder, slot = code.builder, cgutils.alloca_once(code.builder, _INT32)
        code.call("x86.sse.stmxcsr", ir.VoidType(), slot)
        before = builder.load(slot)
        bits = builder.select(code.values[0], _INT32(_FLUSH_BITS), _INT32(0))
        builder.store(builder.or_(builder.and_(before, _INT32(~_FLUSH_BITS)), bits), slot)
        code.call("x86.sse.ldmxcsr", ir.VoidType(), slot)
        return builder.icmp_unsigned("!=", builder.and_(before, _INT32(_FLUSH_BITS)), _INT32(0))

    return types.boolean(types.boolean), _emitting(emit)
