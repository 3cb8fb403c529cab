"""A Numba number type that holds one float32 for each of several worlds.

Arithmetic on `Lanes` is LLVM vector arithmetic, which becomes whatever the processor has
(AVX-512, AVX2, NEON). Plain numbers mix in freely. A comparison gives a `Mask`, for `where`
and `any_lane`. The width is LANES or 1, and one function compiles for both; at width 1 a mask
can also steer an `if`, and `int()` and `float()` give the value.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

from evolane_env.kernels.jit import inline

# Two vector registers: the solver is one long chain of dependent operations, and the second
# register fills the time that the first spends waiting. With four, values spill to memory.
_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
LANES = 32 if "+avx512f" in _FEATURES else 16

# These exist only in compiled code; the aliases are for the reader.
Lanes: TypeAlias = Any
Mask: TypeAlias = Any


class LanesType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.vector = ir.VectorType(ir.FloatType(), width)
        super().__init__(f"Lanes{width}")

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, types.Number) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, types.Number) else None


class MaskType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.vector = ir.VectorType(ir.IntType(1), width)
        super().__init__(f"Mask{width}")


@register_model(LanesType)
@register_model(MaskType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType | MaskType) -> None:
        super().__init__(manager, kind, kind.vector)


@lower_cast(types.Number, LanesType)
def _broadcast(context: Any, builder: Any, source: Any, target: LanesType, value: Any) -> Any:
    number = context.cast(builder, value, source, types.float32)
    first = builder.insert_element(target.vector(ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, target.width)(None))


def _define(
    function: Any, kind: type, arity: int, emit: Callable[..., Any], result: Any = None
) -> None:
    """Teach Numba `function` on values of `kind`. `result` maps a width to the result's type."""

    def resolve(*operands: Any) -> Any:
        vector = next((operand for operand in operands if isinstance(operand, kind)), None)
        if vector is None or not all(o == vector or isinstance(o, types.Number) for o in operands):
            return None
        width: int = vector.width  # type: ignore[attr-defined]
        return (result or kind)(width)(*[vector] * arity)

    typer = (lambda a: resolve(a)) if arity == 1 else (lambda a, b: resolve(a, b))
    type_callable(function)(lambda context: typer)
    lower_builtin(function, *[kind] * arity)(lambda context, builder, _, args: emit(builder, *args))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # Fusing multiply and add is the only liberty taken: a lane never depends on its neighbours.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        signature = ir.FunctionType(value.type, [value.type])
        symbol = f"llvm.{name}.v{value.type.count}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, symbol), [value]
        )

    return emit


def _only(builder: Any, value: Any) -> Any:
    if value.type.count != 1:
        raise TypeError("many lanes have no single value; use where() or any_lane()")
    return builder.extract_element(value, cgutils.int32_t(0))


def _bits(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.IntType(mask.type.count))


def fill(like: Lanes, value: float) -> Lanes:
    """`value` in as many lanes as `like` has. A variable must start as lanes to be compared."""
    raise NotImplementedError("only compiled code has lanes")


def sqrt(value: Lanes) -> Lanes:
    raise NotImplementedError("only compiled code has lanes")


def floor(value: Lanes) -> Lanes:
    raise NotImplementedError("only compiled code has lanes")


def any_lane(mask: Mask) -> bool:
    raise NotImplementedError("only compiled code has lanes")


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), LanesType, 2, _arithmetic(_instruction))
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define(getattr(operator, _name), LanesType, 2, _comparison(_symbol), MaskType)
for _function in (operator.and_, operator.iand):
    _define(_function, MaskType, 2, ir.IRBuilder.and_)
for _function in (operator.or_, operator.ior):
    _define(_function, MaskType, 2, ir.IRBuilder.or_)
_define(operator.invert, MaskType, 1, ir.IRBuilder.not_)
_define(operator.neg, LanesType, 1, ir.IRBuilder.fneg)
_define(abs, LanesType, 1, _llvm("fabs"))
_define(fill, LanesType, 2, lambda builder, like, value: value)
_define(sqrt, LanesType, 1, _llvm("sqrt"))
_define(floor, LanesType, 1, _llvm("floor"))
_define(bool, MaskType, 1, _only, lambda width: types.boolean)
_define(float, LanesType, 1, _only, lambda width: types.float32)
_define(
    int,
    LanesType,
    1,
    lambda builder, value: builder.fptosi(_only(builder, value), ir.IntType(64)),
    lambda width: types.int64,
)
_define(
    any_lane,
    MaskType,
    1,
    lambda builder, mask: cgutils.is_not_null(builder, _bits(builder, mask)),
    lambda width: types.boolean,
)


@intrinsic
def _select(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    if not isinstance(mask, MaskType):
        return None
    lanes = LanesType(mask.width)
    return lanes(mask, lanes, lanes), lambda context, builder, _, args: builder.select(*args)


where: Callable[[Mask, Lanes, Lanes], Lanes] = _select


@inline
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, a, b)


@inline
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, a, b)


@inline
def clamp(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return maximum(minimum(value, high), low)
