"""Reads the part of LaTeX that a course needs. It defines no macros, so the work is in step with the text."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple, TypeAlias

from wiregrad.editor.draw.text import Face
from wiregrad.engine.teaching.notation import GREEK, ROLES
from wiregrad.graph.errors import WiregradError, quote

Kind: TypeAlias = Literal["plain", "function", "sign", "product", "relation", "comma", "large", "space"]

_DEEPEST = 60
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\d+(?:\.\d+)?|.", re.DOTALL)
_NAMED = """
    cdot· times× div÷ pm± ast∗ odot⊙ circ∘ le≤ leq≤ ge≥ geq≥ ne≠ neq≠ approx≈ propto∝ sim∼ in∈ to→ rightarrow→
    leftarrow← gets← Rightarrow⇒ partial∂ nabla∇ infty∞ top⊤ ldots… dots… cdots⋯ vdots⋮ sum∑ prod∏ int∫ lVert‖ rVert‖
    lvert| rvert| mid| langle⟨ rangle⟩ lfloor⌊ rfloor⌋ varepsilonε varphiφ ellℓ prime′ backslash\\ textbackslash\\
"""
_SYMBOLS = {
    **{f"\\{word[:-1]}": word[-1] for word in _NAMED.split()},
    **{f"\\{command}": letter for letter, command in GREEK.items()},
    **{f"\\{character}": character for character in "#$%&_{}^~"},
    **{"\\|": "‖", "-": "−", "*": "∗", "'": "′"},
}
_KINDS: dict[Kind, str] = {
    "sign": "+−±",
    "product": "·×÷∗⊙∘@",
    "relation": "=<>≤≥≠≈∝∼∈→←⇒",
    "comma": ",;",
    "large": "∑∏∫",
}
_FUNCTIONS = "exp log ln sin cos tan tanh max min lim arg det"
_SPACES = {"\\,": 0.15, "\\:": 0.2, "\\;": 0.25, "\\ ": 0.27, "~": 0.27, "\\quad": 0.9, "\\qquad": 1.8, "\\!": 0.0}
_ACCENTS = {"\\hat": "ˆ", "\\bar": "ˉ", "\\tilde": "˜", "\\dot": "˙"}
_UPRIGHT = ("\\text", "\\mathrm", "\\operatorname", "\\textbf", "\\mathbf")
# For each environment: its brackets, and where the cells of its columns lie, from 0 for the left to 1, in turn.
_TABLES = {
    "matrix": ("", "", (0.5,)),
    "bmatrix": ("[", "]", (0.5,)),
    "pmatrix": ("(", ")", (0.5,)),
    "cases": ("{", "", (0.0,)),
    **dict.fromkeys(("aligned", "align", "align*"), ("", "", (1.0, 0.0))),
}
_ENDS = ("}", "&", "\\\\", "\\right", "\\end", "")


class Atom(NamedTuple):
    text: str
    kind: Kind = "plain"
    face: Face = "sans"
    bold: bool = False


class Space(NamedTuple):
    width: float


class Row(NamedTuple):
    parts: tuple[Part, ...]
    role: str = ""
    """One of `ROLES`, which gives it a colour."""


class Fraction(NamedTuple):
    above: Part
    below: Part


class Root(NamedTuple):
    body: Part


class Accented(NamedTuple):
    body: Part
    mark: str


class Scripted(NamedTuple):
    base: Part
    below: Part | None = None
    above: Part | None = None


class Fenced(NamedTuple):
    left: str
    body: Part
    right: str


class Table(NamedTuple):
    rows: tuple[tuple[Row, ...], ...]
    aligns: tuple[float, ...]


Part: TypeAlias = Atom | Space | Row | Fraction | Root | Accented | Scripted | Fenced | Table


def parse(source: str) -> Row:
    reader = _Reader(source)
    rows = reader.rows()
    reader.expect("")
    return rows[0][0] if len(rows) == len(rows[0]) == 1 else Row((Table(rows, _TABLES["aligned"][2]),))


def _atom(text: str) -> Atom:
    kind = next((kind for kind, members in _KINDS.items() if text in members), None)
    is_variable = text.isalpha() and (text.isascii() or (text in GREEK and text.islower()))
    return Atom(text, kind or "plain", "italic" if is_variable else "sans")


class _Reader:
    def __init__(self, source: str) -> None:
        self._tokens, self._depth = _TOKEN.findall(source)[::-1], 0

    def _peek(self) -> str:
        while self._tokens and self._tokens[-1].isspace():
            self._tokens.pop()
        return self._tokens[-1] if self._tokens else ""

    def _take(self) -> str:
        return self._tokens.pop() if self._peek() else ""

    def expect(self, wanted: str) -> None:
        if (found := self._take()) != wanted:
            raise WiregradError(f"a formula lacks {wanted}" if wanted else f"a formula has a stray {found}")

    def rows(self) -> tuple[tuple[Row, ...], ...]:
        rows = [[self._row()]]
        while self._peek() in ("&", "\\\\"):
            if self._take() == "\\\\":
                rows.append([])
            rows[-1].append(self._row())
        return tuple(tuple(row) for row in rows if row != [Row(())] or row is rows[0])

    def _row(self) -> Row:
        parts: list[Part] = []
        while (token := self._peek()) not in _ENDS:
            if token not in "^_":
                parts.append(self._part())
                continue
            self._take()
            base = parts.pop() if parts else Row(())
            scripted = base if isinstance(base, Scripted) else Scripted(base)
            parts.append(scripted._replace(**{"above" if token == "^" else "below": self._argument()}))
        return Row(tuple(parts))

    def _argument(self) -> Part:
        """Without braces it is one character, as in `\\frac12`."""
        if (token := self._peek()) in _ENDS:
            raise WiregradError("a command in a formula lacks its argument")
        if token[0].isdigit():
            self._tokens[-1:] = _TOKEN.findall(token[1:])[::-1]
            return Atom(token[0])
        return self._part()

    def _part(self) -> Part:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise WiregradError(f"a formula nests deeper than the limit of {_DEEPEST} levels")
        part = self._begun_by(self._take())
        self._depth -= 1
        return part

    def _begun_by(self, token: str) -> Part:
        name = token.removeprefix("\\") if token.startswith("\\") else ""
        match token:
            case "{":
                row = self._row()
                self.expect("}")
                return row
            case "\\frac" | "\\dfrac" | "\\tfrac":
                return Fraction(self._argument(), self._argument())
            case "\\sqrt":
                return Root(self._argument())
            case "\\left":
                left, body = self._bracket(), self._row()
                self.expect("\\right")
                return Fenced(left, body, self._bracket())
            case "\\begin":
                return self._table()
            case "\\mathbin" | "\\mathcal" | "\\mathbb" | "\\boldsymbol":
                return self._argument()
            case _ if token in _UPRIGHT:
                return self._words(bold=token.endswith("bf"))
            case _ if token in _ACCENTS:
                return Accented(self._argument(), _ACCENTS[token])
            case _ if token in _SPACES:
                return Space(_SPACES[token])
            case _ if name in ROLES:
                return Row((self._argument(),), name)
            case _ if name in _FUNCTIONS.split():
                return Atom(name, "function")
        return _atom(self._symbol(token))

    def _symbol(self, token: str) -> str:
        if token.startswith("\\") and token not in _SYMBOLS:
            raise WiregradError(f"a formula has the unknown command {token}")
        return _SYMBOLS.get(token, token)

    def _bracket(self) -> str:
        return self._symbol(self._take()).replace(".", "")

    def _table(self) -> Part:
        if (name := self._name()) not in _TABLES:
            raise WiregradError(f"a formula has the unknown environment {quote(name)}")
        left, right, aligns = _TABLES[name]
        table = Table(self.rows(), aligns)
        self.expect("\\end")
        self._name()
        return Fenced(left, table, right) if left else table

    def _name(self) -> str:
        return "".join(part.text for part in self._words().parts if isinstance(part, Atom))

    def _words(self, bold: bool = False) -> Row:
        """Text in braces, in which spaces count and formulas may stand between dollar signs."""
        self.expect("{")
        parts: list[Part] = []
        word, depth = "", 1
        while depth:
            if not self._tokens:
                raise WiregradError("a formula lacks }")
            token = self._tokens.pop()
            depth += (token == "{") - (token == "}")
            if token.isspace() or token == "$" or not depth:
                parts += [Atom(word, bold=bold)] if word else []
                word = ""
            if token == "$":
                inner = "".join(iter(lambda: self._tokens.pop() if self._tokens else "$", "$"))
                parts += [p._replace(kind="plain") if isinstance(p, Atom) else p for p in parse(inner).parts]
            elif token.isspace():
                parts.append(Atom(" ", "space"))
            elif token not in "{}":
                word += self._symbol(token) if token.startswith("\\") else token
        return Row(tuple(parts))
