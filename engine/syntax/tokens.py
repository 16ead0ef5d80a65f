"""Cuts a formula into numbers, names and signs, and says where a fault lies."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, quote

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(_RAISED + "⁻⁺", "0123456789-+")
_PASTED = {"−–": "-", "×·⋅∙∗⊙": "*", "÷∕": "/", "≤": "<=", "≥": ">=", "≠": "!="}
_SIGNS = {sign: plain for signs, plain in _PASTED.items() for sign in signs} | {"**": "^", ":=": "="}
_TOKEN = re.compile(
    rf"""(?P<blank>[^\S\n]+|[\u200b\ufeff]|\#.*)
    |(?P<end>[\n;])
    |(?P<output>(?<=[^\W\d]|[)\]])\.[0-9]+|\.[A-Za-z_][A-Za-z0-9_]*|[ᵀ⊤]|(?<=[)\]])['′])
    |(?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
    |(?P<raised>[⁻⁺]?[{_RAISED}]+)
    |(?P<name>[^\W\d{_RAISED}¼-¾⅐-⅞](?:[^\W{_RAISED}ᵀ]|[\u0300-\u036f'′])*|∞)
    |(?P<text>"[^"\n]*"|'[^'\n]*')
    |(?P<sign>\*\*|[<>=!:]=|[-+*/^@<>=,()\[\]√{"".join(_PASTED)}])""",
    re.VERBOSE,
)
_ADVICE = {
    "|": "write abs(x) for |x|",
    "{}": "use round brackets",
    "\"'": "the quotation is not closed",
    ":": "to take part of a tensor, write slice(x, axis=0, start=1, stop=3)",
    "\\": "LaTeX is not read; write a/b for \\frac{a}{b}",
    "¼½¾": "write it as 1/2 or 0.5",
    "Σ∑": "write sum(x)",
}
_EXCERPT_REACH = 36


class Token(NamedTuple):
    kind: str
    text: str
    """In its plain spelling: - for −, ^ for **."""
    start: int
    stop: int


class FormulaError(WiregradError):
    def __init__(self, formula: str, token: Token, cause: str) -> None:
        head = formula[: token.start].rpartition("\n")[2]
        tail = formula[token.start :].partition("\n")[0]
        self.line, self.column = formula.count("\n", 0, token.start) + 1, len(head) + 1
        length = min(token.stop - token.start, _EXCERPT_REACH)
        self.cause = cause
        self.before = _printable("…" * (len(head) > _EXCERPT_REACH) + head[-_EXCERPT_REACH:])
        self.culprit = _printable(tail[:length])
        self.after = _printable(tail[length:][:_EXCERPT_REACH] + "…" * (len(tail) > length + _EXCERPT_REACH))
        self.heading = f"line {self.line}, column {self.column}: {cause}"
        indent = " " * sum(not unicodedata.combining(letter) for letter in self.before)
        pointer = indent + "^" * max(1, len(self.culprit))
        super().__init__(f"{self.heading}\n  {self.before}{self.culprit}{self.after}\n  {pointer}")


def tokens(formula: str) -> Iterator[Token]:
    """The last is always an "end" with no text."""
    if len(formula) > limits.FORMULA_CHARACTERS:
        cause = f"{len(formula):,} characters are over the limit of {limits.FORMULA_CHARACTERS:,}"
        raise FormulaError(formula, Token("end", "", 0, 0), cause)
    at = 0
    while at < len(formula):
        found = _TOKEN.match(formula, at)
        if found is None:
            advice = "".join(f": {words}" for signs, words in _ADVICE.items() if formula[at] in signs)
            cause = f"{quote(formula[at])} has no meaning in a formula{advice}"
            raise FormulaError(formula, Token("sign", formula[at], at, at + 1), cause)
        if found.lastgroup != "blank":
            yield Token(str(found.lastgroup), _plain(str(found.lastgroup), found[0]), at, found.end())
        at = found.end()
    last = len(formula.rstrip())
    yield Token("end", "", last, last)


def plain_name(name: str) -> str:
    """One spelling for names that look alike: a typeset 𝑥 is x, and the micro sign is μ."""
    letters = (unicodedata.normalize("NFKC", c) if c in "µℎℯⅇ" or "𝐀" <= c <= "𝟿" else c for c in name)
    return unicodedata.normalize("NFC", "".join(letters))


def _plain(kind: str, text: str) -> str:
    match kind:
        case "name":
            return plain_name(text)
        case "number" | "raised":
            return text.translate(_LOWERED).replace("−", "-")
        case "output":
            return text[1:] or "T"
    return _SIGNS.get(text, text)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
