"""The vector type, and arithmetic on its lanes.

Operators, `min` and `max` work lane by lane, and wrap in the lanes' own type, to which a scalar operand is cast.
A comparison gives a *mask*, which is a vector of booleans.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any


class VectorType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = types.unliteral(dtype), count
        super().__init__(f"Vector({self.dtype}, {count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args)


def llvm_name(vector: Any) -> str:
    """How the name of an LLVM intrinsic spells a vector's type."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


def as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    empty = ir.Constant(context.get_value_type(wanted), None)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), wanted.count)(None))


def _common_type(*operands: Any) -> VectorType | None:
    vectors = {operand for operand in operands if isinstance(operand, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _define(operation: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """`emit` takes the builder, the lanes' type and two vectors."""

    def result_type(a: Any, b: Any) -> VectorType | None:
        vector = _common_type(a, b)
        return VectorType(types.boolean, vector.count) if vector and gives_mask else vector

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector: Any = _common_type(*signature.args)
        a, b = (as_vector(context, builder, *pair, vector) for pair in zip(args, signature.args, strict=True))
        return emit(builder, vector.dtype, a, b)

    type_callable(operation)(lambda context: result_type)
    for operands in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(operation, *operands)(lower)


def _instruction(for_signed: str, for_unsigned: str, for_floats: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        name = for_floats if isinstance(dtype, types.Float) else for_signed if _is_signed(dtype) else for_unsigned
        return getattr(builder, name)(a, b)

    return emit


def _is_signed(dtype: Any) -> bool:
    return getattr(dtype, "signed", False)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if _is_signed(dtype) else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    """A NaN in the second operand is passed over."""
    return lambda builder, dtype, a, b: builder.select(_comparison(symbol)(builder, dtype, b, a), b, a)


for _name, _instructions in {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "truediv": ("", "", "fdiv"),
    "and": ("and_", "and_", ""),
    "or": ("or_", "or_", ""),
    "xor": ("xor", "xor", ""),
    "lshift": ("shl", "shl", ""),
    "rshift": ("ashr", "lshr", ""),
}.items():
    for _operation in f"__{_name}__", f"__i{_name}__":
        _define(getattr(operator, _operation), _instruction(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), _comparison(_symbol), gives_mask=True)
_define(min, _extreme("<"))
_define(max, _extreme(">"))


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    vector: Any = _common_type(chosen, other)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (as_vector(context, builder, args[k], signature.args[k], vector) for k in (1, 2))
        return builder.select(args[0], a, b)

    return vector(mask, chosen, other), emit


@intrinsic
def bits_of(typing: Any, mask: Any) -> Any:
    """An int64 whose bit k is lane k of a mask."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


def _cast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    given, wanted = signature.args[0], signature.return_type
    if not isinstance(given, VectorType):
        return context.cast(builder, args[0], given, wanted)
    old, new = given.dtype, wanted.dtype
    if isinstance(old, types.Float) and isinstance(new, types.Float):
        name = "fpext" if new.bitwidth > old.bitwidth else "fptrunc"
    elif isinstance(old, types.Float):
        name = "fptosi" if new.signed else "fptoui"
    elif isinstance(new, types.Float):
        name = "sitofp" if _is_signed(old) else "uitofp"
    else:
        name = "trunc" if new.bitwidth < getattr(old, "bitwidth", 1) else "sext" if _is_signed(old) else "zext"
    return getattr(builder, name)(args[0], context.get_value_type(wanted))


def _with_lanes_of(dtype: Any, value: Any) -> Any:
    return VectorType(dtype, value.count) if isinstance(value, VectorType) else dtype


@intrinsic
def convert(typing: Any, value: Any, kind: Any) -> Any:
    """Cast a scalar, or each lane of a vector, to `kind`, such as `np.float32`."""
    return _with_lanes_of(kind.instance_type, value)(value, kind), _cast


@cache
def caster(dtype: Any) -> Any:
    """`convert` for one of Numba's types."""
    return intrinsic(lambda typing, value: (_with_lanes_of(dtype, value)(value), _cast))


@intrinsic
def reinterpret(typing: Any, vector: Any, kind: Any) -> Any:
    """The same bits, as lanes of another type."""
    result = VectorType(kind.instance_type, vector.count * vector.dtype.bitwidth // kind.instance_type.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, kind), emit


@intrinsic(prefer_literal=True)
def lane_numbers(typing: Any, count: Any, kind: Any) -> Any:
    """0, 1, 2 and so on."""
    result = VectorType(kind.instance_type, count.literal_value)
    return result(count, kind), lambda context, *_: context.get_value_type(result)(list(range(result.count)))


def _reduction(for_signed: str, for_unsigned: str) -> Any:
    @intrinsic
    def reduce(typing: Any, integers: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            name = f"vector.reduce.{for_signed if integers.dtype.signed else for_unsigned}.{llvm_name(args[0].type)}"
            reduced = call_llvm(builder, name, args[0].type.element, args[0])
            return context.cast(builder, reduced, integers.dtype, types.int64)

        return types.int64(integers), emit

    return reduce


lowest_lane, highest_lane = _reduction("smin", "umin"), _reduction("smax", "umax")
sum_of_lanes = _reduction("add", "add")
