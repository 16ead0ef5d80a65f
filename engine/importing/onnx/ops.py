"""The table from ONNX's ops to ours. Each entry takes the inputs in order, and the attributes by name.

What was an attribute in an older opset has the same name as the input that it became. An entry may also ask for the
`opset`, and for how many `outputs` are read. One that has several gives a tuple; a list is an ONNX sequence.
"""

import math
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from wiregrad.engine.importing.onnx import adapters as a
from wiregrad.engine.importing.onnx import control, windows
from wiregrad.engine.importing.onnx.adapters import ints
from wiregrad.engine.importing.onnx.file import dtype_of
from wiregrad.engine.importing.recording import INT, apply, constant, known, typed
from wiregrad.engine.importing.words import functions as f
from wiregrad.engine.importing.words import indexing, layers
from wiregrad.engine.importing.words.arranging import (
    concat,
    expand,
    full,
    regrouped,
    reshape,
    squeeze,
    stack,
    swap,
    tiled,
    transpose,
    triangle,
    unsqueeze,
)

OVERFLOWING = frozenset({
    "Add", "Sub", "Mul", "Div", "Neg", "Abs", "Pow", "Sum", "CumSum", "CumProd", "MatMul", "ReduceSum", "ReduceProd",
    "ReduceSumSquare", "ReduceL1",
})


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: function(x)


def _ours(op: str) -> Callable[..., Any]:
    return lambda *inputs: apply(op, *inputs)


def _of_all(op: str) -> Callable[..., Any]:
    return lambda *inputs: reduce(_ours(op), inputs)


_ZERO = np.float32(0)
_SPELLED = {"isnan": "IsNaN"}
_SAME = {
    "Sub": "sub", "Mul": "mul", "Abs": "abs", "Softplus": "softplus", "Where": "where", "Equal": "equal",
    "Greater": "greater", "Less": "less", "GreaterOrEqual": "greater_equal", "LessOrEqual": "less_equal",
}

