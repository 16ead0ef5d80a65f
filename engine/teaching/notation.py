"""Names, numbers and equations, in plain text and in LaTeX at once."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.norms import norm

ROLES = ("upstream", "local", "share")
"""The parts of the chain rule. Each is a command in our own LaTeX, which gives its argument that part's colour."""
MOST_DIGITS = 15
_digits = ContextVar("digits", default=6)
_MOST_CELLS = 16
GREEK = {
    letter: (str.title if letter.isupper() else str.lower)(unicodedata.name(letter).split()[-1].replace("MD", "MBD"))
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
"""LaTeX's command for each letter that has one. It is Unicode's name, which spells lambda without its b."""
_SHORT_NAME = re.compile(f"([A-Za-z{''.join(GREEK)}]|{'|'.join(GREEK.values())})(?:_(?=[0-9]))?([0-9₀-₉]*)")
_LATEX_ESCAPES = {
    **{character: rf"\{character}" for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "×": r"$\times$", "∂": r"$\partial$", "−": "-"},
    **{"…": r"\ldots{}", "<": "$<$", ">": "$>$", "|": "$|$"},
    **{letter: rf"$\{command}$" for letter, command in GREEK.items()},
    **{lowered: f"${{}}_{digit}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}


class Binding(IntEnum):
    """How tightly a term holds together, which decides on brackets."""

    CHOICE = 0
    COMPARISON = 1
    SUM = 2
    QUOTIENT = 3
    """Looser than a product, since a/b·c is easily misread."""
    PRODUCT = 4
    NEGATION = 5
    POWER = 6
    ATOM = 7


@dataclass(frozen=True)
class Term:
    text: str
    latex: str
    binding: Binding = Binding.ATOM
    topic: str = ""
    """For a line of an explanation: which part of the chain rule it is."""
    needs_label: bool = False
    """Where no caption says what its topic is."""
    is_prose: bool = False

    @property
    def labelled(self) -> "Term":
        return sentence(f"{self.topic}: ", self) if self.needs_label else self

    @property
    def portable(self) -> str:
        """LaTeX that needs only amsmath."""
        return re.sub(rf"\\({'|'.join(ROLES)})(?=\{{)", "", self.latex)

    def bracketed(self, least: Binding = Binding.ATOM) -> "Term":
        return self if self.binding >= least else self.in_brackets()

    def in_brackets(self) -> "Term":
        return Term(f"({self.text})", rf"\left({self.latex}\right)")


ONE = Term("1", "1")


@contextmanager
def with_digits(count: int) -> Iterator[None]:
    """Meanwhile, figures have this many significant digits."""
    token = _digits.set(count)
    try:
        yield
    finally:
        _digits.reset(token)


def words(text: str) -> Term:
    """Any text. In LaTeX it stays text, whatever it holds."""
    line = "".join(character if character.isprintable() else " " for character in text)
    escaped = "".join(_LATEX_ESCAPES.get(character, character) for character in line)
    return Term(line, rf"\text{{{escaped}}}", is_prose=True)


def name(text: str) -> Term:
    term = words(text)
    if short := _SHORT_NAME.fullmatch(text):
        command = GREEK.get(short[1], short[1])
        letter = rf"{{\{command}}}" if len(command) > 1 else command
        return Term(text, letter + (f"_{{{unicodedata.normalize('NFKC', short[2])}}}" if short[2] else ""))
    return term if re.fullmatch(r"[\w'….[\]]+", term.text) else term.in_brackets()


def figure(value: Any) -> Term:
    """A number; a small tensor in full; a larger one by its shape and norm."""
    if isinstance(value, tuple):
        return joined(", ", ",\\ ", map(figure, value), Binding.CHOICE).bracketed()
    array = np.asarray(value, float)
    if array.ndim == 0:
        number = float(array) + 0.0
        # 1234 to three digits is still 1234, and not 1.23e+03.
        text = f"{number:.0f}" if 10 ** (_digits.get() - 1) <= abs(number) < 1e6 else f"{number:.{_digits.get()}g}"
        latex = (
            re.sub(r"e\+?(-?)0*(\d+)", r"\\cdot 10^{\1\2}", text)
            .replace("inf", r"\infty")
            .replace("nan", r"\text{NaN}")
        )
        return Term(text, latex, Binding.SUM if text[0] == "-" or "e" in text else Binding.ATOM)
    if array.ndim > 2 or not 0 < array.size <= _MOST_CELLS:
        return words(f"[{shape_text(array.shape)}, norm {figure(norm(array)).text}]")
    return matrix(array)


def matrix(array: Any) -> Term:
    rows = [[figure(cell) for cell in row] for row in np.atleast_2d(array)]
    text = ", ".join(f"[{', '.join(cell.text for cell in row)}]" for row in rows)
    latex = r" \\ ".join(" & ".join(cell.latex for cell in row) for row in rows)
    return Term(f"[{text}]" if array.ndim == 2 else text, rf"\begin{{bmatrix}} {latex} \end{{bmatrix}}")


def joined(text: str, latex: str, terms: Iterable[Term], binding: Binding = Binding.CHOICE) -> Term:
    parts = list(terms)
    return Term(text.join(term.text for term in parts), latex.join(term.latex for term in parts), binding)


def equation(*sides: Term) -> Term:
    """Sides that repeat the one before are left out."""
    texts = [side.text.replace("−", "-") for side in sides]
    kept = [side for i, side in enumerate(sides) if not i or texts[i] != texts[i - 1]]
    # Bare, the end of `a if c, else 0` would read as 0 = what follows.
    return joined(" = ", " = ", (side.bracketed(Binding.SUM) for side in kept))


def sentence(*parts: Term | str) -> Term:
    whole = joined("", "", (words(part) if isinstance(part, str) else part for part in parts), Binding.ATOM)
    return replace(whole, is_prose=True)


def about(topic: str, line: Term, labelled: bool = False) -> Term:
    return replace(line, topic=topic, needs_label=labelled)


def coloured(role: str, term: Term) -> Term:
    return replace(term, latex=rf"\{role}{{{term.latex}}}")


def cell_of(tensor: Term, index: Term) -> Term:
    """In brackets, where the name has a subscript of its own."""
    latex = f"{tensor.latex}[{index.latex}]" if "_{" in tensor.latex else f"{{{tensor.latex}}}_{{{index.latex}}}"
    return Term(f"{tensor.text}[{index.text}]", latex)


def derivative(of: Term, by: Term) -> Term:
    return Term(f"∂{of.text}/∂{by.text}", rf"\frac{{\partial {of.latex}}}{{\partial {by.latex}}}")


def times(a: Term, b: Term) -> Term:
    return joined(" × ", r" \times ", [a.bracketed(Binding.PRODUCT), b.bracketed(Binding.POWER)], Binding.PRODUCT)


def plus(terms: Sequence[Term]) -> Term:
    if len(terms) == 1:
        return terms[0]
    return joined(" + ", " + ", [terms[0], *(term.bracketed(Binding.PRODUCT) for term in terms[1:])], Binding.SUM)
