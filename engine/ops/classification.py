"""Losses for choosing among classes. Each is a mean, and takes scores to which it applies softmax or the sigmoid."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, shape_text
from wiregrad.engine.ops.activations import log_softmax
from wiregrad.engine.ops.declare import apply, declare, sample, second_shape
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.losses import each_term, matched, require_shape
from wiregrad.engine.ops.reductions import element_count
from wiregrad.engine.ops.shape import positions
from wiregrad.engine.ops.windows import keywords
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, counted

PADDING_CLASS = Setting("padding", "int", None, "Rows of this class are left out, as the padding of sequences is.")
_OPTIONS = (
    Setting("smoothing", "float", 0.0, "The share of each answer that is spread over all classes.", least=0, below=1),
    Setting("weights", "floats", None, "How much each class counts, one number for each.", least=0),
    PADDING_CLASS,
)
_IN_TORCH = {"smoothing": "label_smoothing={}", "weights": "weight=logits.new_tensor({})", "padding": "ignore_index={}"}


@helper
def cross_entropy(logits: Array, classes: Array) -> Array:
    require_shape(logits.shape[:-1], classes)
    right = positions(classes, 0, logits.shape[-1], "class")[..., None]
    terms = -np.take_along_axis(log_softmax(logits, axis=-1), right, axis=-1)
    result: Array = np.sum(terms / terms.size)
    return result


@helper
def right_answers(classes: Array, like: Array) -> Array:
    result: Array = (classes[..., None] == np.arange(like.shape[-1])).astype(like.dtype)
    return result


@helper
def class_shares(
    classes: Array, like: Array, smoothing: float = 0, weights: Sequence[float] = (), padding: int | None = None
) -> Array:
    """How much the loss takes of each row's −log probability for each class."""
    require_shape(like.shape[:-1], classes)
    count, is_kept = like.shape[-1], np.asarray(classes != padding)
    right = right_answers(positions(np.where(is_kept, classes, 0), 0, count, "class"), like)
    counts = is_kept[..., None] * np.asarray(weights or 1, like.dtype)
    result: Array = ((1 - smoothing) * right + smoothing / count) * counts / np.sum(right * counts)
    return result


@helper
def weighted_cross_entropy(logits: Array, classes: Array, **options: Any) -> Array:
    shares = class_shares(classes, logits, **options)
    result: Array = np.sum(np.where(shares == 0, 0, shares * -log_softmax(logits, axis=-1)))
    return result


export_helper("jax", """
def cross_entropy(logits, classes):
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), classes.astype(int)[..., None], axis=-1).mean()
""")
export_helper("jax", """
def weighted_cross_entropy(logits, classes, smoothing=0, weights=1, padding=np.nan):
    right = jax.nn.one_hot(classes.astype(int), logits.shape[-1], dtype=logits.dtype)
    counts = (classes != padding)[..., None] * jnp.asarray(weights, logits.dtype)
    shares = ((1 - smoothing) * right + smoothing / logits.shape[-1]) * counts / jnp.sum(right * counts)
    return -jnp.sum(shares * jnp.where(shares == 0, 0, jax.nn.log_softmax(logits)))
""")


def _chosen(**options: Any) -> dict[str, Any]:
    return {each.name: options[each.name] for each in _OPTIONS if options.get(each.name, each.default) != each.default}


def is_plain_cross_entropy(**options: Any) -> bool:
    return not _chosen(**options)


def _require_scores(logits: Shape) -> None:
    if not logits or logits[-1] == 0:
        raise WiregradError("the logits need a last axis, with one score for each class")


def _one_class_a_row(logits: Shape, classes: Shape, weights: tuple[float, ...] | None, **options: Any) -> Shape:
    _require_scores(logits)
    if logits[:-1] != classes:
        raise WiregradError(
            f"logits of shape {shape_text(logits)} need one class number for each row, "
            f"in shape {shape_text(logits[:-1])}, not shape {shape_text(classes)}"
        )
    if weights is not None and len(weights) != logits[-1]:
        raise WiregradError(f"'weights' has {counted(len(weights), 'number')}, but there are {logits[-1]:,} scores")
    return ()


def _kernel(**options: Any) -> str:
    return f"{'weighted_' * bool(_chosen(**options))}cross_entropy(logits, classes{keywords(_chosen(**options))})"


def _in_torch(**options: Any) -> str:
    more = "".join(", " + _IN_TORCH[name].format(value) for name, value in _chosen(**options).items())
    return f"F.cross_entropy(logits.reshape(-1, logits.shape[-1]), classes.long().flatten(){more})"


def _towards(shares: Var, logits: Var) -> Var:
    """The slope of −Σ shares · log softmax(logits)."""
    return apply("softmax", logits) * apply("sum", shares, axis=-1, keepdims=True) - shares


def _logits_share(g: Var, out: Var, logits: Var, classes: Var, **options: Any) -> Var:
    if chosen := _chosen(**options):
        return g * _towards(apply("class_shares", classes, logits, **chosen), logits)
    return each_term(g, classes) * (apply("softmax", logits) - apply("right_answers", classes, logits))


