"""The table from our ops to ONNX's. An op that is not here is printed as its decomposition.

Each entry takes the inputs and the settings; one with no input takes the builder. Sizes are read when the model runs.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wiregrad.engine.export.onnx import losses, windows
from wiregrad.engine.export.onnx.builder import BOOL, INT, Value, type_number
from wiregrad.engine.ir.shapes import axes_of


def _plain(op: str) -> Callable[..., Value]:
    return lambda *inputs: inputs[0].do(op, *(each.floats for each in inputs[1:]))


def _comparison(op: str) -> Callable[..., Value]:
    return lambda a, b: a.against(op, b, BOOL)


def _reduction(op: str) -> Callable[..., Value]:
    return lambda x, axis, keepdims: x.folded(op, axis if x.ndim else (), keepdims)


def _first(x: Value, *others: Any, **settings: Any) -> Value:
    return x


def _moved_axis(x: Value, origin: int, destination: int) -> Value:
    order = [axis for axis in range(x.ndim) if axis != origin % x.ndim]
    order.insert(destination % x.ndim, origin % x.ndim)
    return x if order == sorted(order) else x.moved("Transpose", perm=order)


def _swapped(x: Value, rank: int) -> Value:
    """The two axes before the last."""
    return x.moved("Transpose", perm=[*range(rank - 3), rank - 2, rank - 3, rank - 1])


def _joined(parts: list[Value], axis: int) -> Value:
    return parts[0].to.node("Concat", *(each.floats for each in parts), axis=axis)


def _count(x: Value, axis: Any) -> Value:
    sizes = x.sizes().moved("Gather", x.to.whole(axes_of(x.shape, axis)))
    return sizes.moved("ReduceProd", keepdims=0).floats if axes_of(x.shape, axis) else x.to.constant(1)


def _flipped(x: Value, axis: Any) -> Value:
    for each in axes_of(x.shape, axis):
        x = x.cut(each, -1, None, -1)
    return x


def _argmax(x: Value, axis: int | None) -> Value:
    return (x.reshaped([-1]) if axis is None else x).do("ArgMax", gives=INT, axis=axis or 0, keepdims=0)


def _argsort(x: Value, axis: int) -> Value:
    return x.to.several("TopK", [x.floats, x.size(axis).widened(0)], [x.to.dtype, INT], axis=axis, largest=0)[1]


def _seen(scores: Value) -> Value:
    """Each query sees the keys up to its own place."""
    return scores.counting(-1).against("LessOrEqual", scores.counting(-2).widened(1), BOOL)


def _masked_softmax(scores: Value, mask: Value, causal: bool) -> Value:
    is_seen = mask.cast(BOOL).moved("And", _seen(scores)) if causal else mask.cast(BOOL)
    return is_seen.choose(is_seen.choose(scores, -math.inf).do("Softmax", axis=-1), 0)


def _angles(like: Value, base: float, rates: Any) -> Value:
    return like.counting(-2).widened(1) * like.to.constant(base ** (-rates / like.shape[-1]))


def _sinusoids(like: Value, base: float) -> Value:
    places = np.arange(like.shape[-1])
    turn = _angles(like, base, places // 2 * 2)
    return like.to.constant(places % 2, BOOL).choose(turn.do("Cos"), turn.do("Sin"))


def _rotary(x: Value, base: float, inverse: bool) -> Value:
    turn, half = _angles(x, base, np.arange(0, x.shape[-1], 2)), int(x.shape[-1]) // 2
    first, second = x.cut(-1, 0, half), x.cut(-1, half)
    cos, sin = turn.do("Cos"), (-turn if inverse else turn).do("Sin")
    return _joined([first * cos - second * sin, second * cos + first * sin], -1)


def _group_mean(x: Value, groups: int) -> Value:
    means = x.reshaped([0, groups, -1]).folded("Mean", -1)
    each = means.moved("Gather", x.to.whole(np.arange(x.shape[1]) * groups // x.shape[1]), axis=1)
    return each.widened(*range(2, x.ndim))


def _add_at(table: Value, indices: Value, rows: Value) -> Value:
    return table.do("ScatterND", indices.cast(INT).widened(-1), rows.floats, reduction="add")


def _scattered(rows: Value, like: Value, indices: Value, rank: int, axis: int) -> Value:
    """Zeros like that, with the rows added where Take would find them. The indices have so many axes."""
    axis, zeros = axis % like.ndim, _moved_axis(like, axis, 0)
    order = [*range(axis, axis + rank), *range(axis), *range(axis + rank, like.ndim + rank - 1)]
    sums = _add_at(like.to.filled(zeros.sizes()), indices, rows.moved("Transpose", perm=order) if order else rows)
    sums.shape = like.shape
    return _moved_axis(sums, 0, axis)


def _log1p(x: Value) -> Value:
    """The ratio makes up for what 1 + x has lost by rounding."""
    rounded = (total := x + 1) - 1
    return rounded.equals(0).choose(x, total.do("Log") * rounded.equals(x).choose(1, x / rounded))


def _expm1(x: Value) -> Value:
    return (x.do("Abs") < 1).choose(2 * (half := (x / 2).do("Tanh")) / (1 - half), x.do("Exp") - 1)


def _softplus(x: Value) -> Value:
    return x.do("Relu") + _log1p((-x.do("Abs")).do("Exp"))


def _unbroadcast(g: Value, like: Value) -> Value:
    for axis in range(like.ndim):
        is_one = like.size(axis).equals(1)
        g = is_one.choose(g.folded("Sum", axis, True), g).cut(axis, 0, like.size(axis))
    return g


def _first_largest(x: Value, axis: Any) -> Value:
    axes = axes_of(x.shape, axis)
    places = x.reshaped([-1]).counting(0).reshaped(x.sizes())
    tops = x.equals(x.folded("Max", axes, True)).choose(places, math.inf)
    return places.equals(tops.folded("Min", axes, True))


def _equal_part(x: Value, parts: int, index: int, axis: int) -> Value:
    size = x.size(axis).moved("Div", x.to.whole(parts))
    return x.cut(axis, size.moved("Mul", x.to.whole(index)), size.moved("Mul", x.to.whole(index + 1)))


def _seam(seams: Value, index: int) -> Value:
    return seams.moved("Gather", seams.to.whole(index))


def _filled(x: Value, lengths: Value) -> Value:
    longest = _argmax(lengths, 0)
    return x.moved("Gather", (lengths > 0).choose(lengths.counting(0), longest).cast(INT))


def _stand_in(sequence: Value, lengths: Value, axis: int, reverse: bool) -> Value:
    times = (lengths - 1).do("Relu") * float(reverse)
    places = _joined([times.widened(1), lengths.counting(0).widened(1)], 1).cast(INT)
    return _filled(_moved_axis(sequence, axis, 0).moved("GatherND", places), lengths)


def drawn(like: Value, is_normal: bool, size: int | None = None) -> Value:
    shape = like.to.joined(like.sizes(0, 1), [size]) if size else like.sizes()
    op = "RandomNormalLike" if is_normal else "RandomUniformLike"
    return like.to.node(op, like.to.filled(shape), dtype=type_number(like.to.dtype))


def _sample(logits: Value, key: None, temperature: float, seed: int) -> Value:
    noise = -(-drawn(logits, is_normal=False).do("Log")).do("Log") * temperature if temperature else None
    return _argmax(logits + noise if noise else logits, -1)


def _einsum(*parts: Value, equation: str) -> Value:
    """ONNX Runtime takes only small letters."""
    text = "".join(equation.split()).replace("→", "->")
    letters = {letter: chr(ord("a") + place) for place, letter in enumerate(sorted({*filter(str.isalpha, text)}))}
    return parts[0].do("Einsum", *(each.floats for each in parts[1:]), equation=text.translate(str.maketrans(letters)))


def _time_mask(lengths: Value, steps: Value, count: int) -> Value:
    return steps.to.node("Range", steps.to.whole(0), steps, steps.to.whole(1)).widened(1) < lengths


_SAME = {
    "add": "Add", "sub": "Sub", "mul": "Mul", "div": "Div", "pow": "Pow", "maximum": "Max", "minimum": "Min",
    "matmul": "MatMul",
    "neg": "Neg", "abs": "Abs", "sqrt": "Sqrt", "exp": "Exp", "log": "Log", "sin": "Sin", "cos": "Cos", "tanh": "Tanh",
    "atan": "Atan", "erf": "Erf", "floor": "Floor", "round": "Round", "relu": "Relu", "sigmoid": "Sigmoid",
}
_COMPARISONS = {
    "greater": "Greater", "less": "Less", "greater_equal": "GreaterOrEqual", "less_equal": "LessOrEqual",
    "equal": "Equal", "is_less": "Less", "is_greater": "Greater",
}
_PASSING = "identity fixed_shape stop_gradient argument result text dropout gradient_if_any training"

OPS: dict[str, Callable[..., Any]] = {
    **{ours: _plain(theirs) for ours, theirs in _SAME.items()},
    **{ours: _comparison(theirs) for ours, theirs in _COMPARISONS.items()},
    **dict.fromkeys(_PASSING.split(), _first),
    **losses.OPS,
    **windows.OPS,
    "not_equal": lambda a, b: a.equals(b).moved("Not"),
    "where": lambda condition, a, b: condition.choose(a, b),
    "as_float": lambda x, dtype: x,
    "clip": lambda x, low, high: x.do("Clip", low, high),
    "log1p": _log1p, "expm1": _expm1, "softplus": _softplus,
    "elu": lambda x: (x > 0).choose(x, _expm1(x)),
    "softmax": lambda x, axis: x.do("Softmax", axis=axis),
    "log_softmax": lambda x, axis: x.do("LogSoftmax", axis=axis),
    "causal_softmax": lambda scores: _seen(scores).choose(scores, -math.inf).do("Softmax", axis=-1),
    "masked_softmax": _masked_softmax,
    "einsum": _einsum,
    # Reductions
    **{name: _reduction(name.capitalize()) for name in ("sum", "mean", "max", "min")},
    "logsumexp": _reduction("LogSumExp"),
    "size": _count, "count": _count, "argmax": _argmax, "argsort": _argsort, "group_mean": _group_mean,
    "cumsum": lambda x, axis: x.do("CumSum", x.to.whole(axis)),
    # Shapes
    "reshape": lambda x, shape: x.moved("Reshape", x.to.whole(np.ravel(shape)), allowzero=int(0 in np.ravel(shape))),
    "new_axis": lambda x, axis: x.widened(axis),
    "expand": lambda x, axes: x.widened(*axes),
    "transpose": lambda x, axes: x.moved("Transpose", perm=None if axes is None else axes_of(x.shape, axes) or None),
    "slice": lambda x, axis, start, stop, step: x.cut(axis, start, stop, step),
    "equal_part": _equal_part,
    "flip": _flipped,
    "concat": lambda *parts, axis: _joined([*parts], axis),
    "stack": lambda *parts, axis: _joined([each.widened(axis) for each in parts], axis),
    "pad": lambda x, axis, before, after: x.do("Pad", x.to.whole([before, after]), None, x.to.whole([axis])),
    "for_each_row": lambda x, like: x.moved("Expand", x.to.joined(like.sizes(0, 1), x.sizes())),
    "take": lambda table, indices, axis: table.moved("Gather", indices.cast(INT), axis=axis),
    "gather": lambda x, indices, axis: x.moved("GatherElements", indices.cast(INT), axis=axis),
    "add_at": _add_at,
    "one_hot": lambda x, classes: x.widened(-1).equals(x.to.constant(np.arange(classes))),
    "sample": _sample,
    "split_heads": lambda x, heads: _swapped(x.reshaped([*[0] * (x.ndim - 1), heads, -1]), x.ndim + 1),
    "merge_heads": lambda x: _swapped(x, x.ndim).reshaped([*[0] * (x.ndim - 2), -1]),
    "sinusoids": _sinusoids, "rotary": _rotary,
    # What loops and branches are lowered with
    "literal": lambda to, number: to.constant(number),
    "number": lambda to, number, dtype: to.constant(number),
    "integer": lambda to, number: to.whole(number),
    "truth": lambda to, value: to.constant(value, BOOL),
    "is_true": lambda x, truth: x.cast(BOOL) if truth else x.cast(BOOL).moved("Not"),
    "all_true": lambda x: x.cast(BOOL).folded("Min", None if x.ndim else ()).cast(BOOL),
    "either": lambda a, b: a.cast(BOOL).moved("Or", b.cast(BOOL)),
    "size_of": lambda x, axis: x.size(axis),
    "sizes": lambda *each, shape: each[0].to.joined(*(size.widened(0) for size in each)),
    "broadcast_to": lambda x, sizes: x.moved("Expand", sizes),
    "unstack": lambda x, axis: _moved_axis(x, axis, 0),
    "stack_tape": lambda tape, axis: _moved_axis(tape, 0, axis),
    **dict.fromkeys(("first_key", "next_key"), lambda key: None),
    "time_mask": _time_mask,
    "filled": _filled, "stand_in": _stand_in,
    # What a Backward rule is lowered with
    "reshape_like": lambda x, like: x.moved("Reshape", like.sizes(), allowzero=1),
    "spread": lambda x, like: x.moved("Expand", like.sizes()),
    "unbroadcast": _unbroadcast,
    "ones_like": lambda x: x.to.filled(x.sizes(), 1),
    "zeros_like": lambda x: x.to.filled(x.sizes()),
    "first_largest": _first_largest,
    "unslice": lambda part, like, axis, start=None, stop=None, step=None: _scattered(
        part, like, like.counting(axis).cut(0, start, stop, step), 1, axis
    ),
    "scatter_add": lambda rows, table, indices, axis: _scattered(rows, table, indices, indices.ndim, axis),
    "scatter_along": lambda picked, like, indices, axis: like.to.filled(like.sizes()).do(
        "ScatterElements", indices.cast(INT), picked.floats, axis=axis, reduction="add"
    ),
    "seams": lambda *parts, axis: parts[0].to.joined([0], *(each.size(axis).widened(0) for each in parts)).moved(
        "CumSum", parts[0].to.whole(0)
    ),
    "piece": lambda whole, like, seams, axis, index: whole.cut(axis, _seam(seams, index), _seam(seams, index + 1)),
    "base_slope": lambda a, b: b.equals(0).choose(0, b * a.do("Pow", b - 1)),
    "exponent_slope": lambda a, b: a.equals(0).choose(0, a.do("Pow", b.floats) * a.do("Log")),
}
