"""Derivatives as a textbook writes them, where the rule that runs reuses its output or has no formula."""

from collections.abc import Callable
from dataclasses import replace

from wiregrad.engine.ir.program import Apply, Var
from wiregrad.engine.ops.declare import apply
from wiregrad.engine.ops.windows import movement
from wiregrad.engine.teaching.notation import Binding, Term, cell_of, derivative, joined

# Like an op's rules, but in terms of its inputs alone. They are only ever printed.
_RULES: dict[str, tuple[Callable[..., Var], ...]] = {
    "reciprocal": (lambda g, out, x: -(g / apply("square", x)),),
    "div": (lambda g, out, a, b: g / b, lambda g, out, a, b: -(g * a / apply("square", b))),
    "sqrt": (lambda g, out, x: g / (2 * apply("sqrt", x)),),
    "exp": (lambda g, out, x: g * apply("exp", x),),
    "tanh": (lambda g, out, x: g * (1 - apply("square", apply("tanh", x))),),
    "sigmoid": (lambda g, out, x: g * (apply("sigmoid", x) * (1 - apply("sigmoid", x))),),
}

IN_WORDS = {
    "first_largest": "The gradient goes to the cell that was chosen, or of several equal ones to the first.",
    "to_largest": "Each window hands its gradient to its largest pixel, or of several equal ones to the first.",
    "unpool": "Each window shares its gradient equally among its pixels.",
    "downsample": "Each pixel collects the gradient of the new pixels, by its own part in each.",
    "class_shares": "Each row gets its softmax less its smoothed answer, weighted by class.",
    "scatter_add": "Each slice gets the gradients of all the places that it was copied to. The others get 0.",
    "scatter_along": "Each number gets the gradients of all the places that it was copied to. The others get 0.",
    "image_gradient": "Each pixel collects the gradient of every output that saw it, times the kernel's cell on it.",
    "kernel_gradient": "Each cell of the kernel collects the gradient of every output, times the pixel under it.",
}
"""For the rules that need an op which no user knows: what they do."""


def as_in_a_textbook(step: Apply) -> Apply:
    return replace(step, op=replace(step.op, rules=_RULES[step.op.name])) if step.op.name in _RULES else step


def by_cells(step: Apply, port: int, operands: list[Term], out: Term, g: Term) -> tuple[Term, Term]:
    """The index of one cell of a share, and the sum that gives that cell."""
    is_one_channel = all(side == 1 for var in step.inputs for side in var.shape[:-2])
    if step.op.name.endswith("conv2d") and is_one_channel and not movement(step.settings):
        here, summed, other = (("i,j", "a,b", "i-a,j-b"), ("a,b", "i,j", "i+a,j+b"))[port]
        factors = (other, summed) if port == 0 else (summed, other)
        return _index(here), _sum(
            summed, cell_of(g, _index(factors[0])), cell_of(operands[1 - port], _index(factors[1]))
        )
    i, j = _index("i"), _index("j")
    if not step.output.ndim:
        return i, joined("·", r" \cdot ", [g, derivative(out, cell_of(operands[port], i))], Binding.PRODUCT)
    return i, _sum("j", cell_of(g, j), derivative(cell_of(out, j), cell_of(operands[port], i)))


def _index(letters: str) -> Term:
    return Term(letters.replace("-", "−"), letters)


def _sum(over: str, *factors: Term) -> Term:
    sign = Term(f"Σ over {over} of ", rf"\sum_{{{over}}} ")
    return joined("", "", [sign, joined("·", r" \cdot ", factors)], Binding.SUM)
