"""A vector type for numba kernels.

numba widens small integers to 64 bits and leaves vectorising to chance. These vectors keep
their width, and LLVM lowers them to whatever the processor has: AVX-512, AVX2, SSE or NEON.
Nothing here checks bounds: a kernel gives its arrays a vector's length of slack.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_WIDE = "+avx512bw" in _FEATURES and config.CPU_NAME is None
REGISTER_BYTES = 64 if _WIDE else 32

Typed = tuple[Any, Callable[..., Any]] | None


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, types.Float)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(first, second, mask)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, given, vector.element)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, blank, [0] * vector.lanes)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    pointer = context.get_value_type(vector).as_pointer()
    return builder.bitcast(builder.gep(array.data, [index]), pointer)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Typed:
    """`lanes` elements of a contiguous array, from its flat position `index`."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, vector)
        return builder.load(address, align=1, typ=context.get_value_type(vector))

    return vector(array, index, lanes), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    if vector.element != array.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, vector), 1)

    return types.void(array, index, vector), emit


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, lanes: Any) -> Typed:
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(value, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], value, vector)

    return vector(value, lanes), emit


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Typed:
    """Like `astype`, to an element of another size or kind."""
    result = Vector(dtype.instance_type, vector.lanes)
    if result.is_float:
        instruction = "sitofp" if vector.element.signed else "uitofp"
    elif vector.is_float:
        instruction = "fptosi"
    elif result.element.bitwidth < vector.element.bitwidth:
        instruction = "trunc"
    else:
        instruction = "sext" if vector.element.signed else "zext"

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], context.get_value_type(result))

    return result(vector, dtype), emit


def _greater(builder: Any, first: Any, second: Any, vector: Vector) -> Any:
    if vector.is_float:
        return builder.fcmp_ordered(">", first, second)
    compare = builder.icmp_signed if vector.element.signed else builder.icmp_unsigned
    return compare(">", first, second)


def _lanewise(operation: Callable[..., Any], result_element: Any = None) -> Any:
    """An intrinsic of a vector and either a like vector or a scalar."""

    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Typed:
        if isinstance(second, Vector) and second != first:
            return None

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            other = _as_vector(context, builder, arguments[1], second, first)
            return operation(builder, arguments[0], other, first)

        return Vector(result_element or first.element, first.lanes)(first, second), emit

    return apply


def _instruction(for_integers: str, for_floats: str = "") -> Any:
    def operation(builder: Any, first: Any, second: Any, vector: Vector) -> Any:
        if vector.is_float:
            return getattr(builder, for_floats)(first, second, flags=["contract"])
        return getattr(builder, for_integers)(first, second)

    return _lanewise(operation)


def _bind(symbol: Callable[..., Any], implementation: Any) -> None:
    @overload(symbol)
    def _(first, second):  # type: ignore[no-untyped-def]
        if isinstance(first, Vector):
            return lambda first, second: implementation(first, second)
        return None


for _symbols, _implementation in [
    ((operator.add, operator.iadd), _instruction("add", "fadd")),
    ((operator.sub,), _instruction("sub", "fsub")),
    ((operator.mul,), _instruction("mul", "fmul")),
    ((operator.truediv,), _instruction("", "fdiv")),
    ((operator.rshift,), _instruction("lshr")),
    ((operator.gt,), _lanewise(_greater, types.boolean)),
]:
    for _symbol in _symbols:
        _bind(_symbol, _implementation)

maximum = _lanewise(lambda build, a, b, kind: build.select(_greater(build, a, b, kind), a, b))
minimum = _lanewise(lambda build, a, b, kind: build.select(_greater(build, b, a, kind), a, b))


@intrinsic
def magnitude(_: Any, vector: Any) -> Typed:
    """The absolute values of signed integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        negated = builder.sub(ir.Constant(value.type, None), value)
        return builder.select(builder.icmp_signed(">", value, negated), value, negated)

    return vector(vector), emit


@intrinsic
def shift_signed(_: Any, vector: Any, bits: Any) -> Typed:
    """Shifts right and keeps the sign, where `>>` shifts zeros in."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ashr(arguments[0], _as_vector(context, builder, arguments[1], bits, vector))

    return vector(vector, bits), emit


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Typed:
    """Like `view`: the same bits as elements of another size."""
    element = dtype.instance_type
    result = Vector(element, vector.lanes * vector.element.bitwidth // element.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic(prefer_literal=True)
def repeat(_: Any, vector: Any, lanes: Any) -> Typed:
    """Like `numpy.resize`: the vector over and over, until it fills `lanes`."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    order = [lane % vector.lanes for lane in range(lanes.literal_value)]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], arguments[0], order)

    return Vector(vector.element, len(order))(vector, lanes), emit


@intrinsic
def pair_products(_: Any, first: Any, second: Any) -> Typed:
    """Multiplies two int16 vectors, and adds each pair of neighbours into one int32 lane.

    LLVM knows this pattern as one instruction, which does twice a float multiply's work.
    """
    if first != second or first.element != types.int16:
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), first.lanes)
        products = builder.mul(*(builder.sext(each, wide) for each in arguments))
        halves = (list(range(start, first.lanes, 2)) for start in (0, 1))
        return builder.add(*(_shuffle(builder, products, products, half) for half in halves))

    return Vector(types.int32, first.lanes // 2)(first, second), emit


@intrinsic
def take(_: Any, table: Any, positions: Any) -> Typed:
    """Like `table[positions]`. For sixteen bytes, LLVM knows it as one instruction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        taken = ir.Constant(arguments[0].type, ir.Undefined)
        for lane in map(ir.IntType(32), range(table.lanes)):
            value = builder.extract_element(
                arguments[0], builder.extract_element(arguments[1], lane)
            )
            taken = builder.insert_element(taken, value, lane)
        return taken

    return (table(table, positions), emit) if table == positions else None


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Typed:
    """Like `numpy.where`. Scalars take the element type of `chosen`."""
    result = chosen if isinstance(chosen, Vector) else Vector(chosen, mask.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(
            arguments[0],
            _as_vector(context, builder, arguments[1], chosen, result),
            _as_vector(context, builder, arguments[2], otherwise, result),
        )

    return result(mask, chosen, otherwise), emit


@intrinsic
def any_lane(_: Any, mask: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.is_not_null(builder, builder.bitcast(arguments[0], ir.IntType(mask.lanes)))

    return types.boolean(mask), emit


@intrinsic
def running_sum(_: Any, vector: Any, before: Any) -> Typed:
    """Integer `cumsum`, carried on from the last lane of `before`."""
    lanes = vector.lanes

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, previous = arguments
        zeros = ir.Constant(total.type, None)
        for power in range(lanes.bit_length() - 1):
            order = [lane - 2**power if lane >= 2**power else lanes for lane in range(lanes)]
            total = builder.add(total, _shuffle(builder, total, zeros, order))
        return builder.add(total, _shuffle(builder, previous, zeros, [lanes - 1] * lanes))

    return vector(vector, before), emit
