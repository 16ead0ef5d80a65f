"""Program steps as mathematics, in plain text and in LaTeX at once."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wiregrad.engine.norms import norm
from wiregrad.engine.program import Apply, Step, Var
from wiregrad.engine.shapes import shape_text
from wiregrad.graph.document import Document
from wiregrad.graph.node import display_name, node_of

_CHOICE, _SUM, _PRODUCT, _NEGATION, _POWER, _ATOM = range(6)
_MOST_CELLS = 16
_LONGEST_NAME = 40
_GREEK = {
    letter: (str.title if letter.isupper() else str.lower)(unicodedata.name(letter).split()[-1].replace("MD", "MBD"))
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
"""LaTeX's command for each letter that has one. It is Unicode's name, which spells lambda without its b."""
_SHORT_NAME = re.compile(f"([A-Za-z{''.join(_GREEK)}]|{'|'.join(_GREEK.values())})(?:_(?=[0-9]))?([0-9₀-₉]*)")
_LATEX_ESCAPES = {
    **{character: rf"\{character}" for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "×": r"$\times$", "∂": r"$\partial$", "−": "-"},
    **{letter: rf"$\{command}$" for letter, command in _GREEK.items()},
    **{lowered: f"${{}}_{digit}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}


@dataclass(frozen=True)
class Term:
    text: str
    latex: str
    binding: int = _ATOM
    """How tightly it holds together, which decides on brackets."""
    topic: str = ""
    """For a line of an explanation: which part of the chain rule it is."""

    def bracketed(self, least: int = _ATOM) -> "Term":
        return self if self.binding >= least else Term(f"({self.text})", rf"\left({self.latex}\right)")


ONE = Term("1", "1")


def words(text: str) -> Term:
    """Any text. In LaTeX it stays text, whatever it holds."""
    line = "".join(character if character.isprintable() else " " for character in text)
    return Term(line, rf"\text{{{''.join(_LATEX_ESCAPES.get(character, character) for character in line)}}}")


def name(text: str) -> Term:
    term = words(text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…")
    if short := _SHORT_NAME.fullmatch(text):
        command = _GREEK.get(short[1], short[1])
        letter = rf"{{\{command}}}" if len(command) > 1 else command
        return Term(text, letter + (f"_{{{unicodedata.normalize('NFKC', short[2])}}}" if short[2] else ""))
    return term if re.fullmatch(r"[\w'….[\]]+", term.text) else Term(term.text, term.latex, _CHOICE).bracketed()


def source_name(document: Document, source: str) -> str:
    """The name on the canvas, with the output's if the node has several."""
    path = node_of(source)
    return display_name(path, document.nodes[path]) + source.removeprefix(path)


def figure(value: Any) -> Term:
    """A number; a small tensor in full; a larger one by its shape and norm."""
    if isinstance(value, tuple):
        return joined(", ", ",\\ ", map(figure, value), _CHOICE).bracketed()
    array = np.asarray(value, float)
    if array.ndim == 0:
        text = f"{float(array) + 0.0:.6g}"
        latex = (
            re.sub(r"e\+?(-?)0*(\d+)", r"\\cdot 10^{\1\2}", text)
            .replace("inf", r"\infty")
            .replace("nan", r"\text{NaN}")
        )
        return Term(text, latex, _SUM if text[0] == "-" or "e" in text else _ATOM)
    if array.ndim > 2 or not 0 < array.size <= _MOST_CELLS:
        return words(f"[{shape_text(array.shape)}, norm {norm(array):.6g}]")
    return matrix(array)


def matrix(array: Any) -> Term:
    rows = [[figure(cell) for cell in row] for row in np.atleast_2d(array)]
    text = ", ".join(f"[{', '.join(cell.text for cell in row)}]" for row in rows)
    latex = r" \\ ".join(" & ".join(cell.latex for cell in row) for row in rows)
    return Term(f"[{text}]" if array.ndim == 2 else text, rf"\begin{{bmatrix}} {latex} \end{{bmatrix}}")


def joined(text: str, latex: str, terms: Iterable[Term], binding: int = _CHOICE) -> Term:
    parts = list(terms)
    return Term(text.join(term.text for term in parts), latex.join(term.latex for term in parts), binding)


def equation(*sides: Term) -> Term:
    """Sides that repeat the one before are left out."""
    texts = [side.text.replace("−", "-") for side in sides]
    return joined(" = ", " = ", (side for i, side in enumerate(sides) if not i or texts[i] != texts[i - 1]))


def sentence(*parts: Term | str) -> Term:
    return joined("", "", (words(part) if isinstance(part, str) else part for part in parts))


def about(topic: str, line: Term, labelled: bool = False) -> Term:
    return replace(sentence(f"{topic}: ", line) if labelled else line, topic=topic)


def derivative(of: Term, by: Term) -> Term:
    return Term(f"∂{of.text}/∂{by.text}", rf"\frac{{\partial {of.latex}}}{{\partial {by.latex}}}")


def times(a: Term, b: Term) -> Term:
    return joined(" × ", r" \times ", [a.bracketed(_PRODUCT), b.bracketed(_POWER)], _PRODUCT)


def plus(terms: Sequence[Term]) -> Term:
    return joined(" + ", " + ", [terms[0], *(term.bracketed(_PRODUCT) for term in terms[1:])], _SUM)


