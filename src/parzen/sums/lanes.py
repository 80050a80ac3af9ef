"""Eight float64 values as one value in compiled code.

Numba vectorises neither short fixed-length rows nor `exp`. This type maps to LLVM's portable
vectors, which become AVX-512, AVX2 or NEON as the machine allows. It supports + - * /, `<` (1.0
or 0.0 in each lane), abs, min, max, and math.sqrt, exp and sin, mixed freely with scalars.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from parzen.arrays import Floats

LANES = 8
Lanes = Any  # exists in compiled code only

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_FUSE = ("contract",)


def aligned_zeros(size: int) -> Floats:
    """Zeros that start on a cache line, where a vector's store forwards to its next load."""
    memory = np.zeros(size + LANES)
    start = -memory.__array_interface__["data"][0] // 8 % LANES
    return memory[start : start + size]


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="parzen.Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _constant(value: float, kind: Any = _VECTOR) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _shuffle(builder: Any, vector: Any, order: Sequence[int]) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(order))
    return builder.shuffle_vector(vector, vector, indices)


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_constant(0.0), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * LANES)


def _llvm(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v8f64")
    return builder.call(function, vectors)


def _horner(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    value = _constant(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = _llvm(builder, "fmuladd", value, x, _constant(coefficient))
    return value


def _exp(builder: Any, x: Any) -> Any:
    """exp(x) for x <= 709, to about an ulp; 0 below -708 and for NaN."""
    # Adding 1.5 * 2^52 rounds x / ln 2 to an integer k and leaves it in the low bits.
    rounder = _constant(1.5 * 2.0**52)
    shifted = _llvm(builder, "fmuladd", x, _constant(1 / math.log(2)), rounder)
    k, rest = builder.fsub(shifted, rounder), x
    for part_of_ln2 in (0.6931471803691238, 1.9082149292705877e-10):
        rest = _llvm(builder, "fmuladd", k, _constant(-part_of_ln2), rest)
    series = _horner(builder, rest, [1 / math.factorial(n) for n in range(13)])
    exponent = builder.shl(builder.bitcast(shifted, _BITS), _constant(52, _BITS))
    value = builder.bitcast(builder.add(builder.bitcast(series, _BITS), exponent), _VECTOR)
    return builder.select(builder.fcmp_ordered(">", x, _constant(-708.0)), value, _constant(0.0))


def _sin(builder: Any, x: Any) -> Any:
    """sin(x) for |x| <= pi / 2."""
    terms = [(-1) ** n / math.factorial(2 * n + 1) for n in range(11)]
    return builder.fmul(x, _horner(builder, builder.fmul(x, x), terms))


def _min(builder: Any, a: Any, b: Any) -> Any:
    """The smaller, and `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _define(functions: Sequence[Any], arity: int, emit: Callable[..., Any]) -> None:
    def result(*kinds: Any) -> Any:
        allowed = all(kind == _lanes or isinstance(kind, types.Number) for kind in kinds)
        return _lanes if allowed and _lanes in kinds else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

    typer = (lambda a: result(a)) if arity == 1 else (lambda a, b: result(a, b))
    mixes = [(_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)]
    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in mixes if arity == 2 else [(_lanes,)]:
            cast(Any, lower_builtin(function, *kinds))(lower)


_define([operator.add, operator.iadd], 2, lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_define([operator.sub, operator.isub], 2, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_define([operator.mul, operator.imul], 2, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_define([operator.truediv], 2, lambda b, x, y: b.fdiv(x, y))
_define([operator.lt], 2, lambda b, x, y: b.uitofp(b.fcmp_ordered("<", x, y), _VECTOR))
_define([min], 2, _min)
_define([max], 2, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define([abs], 1, lambda b, x: _llvm(b, "fabs", x))
_define([math.sqrt], 1, lambda b, x: _llvm(b, "sqrt", x))
_define([math.exp], 1, _exp)
_define([math.sin], 1, _sin)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_VECTOR)

    return _lanes(array, types.intp), emit


def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, _lanes), emit


def _splat(_: Any, value: Any) -> Any:
    return _lanes(value), lambda context, builder, _, values: _widen(
        context, builder, values[0], value
    )


def _lane(_: Any, vector: Any, index: Any) -> Any:
    return types.float64(
        _lanes, types.intp
    ), lambda _, builder, __, values: builder.extract_element(*values)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for gap in (4, 2, 1):
            swapped = _shuffle(builder, vector, [lane ^ gap for lane in range(LANES)])
            vector = combine(builder, vector, swapped)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return intrinsic(lambda _, vector: (types.float64(_lanes), emit))


# Offsets count elements from the start of a C-ordered float64 array of any shape. As everywhere
# in compiled code, nothing checks them.
load: Callable[[Any, int], Lanes] = cast(Any, intrinsic(_load))
store: Callable[[Any, int, Lanes], None] = cast(Any, intrinsic(_store))
splat: Callable[[float], Lanes] = cast(Any, intrinsic(_splat))
lane: Callable[[Lanes, int], float] = cast(Any, intrinsic(_lane))
total: Callable[[Lanes], float] = _reduction(lambda builder, a, b: builder.fadd(a, b))
lowest: Callable[[Lanes], float] = _reduction(_min)
