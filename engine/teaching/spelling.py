"""Program steps as mathematics. What is printed can be typed as a formula."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from wiregrad.engine.ir.program import Apply, Step, Var
from wiregrad.engine.teaching.notation import ONE, Binding, Term, figure, joined, words

_CHOICE, _COMPARISON, _SUM, _QUOTIENT, _PRODUCT, _NEGATION, _POWER, _ATOM = Binding
_MOST_ARGUMENTS = 8
_ZERO = Term("0", "0")

# For each op with a notation of its own: text, LaTeX, how tightly it binds, and how tightly each operand must.
_FORMS: dict[str, tuple[str, str, Binding, tuple[Binding, ...]]] = {
    "add": ("{0} + {1}", "{0} + {1}", _SUM, (_SUM, _QUOTIENT)),
    "sub": ("{0} − {1}", "{0} - {1}", _SUM, (_SUM, _QUOTIENT)),
    "mul": ("{0}·{1}", r"{0} \cdot {1}", _PRODUCT, (_PRODUCT, _POWER)),
    "elementwise": ("{0} ⊙ {1}", r"{0} \odot {1}", _PRODUCT, (_POWER, _POWER)),
    "matmul": ("{0} @ {1}", r"{0}\,{1}", _PRODUCT, (_POWER, _POWER)),
    "div": ("{0}/{1}", r"\frac{{{0}}}{{{1}}}", _QUOTIENT, (_PRODUCT, _POWER)),
    "neg": ("−{0}", "-{0}", _NEGATION, (_POWER,)),
    "reciprocal": ("1/{0}", r"\frac{{1}}{{{0}}}", _QUOTIENT, (_POWER,)),
    "pow": ("{0}^{1}", "{{{0}}}^{{{1}}}", _POWER, (_ATOM, _ATOM)),
    "square": ("{0}²", "{{{0}}}^2", _POWER, (_ATOM,)),
    "sqrt": ("√{0}", r"\sqrt{{{0}}}", _POWER, (_ATOM,)),
    "exp": ("exp({0})", "e^{{{0}}}", _POWER, (_COMPARISON,)),
    "sigmoid": ("σ({0})", r"\sigma\left({0}\right)", _ATOM, (_CHOICE,)),
    "base_slope": ("{1}·{0}^({1} − 1)", r"{1} \cdot {{{0}}}^{{{1} - 1}}", _PRODUCT, (_ATOM, _ATOM)),
    "exponent_slope": ("{0}^{1}·log({0})", r"{{{0}}}^{{{1}}} \cdot \log({0})", _PRODUCT, (_ATOM, _ATOM)),
    "where": (
        "{1} if {0}, else {2}",
        r"{1} \text{{ if }} {0} \text{{, else }} {2}",
        _CHOICE,
        (_COMPARISON, _SUM, _SUM),
    ),
    **dict.fromkeys(("less", "is_less"), ("{0} < {1}", "{0} < {1}", _COMPARISON, (_SUM, _SUM))),
    "less_equal": ("{0} ≤ {1}", r"{0} \le {1}", _COMPARISON, (_SUM, _SUM)),
    "greater_equal": ("{0} ≥ {1}", r"{0} \ge {1}", _COMPARISON, (_SUM, _SUM)),
    **dict.fromkeys(("greater", "is_greater"), ("{0} > {1}", "{0} > {1}", _COMPARISON, (_SUM, _SUM))),
    "transposed": ("{0}ᵀ", r"{{{0}}}^\top", _POWER, (_ATOM,)),
}

_HELD_TOGETHER = {"div": (0, 1), "reciprocal": (0,), "sqrt": (0,), "pow": (1,)}


def spelled(steps: Iterable[Step], known: Mapping[Var, Term], values: Mapping[Var, Any]) -> dict[Var, Term]:
    """A term for what each step computes, from terms for what they read. Counts and shapes appear as numbers."""
    terms = dict(known)
    for step in steps:
        assert isinstance(step, Apply)
        operands = [terms[var] for var in step.inputs]
        simpler = _shortened(step, operands) or _in_plain_ops(step, operands, values)
        terms[step.output] = simpler or as_drawn(step, operands)
    return terms


def spoken_op(step: Apply) -> str:
    return "scatter_add" if step.op.name == "unslice" and (step.settings["step"] or 1) > 1 else step.op.name


def _shortened(step: Apply, operands: Sequence[Term]) -> Term | None:
    match step.op.name, operands:
        case "identity" | "as_float", [x]:
            return x
        case "mul" | "div", [a, b] if b == ONE:
            return a
        case "mul", [a, b] if a == ONE:
            return b
        case "mul", [a, b] if a.text == "−1":
            return formed("neg", b)
        case "mul", [a, _] if step.inputs[0] is step.inputs[1]:
            return formed("square", a)
    return None


def _in_plain_ops(step: Apply, operands: Sequence[Term], values: Mapping[Var, Any]) -> Term | None:
    """An op that only rules use, in ops that a user knows."""
    op, settings, inputs = step.op.name, step.settings, [values[var] for var in step.inputs]
    result = values[step.output]
    shape = np.shape(result)
    match op, operands:
        case "literal" | "count" | "seams", _:
            return figure(result)
        case "spread" | "expand" | "reshape_like", [x, *_] if np.shape(inputs[0]) == shape:
            return x
        case "spread", [x, _]:
            ones, product = _filled("ones", shape), "elementwise" if step.inputs[0].ndim else "mul"
            return ones if x == ONE else formed(product, x, ones)
        case "expand" | "reshape_like", [x, *_]:
            return call("reshape", [x], {"shape": shape})
        case "ones_like", _:
            return _filled("ones", shape) if shape else ONE
        case "right_answers", [classes, _]:
            return call("one_hot", [classes], {"classes": shape[-1]})
        case "piece", [whole, *_]:
            start, stop = inputs[2][settings["index"] :][:2].tolist()
            return call("slice", [whole], {"axis": settings["axis"], "start": start, "stop": stop})
        case "unslice", [part, _]:
            return _padded(part, shape, **settings)
        case "base_slope", [_, b] if np.any((inputs[0] == 0) & (inputs[1] == 0)):
            return formed("where", b, formed(op, *operands), _ZERO)
        case "exponent_slope", [a, b] if np.any((inputs[0] == 0) & (inputs[1] >= 0)):
            is_usual = formed("add", call("abs", [a]), formed("less", b, _ZERO)) if np.any(inputs[1] < 0) else a
            return formed("where", is_usual, formed(op, *operands), _ZERO)
    return None


def _padded(
    part: Term, shape: tuple[int, ...], axis: int, start: int | None, stop: int | None, step: int | None
) -> Term:
    axis %= len(shape)
    kept = range(shape[axis])[start:stop:step]
    sizes = kept.start, shape[axis] - kept.start - len(kept)
    before, after = ([_filled("zeros", (*shape[:axis], size, *shape[axis + 1 :]))] if size else [] for size in sizes)
    return call("concat", [*before, part, *after], {"axis": axis}) if before or after else part


def as_drawn(step: Apply, operands: Sequence[Term]) -> Term:
    """One node's own formula, from its wired inputs. Here x·x stays a product, and a factor of 1 stays in sight."""
    op, ranks = step.op.name.removeprefix("plain_"), [var.ndim for var in step.inputs]
    if op == "mul" and min(ranks):
        op = "elementwise"
    elif op in ("transpose", "matrix_transpose") and ranks == [2] and step.settings.get("axes") is None:
        op = "transposed"
    if op in _FORMS:
        return formed(op, *operands)
    spoken = operands[: len(step.op.wired_ports)] if step.op.supplied else operands
    if len(spoken) > _MOST_ARGUMENTS:
        spoken = [*spoken[: _MOST_ARGUMENTS - 1], words("…"), spoken[-1]]
    return call(op, spoken, _stated(step))