# For each op with a notation of its own: text, LaTeX, how tightly it binds, and how tightly each operand must.
_FORMS: dict[str, tuple[str, str, int, tuple[int, ...]]] = {
    "add": ("{0} + {1}", "{0} + {1}", _SUM, (_SUM, _PRODUCT)),
    "sub": ("{0} − {1}", "{0} - {1}", _SUM, (_SUM, _PRODUCT)),
    "mul": ("{0}·{1}", r"{0} \cdot {1}", _PRODUCT, (_PRODUCT, _POWER)),
    "elementwise": ("{0} ⊙ {1}", r"{0} \odot {1}", _PRODUCT, (_POWER, _POWER)),
    "matmul": ("{0}·{1}", r"{0} \cdot {1}", _PRODUCT, (_POWER, _POWER)),
    "div": ("{0}/{1}", "{0} / {1}", _PRODUCT, (_PRODUCT, _POWER)),
    "neg": ("−{0}", "-{0}", _NEGATION, (_POWER,)),
    "reciprocal": ("1/{0}", "1 / {0}", _PRODUCT, (_POWER,)),
    "pow": ("{0}^{1}", "{{{0}}}^{{{1}}}", _POWER, (_ATOM, _ATOM)),
    "square": ("{0}²", "{{{0}}}^2", _POWER, (_ATOM,)),
    "sqrt": ("√{0}", r"\sqrt{{{0}}}", _POWER, (_ATOM,)),
    "abs": ("|{0}|", r"\lvert {0} \rvert", _ATOM, (_CHOICE,)),
    "sigmoid": ("σ({0})", r"\sigma({0})", _ATOM, (_CHOICE,)),
    "base_slope": ("{1}·{0}^({1} − 1)", r"{1} \cdot {{{0}}}^{{{1} - 1}}", _PRODUCT, (_ATOM, _ATOM)),
    "exponent_slope": ("{0}^{1}·log {0}", r"{{{0}}}^{{{1}}} \log {0}", _PRODUCT, (_ATOM, _ATOM)),
    "where": ("{1} if {0}, else {2}", r"{1} \text{{ if }} {0} \text{{, else }} {2}", _CHOICE, (_SUM, _SUM, _SUM)),
    "is_less": ("{0} < {1}", "{0} < {1}", _SUM, (_SUM, _SUM)),
    "is_greater": ("{0} > {1}", "{0} > {1}", _SUM, (_SUM, _SUM)),
    "transposed": ("{0}ᵀ", r"{{{0}}}^\top", _POWER, (_ATOM,)),
}
# Readable names for the ops that only rules use.
_NAMES = {
    "right_answers": "one_hot",
    "spread": "repeat",
    "reshape_like": "reshape",
    "unslice": "pad",
    "piece": "slice",
    "first_largest": "is_max",
    "first_in_window": "is_max",
}
_UNSPOKEN_PORTS = ("like", "key", "seams", "largest")


def spelled(steps: Iterable[Step], known: Mapping[Var, Term], values: Mapping[Var, Any]) -> dict[Var, Term]:
    """A term for what each step computes, from terms for what they read. Counts of elements appear as numbers."""
    terms = dict(known)
    for step in steps:
        assert isinstance(step, Apply)
        if step.op.name in ("literal", "count"):
            terms[step.output] = figure(values[step.output])
        else:
            terms[step.output] = _applied(step, [terms[var] for var in step.inputs])
    return terms


def as_drawn(step: Apply, known: Mapping[Var, Term]) -> Term:
    """One node's own formula, in which x·x stays a product and a factor of 1 stays in sight."""
    return _applied(step, [known[var] for var in step.inputs], shorten=False)


def _applied(step: Apply, operands: list[Term], shorten: bool = True) -> Term:
    op, ranks = step.op.name, [var.ndim for var in step.inputs]
    if op == "identity" or (op in ("spread", "expand") and operands[0] == ONE and not step.output.ndim):
        return operands[0]
    if shorten and op in ("mul", "div") and operands[1] == ONE:
        return operands[0]
    if shorten and op == "mul" and operands[0] == ONE:
        return operands[1]
    if shorten and op == "mul" and operands[0].text == "−1":
        op, operands = "neg", operands[1:]
    elif shorten and op == "mul" and step.inputs[0] is step.inputs[1]:
        op, operands = "square", operands[:1]
    elif op == "mul" and min(ranks):
        op = "elementwise"
    elif op == "matrix_transpose" or (op == "transpose" and ranks == [2] and step.settings["axes"] is None):
        op = "transposed"
    if op in _FORMS:
        text, latex, binding, needs = _FORMS[op]
        parts = [operand.bracketed(need) for operand, need in zip(operands, needs, strict=True)]
        return Term(text.format(*(p.text for p in parts)), latex.format(*(p.latex for p in parts)), binding)
    if op == "expand" and ranks == [1]:
        return _call("row" if step.output.shape[0] == 1 and step.settings["axes"] != (-1,) else "column", operands)
    ports = step.op.ports * len(operands) if step.op.variadic else step.op.ports
    spoken = [term for term, port in zip(operands, ports, strict=True) if port not in _UNSPOKEN_PORTS]
    defaults = {setting.name: setting.default for setting in step.op.settings}
    settings = {key: value for key, value in step.settings.items() if value != defaults.get(key) and key != "keepdims"}
    return _call(_NAMES.get(op, op), [*spoken, *(words(f"{key}={value}") for key, value in settings.items())])


def _call(function: str, arguments: Sequence[Term]) -> Term:
    shown = [*arguments[:7], words("…")] if len(arguments) > 8 else arguments
    inside = joined(", ", r",\ ", shown)
    return Term(f"{function}({inside.text})", rf"{words(function).latex}\left({inside.latex}\right)")