OPS: dict[str, Callable[..., Any]] = {
    # Arithmetic and logic
    **{theirs: _ours(ours) for theirs, ours in _SAME.items()},
    **{_SPELLED.get(name, name.capitalize()): _unary(function) for name, function in f.ELEMENTARY.items()},
    "Add": lambda x, y: layers.add(x, y),
    "Div": lambda x, y: a.whole(x / y, x),
    "Mod": lambda x, y, fmod=0: typed(f.remainder(x, y, bool(fmod)), x.dtype),
    "Pow": lambda x, y: a.whole(f.power(x, y), x),
    "Max": _of_all("maximum"), "Min": _of_all("minimum"), "Sum": _of_all("add"),
    "Mean": lambda *inputs: reduce(add, inputs) / len(inputs),
    "Clip": lambda x, min=None, max=None: typed(f.clamp(x, min, max), x.dtype),
    "Not": _unary(f.negation),
    "And": lambda x, y: f.both(x, y), "Or": lambda x, y: f.either(x, y), "Xor": lambda x, y: f.only_one(x, y),
    "IsInf": lambda x, detect_negative=1, detect_positive=1: f.either(
        apply("equal", x, -math.inf if detect_negative else math.nan),
        apply("equal", x, math.inf if detect_positive else math.nan),
    ),
    "Cast": lambda x, to, saturate=1, round_mode="up": f.cast(x, dtype_of(to)),
    "CastLike": lambda x, like, saturate=1, round_mode="up": f.cast(x, like.dtype),
    "QuantizeLinear": a.quantized,
    "DequantizeLinear": a.dequantized,
    # Activations
    "LeakyRelu": lambda x, alpha=0.01: apply("leaky_relu", x, slope=alpha),
    "PRelu": lambda x, slope: f.where(x < 0, x * slope, x),
    "Elu": lambda x, alpha=1: f.elu(x, alpha),
    "Celu": lambda x, alpha=1: f.elu(x, alpha, inner=1 / alpha),
    "Selu": lambda x, alpha=f.SELU[0], gamma=f.SELU[1]: f.elu(x, alpha, gamma),
    "Gelu": lambda x, approximate="none": apply("gelu" if approximate == "tanh" else "exact_gelu", x),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: f.hard_clamp(x * alpha + beta, 0, 1),
    "Softmax": a.along_an_axis(lambda x, axis: apply("softmax", x, axis=axis)),
    "LogSoftmax": a.along_an_axis(lambda x, axis: apply("log_softmax", x, axis=axis)),
    "Hardmax": a.along_an_axis(a.hardmax),
    # Reductions
    "ReduceSum": a.reduction("sum"), "ReduceMean": a.reduction("mean"), "ReduceProd": a.reduction("product"),
    "ReduceMax": a.reduction("max"), "ReduceMin": a.reduction("min"), "ReduceLogSumExp": a.reduction("logsumexp"),
    "ReduceL1": a.reduction("sum", f.magnitude), "ReduceSumSquare": a.reduction("sum", _ours("square")),
    "ReduceL2": a.reduction("sum", _ours("square"), f.root), "ReduceLogSum": a.reduction("sum", after=f.log),
    "ArgMax": lambda x, axis=0, keepdims=1, select_last_index=0: f.arg_extreme(
        x, axis, bool(keepdims), True, select_last_index
    ),
    "ArgMin": lambda x, axis=0, keepdims=1, select_last_index=0: f.arg_extreme(
        x, axis, bool(keepdims), False, select_last_index
    ),
    "CumSum": a.running(lambda x, axis: apply("cumsum", x, axis=axis), 0),
    "CumProd": a.running(f.running_product, 1),
    "TopK": lambda x, k, axis=-1, largest=1, sorted=1: tuple(indexing.top(x, ints(k)[0], axis, largest)),
    # Products and layers
    "MatMul": lambda x, y: layers.dense(x, y),
    "Gemm": lambda x, y, bias=None, alpha=1, beta=1, transA=0, transB=0: layers.product_plus(
        swap(x) if transA else x, swap(y) if transB else y, bias, beta, alpha
    ),
    "Einsum": lambda *inputs, equation: indexing.einsum(equation, inputs),
    "BatchNormalization": a.batch_norm,
    "InstanceNormalization": lambda x, gain, bias, epsilon=1e-5: layers.group_norm(x, x.shape[1], gain, bias, epsilon),
    "GroupNormalization": a.group_norm,
    "LayerNormalization": a.layer_norm,
    "RMSNormalization": lambda x, gain, axis=-1, epsilon=1e-5, stash_type=1: layers.rms_norm(
        x, x.ndim - axis % x.ndim, gain, epsilon
    ),
    "LpNormalization": lambda x, axis=-1, p=2: x / f.where(size := f.norm(x, p, axis, True), size, 1),
    "Dropout": a.dropout,
    "NegativeLogLikelihoodLoss": lambda x, target, weight=None, reduction="mean", ignore_index=None: (
        layers.likelihood_loss(x, target, weight, reduction, ignore_index)
    ),
    **windows.OPS,
    **control.OPS,
    # Constants and shapes
    "Constant": a.given_constant,
    "ConstantOfShape": lambda shape, value=_ZERO: full(ints(shape), value.item(), constant(value)),
    "Range": a.numbers_between,
    "EyeLike": lambda x, dtype=0, k=0: constant(
        np.eye(x.shape[0], x.shape[1], k), dtype_of(dtype) if dtype else x.dtype
    ),
    "Shape": lambda x, start=0, end=None: constant(x.shape[start:end], INT),
    "Size": lambda x: constant(math.prod(x.shape), INT),
    "Identity": lambda x: x,
    "Reshape": lambda x, shape, allowzero=0: reshape(
        x, [size or (0 if allowzero else x.shape[axis]) for axis, size in enumerate(ints(shape))]
    ),
    "Flatten": lambda x, axis=1: reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))),
    "Squeeze": lambda x, axes=None: squeeze(
        x, *(ints(axes) if axes is not None else (axis for axis, size in enumerate(x.shape) if size == 1))
    ),
    "Unsqueeze": lambda x, axes: unsqueeze(x, *ints(axes)),
    "Transpose": lambda x, perm=None: transpose(x, perm or range(x.ndim)[::-1]),
    "Expand": lambda x, shape: expand(x, ints(shape)),
    "Tile": lambda x, repeats: tiled(x, ints(repeats)),
    "Concat": lambda *inputs, axis: concat(inputs, axis),
    "Split": a.parts,
    "Slice": a.sliced,
    "Pad": a.padded,
    "Trilu": lambda x, k=None, upper=1: triangle(x, ints(k or 0)[0], upper),
    "DepthToSpace": lambda x, blocksize, mode="DCR": regrouped(
        x, (x.shape[0], *((n := blocksize, n, -1) if mode == "DCR" else (-1, n := blocksize, n)), *x.shape[2:]),
        (0, 3, 4, 1, 5, 2) if mode == "DCR" else (0, 1, 4, 2, 5, 3), (x.shape[0], -1, x.shape[2] * n, x.shape[3] * n),
    ),
    "SpaceToDepth": lambda x, blocksize: regrouped(
        x, (*x.shape[:2], height := x.shape[2] // blocksize, blocksize, width := x.shape[3] // blocksize, blocksize),
        (0, 3, 5, 1, 2, 4), (x.shape[0], -1, height, width),
    ),
    # Indices
    "Gather": a.gathered,
    "GatherElements": lambda x, indices, axis=0: indexing.gather(
        x, indexing.from_the_start(indices, x.shape[axis]), axis
    ),
    "GatherND": lambda x, indices, batch_dims=0: indexing.index(x, a.index_columns(indices, batch_dims)),
    "ScatterND": lambda x, indices, updates, reduction="none": indexing.put(
        x, a.index_columns(indices), updates, a.is_added(reduction)
    ),
    **dict.fromkeys(("Scatter", "ScatterElements"), lambda x, indices, updates, axis=0, reduction="none": (
        indexing.scatter(x, indices, updates, axis, a.is_added(reduction))
    )),
    "OneHot": a.one_hot,
    "ReverseSequence": a.reversed_sequences,
    "Compress": a.compressed,
    "NonZero": lambda x: constant(np.array(np.nonzero(a.constant_numbers(x)))),
    # Sequences, which exist only while the model is imported
    "SequenceEmpty": lambda dtype=1: [],
    "SequenceConstruct": lambda *members: [*members],
    "SequenceAt": lambda sequence, position: sequence[int(known(position))],
    "SequenceLength": lambda sequence: constant(len(sequence)),
    "SequenceInsert": lambda sequence, member, position=None: [
        *sequence[: (place := int(known(position)) if position else len(sequence))], member, *sequence[place:]
    ],
    "SplitToSequence": a.as_sequence,
    "ConcatFromSequence": lambda sequence, axis, new_axis=0: (stack if new_axis else concat)(sequence, axis),
}