def _stated(step: Apply) -> dict[str, Any]:
    """The settings that a formula would have to give. An axis is always given, since its default differs by op."""
    if not step.op.settings:
        return {key: value for key, value in step.settings.items() if value is not None}
    given = ((setting, step.settings[setting.name]) for setting in step.op.settings)
    return {
        setting.name: value
        for setting, value in given
        if value != setting.default or setting.required or (setting.name == "axis" and _has_axes(step, value))
    }


def _has_axes(step: Apply, axis: object) -> bool:
    return axis is not None and step.inputs[0].ndim > 1


def formed(op: str, *operands: Term) -> Term:
    text, latex, binding, needs = _FORMS[op]
    parts = [operand.bracketed(need) for operand, need in zip(operands, needs, strict=True)]
    if op == "where" and parts[0].binding != _COMPARISON:
        parts[0] = Term(f"{parts[0].text} ≠ 0", rf"{parts[0].latex} \neq 0")
    if op == "neg" and operands[0].binding in (_QUOTIENT, _PRODUCT) and operands[0].text[0] not in "−-":
        parts, binding = list(operands), _SUM  # −1/x² needs no brackets.
    # A fraction bar, a root and a raised place hold their contents together.
    set_apart = [
        bare if n in _HELD_TOGETHER.get(op, ()) or (binding == _PRODUCT and bare.binding == _QUOTIENT) else part
        for n, (bare, part) in enumerate(zip(operands, parts, strict=True))
    ]
    return Term(text.format(*(p.text for p in parts)), latex.format(*(p.latex for p in set_apart)), binding)


def _filled(function: str, shape: Sequence[int]) -> Term:
    return call(function, [words(str(size)) for size in shape])


def call(function: str, arguments: Sequence[Term], settings: Mapping[str, Any] | None = None) -> Term:
    named = [words(f"{key}={_setting(value)}") for key, value in (settings or {}).items()]
    inside = joined(", ", r",\ ", [*(argument.bracketed(_COMPARISON) for argument in arguments), *named])
    return Term(f"{function}({inside.text})", rf"{words(function).latex}\left({inside.latex}\right)")


def _setting(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(f'{number:.15g}' for number in value)}]"
    return f'"{value}"' if isinstance(value, str) else str(value).lower()