declare(Op(
    "right_answers", ("classes", "like"), "right_answers(classes, like)", shape=second_shape,
    uncast=("classes",), memory="new",
))
declare(Op(
    "class_shares", ("classes", "like"), lambda **options: f"class_shares(classes, like{keywords(options)})",
    shape=second_shape, uncast=("classes",), memory="new",
))
declare(Op(
    "cross_entropy", ("logits", "classes"), _kernel, rules=(_logits_share, None),
    shape=_one_class_a_row, settings=_OPTIONS, uncast=("classes",), meanings=((), ("class",)), memory="new",
    averages=lambda weights, padding, **options: "mean" if weights is None and padding is None else None,
    answers="classes", torch=_in_torch,
    samples=(
        sample((3,), 1), sample((2, 3), [2, 0]), sample((3, 2), [1, 0, 0], padding=0),
        sample((2, 2, 3), [[0, 1], [1, 2]]),
        sample((4, 3), [2, -100, 0, 2], smoothing=0.2, weights=(0.5, 1.0, 3.0), padding=-100),
    ),
    category="Losses", title="Cross-entropy", symbol="CE", formula="mean(−log softmax(logits)[classes])",
    keywords="loss classification nll label smoothing",
    help="The loss for choosing among classes. It applies softmax itself.",
))


@helper
def kl_divergence(logits: Array, target: Array) -> Array:
    require_shape(logits.shape, target)
    terms = np.where(target == 0, 0, target * (np.log(target) - log_softmax(logits, axis=-1)))
    result: Array = terms.sum(axis=-1).mean()
    return result


for _target, _library, _module in (("torch", "torch", "F"), ("jax", "jnp", "jax.nn")):
    export_helper(_target, f"""
def kl_divergence(logits, target):
    surprise = {_library}.log({_library}.where(target == 0, 1, target)) - {_module}.log_softmax(logits, -1)
    return (target * {_library}.where(target == 0, 0, surprise)).sum(-1).mean()
""")


def _each_row(g: Var, logits: Var) -> Var:
    return g if logits.ndim == 1 else g / element_count(logits, axis=tuple(range(logits.ndim - 1)))


def _target_share(g: Var, out: Var, logits: Var, target: Var) -> Var:
    return where(target, _each_row(g, logits) * (apply("log", target) - apply("log_softmax", logits) + 1), 0)


def _two_distributions(logits: Shape, target: Shape) -> Shape:
    _require_scores(logits)
    return matched(logits, target)


declare(Op(
    "kl_divergence", ("logits", "target"), "kl_divergence(logits, target)",
    rules=(lambda g, out, logits, target: _each_row(g, logits) * _towards(target, logits), _target_share),
    shape=_two_distributions, meanings=((), ("class",)), memory="new", torch="kl_divergence(logits, target)",
    samples=(sample((3,), (3,), positive=True), sample((2, 3), [[0.5, 0, 0.5], [0.1, 0.2, 0.7]])),
    category="Losses", title="KL divergence", symbol="KL", formula="mean(Σ target · log(target / softmax(logits)))",
    keywords="loss kullback leibler distillation",
    help="How far softmax(logits) is from the target's probabilities, as a mean over the rows.",
))


@helper
def binary_cross_entropy(logits: Array, targets: Array) -> Array:
    """Written so that no exponential overflows, and an infinite logit on the right side costs 0."""
    require_shape(logits.shape, targets)
    miss: Array = (logits > 0) - targets
    terms = np.where(miss == 0, 0, miss * logits) + np.log1p(np.exp(-np.abs(logits)))
    result: Array = np.sum(terms / terms.size)
    return result


export_helper("torch", """
def binary_cross_entropy(logits, targets):
    # An infinite logit on the right side costs 0, where PyTorch's own gives NaN.
    certain = logits.isinf() & (targets == (logits > 0))
    terms = F.binary_cross_entropy_with_logits(logits.masked_fill(certain, 0), targets, reduction="none")
    return terms.masked_fill(certain, 0).mean()
""")
export_helper("jax", """
def binary_cross_entropy(logits, targets):
    # An infinite logit on the right side costs 0.
    certain = jnp.isinf(logits) & (targets == (logits > 0))
    logits = jnp.where(certain, 0, logits)
    return jnp.where(certain, 0, targets * jax.nn.softplus(-logits) + (1 - targets) * jax.nn.softplus(logits)).mean()
""")
declare(Op(
    "binary_cross_entropy", ("logits", "targets"), "binary_cross_entropy(logits, targets)",
    rules=(
        lambda g, out, logits, targets: each_term(g, targets) * (apply("sigmoid", logits) - targets),
        lambda g, out, logits, targets: each_term(g, targets) * -logits,
    ),
    shape=matched,
    memory="new", averages="mean", answers="binary",
    torch="binary_cross_entropy(logits, targets)", samples=(sample((), ()), sample((2, 3), (2, 3))),
    category="Losses", title="Binary cross-entropy", symbol="BCE",
    formula="mean(−t·log σ(z) − (1 − t)·log(1 − σ(z)))",
    keywords="loss logistic bce",
    help="The loss for yes-or-no answers, from logits z and targets t. It applies the sigmoid itself.",
))
