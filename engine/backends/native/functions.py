"""NumPy's element-wise functions, on vectors. None may assume that a number is finite, or reorder what it was given."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce

import numpy as np

from wiregrad.engine.backends.native.code import Code, Term, Value

FROM_C = {
    "log": "log",
    "log1p": "log1p",
    "expm1": "expm1",
    "sin": "sin",
    "cos": "cos",
    "arctan": "atan",
    "power": "pow",
}
"""The C library computes these, one lane at a time."""
_TESTS = {"greater": "gt", "less": "lt", "greater_equal": "ge", "less_equal": "le", "equal": "eq", "not_equal": "ne"}
_LN2 = 0.693145751953125, 1.42860682030941723212e-6
"""In two parts, of which the first has so few digits that its multiples are exact."""
_ERF_REACH = 4


def _arithmetic(name: str, code: Code, a: Value, b: Value) -> Value:
    return code.op("f" * a.is_float + name, a, b)


def _compared(test: str, code: Code, a: Value, b: Value) -> Value:
    if a.is_float:
        return code.compare("une" if test == "ne" else f"o{test}", a, b)
    return code.compare(test if test in ("eq", "ne") else ("u" if a.kind == "i1" else "s") + test, a, b)


def _extreme(test: str, code: Code, a: Value, b: Value) -> Value:
    """A NaN on either side wins."""
    if not a.is_float:
        return code.select(_compared(test, code, a, b), a, b)
    chosen = code.select(code.compare(f"u{test}", a, b), a, b)
    return code.select(code.compare("uno", b, b), b, chosen)


def _from_c(name: str, code: Code, *operands: Value) -> Value:
    kind = operands[0].kind
    lanes = zip(*(code.lanes_of(cast(code, each, "double")) for each in code.alike(*operands)), strict=True)
    return cast(code, code.vector_of([code.call(name, arguments, 1) for arguments in lanes]), kind)


def cast(code: Code, x: Value, kind: str) -> Value:
    if x.kind == kind:
        return x
    if kind == "i1":
        return _compared("ne", code, x, code.alike(0, kind=x.kind)[0])
    if x.kind == "i1":
        return code.select(x, *code.alike(1, 0, kind=kind))
    if kind == "i64":
        return code.let(f"freeze {code.convert('fptosi', x, kind)}", kind, x.lanes)
    return code.convert("sitofp" if not x.is_float else "fpext" if kind == "double" else "fptrunc", x, kind)


def _polynomial(code: Code, x: Value, coefficients: Sequence[float]) -> Term:
    """The highest power's coefficient comes first."""
    total: Term = coefficients[0]
    for coefficient in coefficients[1:]:
        total = code.intrinsic("fmuladd", total, x, coefficient)
    return total


def _in_octaves(code: Code, x: Value) -> tuple[Value, Value]:
    """A whole number k and a small q, for which exp(x) = 2ᵏ · (1 + q)."""
    k = code.intrinsic("rint", code.op("fmul", x, 1 / math.log(2)))
    rest = reduce(lambda total, part: code.intrinsic("fmuladd", k, -part, total), _LN2, x)
    series = [1 / math.factorial(power) for power in range(7 if x.kind == "float" else 13, 1, -1)]
    q = code.intrinsic("fmuladd", _polynomial(code, rest, series), code.op("fmul", rest, rest), rest)
    return code.let(f"freeze {code.convert('fptosi', k, 'i32')}", "i32", x.lanes), q


def _two_to_the(code: Code, k: Value, kind: str) -> Value:
    bias, digits = (127, 23) if kind == "float" else (1023, 52)
    k = k if kind == "float" else code.convert("sext", k, "i64")
    return code.convert("bitcast", code.op("shl", code.op("add", k, bias), digits), kind)


def _exp(code: Code, x: Value) -> Value:
    vanishes, overflows = (-104, 89) if x.kind == "float" else (-746, 710)
    is_zero = code.compare("olt", x, vanishes)
    k, q = _in_octaves(code, code.select(is_zero, 0, code.select(code.compare("ogt", x, overflows), overflows, x)))
    # In two halves, since 2ᵏ itself may be out of range where the result is not.
    half = code.op("ashr", k, 1)
    first, second = (_two_to_the(code, part, x.kind) for part in (half, code.op("sub", k, half)))
    return code.select(is_zero, 0, code.op("fmul", code.intrinsic("fmuladd", q, first, first), second))


def _tanh(code: Code, x: Value) -> Value:
    """By way of exp(2|x|) − 1, which keeps its digits near 0."""
    size = code.intrinsic("fabs", code.op("fadd", x, x))
    k, q = _in_octaves(code, code.select(code.compare("ogt", size, 40), 40, size))
    scale = _two_to_the(code, k, x.kind)
    rise = code.intrinsic("fmuladd", scale, q, code.op("fsub", scale, 1))
    return code.intrinsic("copysign", code.op("fdiv", rise, code.op("fadd", rise, 2)), x)


@cache
def _erf_series() -> list[float]:
    """erf(x) is tanh(x · p), with a p that is smooth in x². These are p's coefficients, in x² mapped to −1…1."""

    def p(mapped: float) -> float:
        x = _ERF_REACH * math.sqrt((mapped + 1) / 2)
        return math.log(2 / math.erfc(x) - 1) / (2 * x)

    series = np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(np.vectorize(p), 15))
    return [round(float(each), 12) for each in series[::-1]]


def _erf(code: Code, x: Value) -> Value:
    if x.kind == "double":
        return _from_c("erf", code, x)
    square = _extreme("lt", code, code.op("fmul", x, x), code.alike(_ERF_REACH**2, kind=x.kind)[0])
    mapped = code.intrinsic("fmuladd", square, 2 / _ERF_REACH**2, -1)
    return _tanh(code, code.op("fmul", x, _polynomial(code, mapped, _erf_series())))


def _intrinsic(name: str, code: Code, x: Value) -> Value:
    return code.intrinsic(name, x)


def across_lanes(code: Code, op: str, x: Value) -> Value:
    if x.lanes % 2:
        return reduce(partial(FUNCTIONS[op], code), code.lanes_of(x))
    halves = (code.resized(x, x.lanes // 2, first) for first in (0, x.lanes // 2))
    return across_lanes(code, op, FUNCTIONS[op](code, *halves))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "copy": lambda code, x: x,
    "where": Code.select,
    "add": partial(_arithmetic, "add"),
    "subtract": partial(_arithmetic, "sub"),
    "multiply": partial(_arithmetic, "mul"),
    "divide": partial(_arithmetic, "div"),
    "negative": lambda code, x: code.let(f"fneg {x}", x.kind, x.lanes) if x.is_float else code.op("sub", 0, x),
    "maximum": partial(_extreme, "gt"),
    "minimum": partial(_extreme, "lt"),
    "exp": _exp,
    "tanh": _tanh,
    "erf": _erf,
    "absolute": partial(_intrinsic, "fabs"),
    **{name: partial(_intrinsic, name) for name in ("sqrt", "floor", "rint")},
    **{f"bitwise_{name}": lambda code, a, b, name=name: code.op(name, a, b) for name in ("and", "or", "xor")},
    **{name: partial(_compared, test) for name, test in _TESTS.items()},
    **{name: partial(_from_c, in_c) for name, in_c in FROM_C.items()},
}
"""By NumPy's names. The result is then cast to its target's type."""
