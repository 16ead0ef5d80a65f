"""The lines of a formula, and what each name in them stands for."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.formulas.nodes import call
from wiregrad.engine.authoring.layers import LAYERS
from wiregrad.engine.syntax import terms
from wiregrad.engine.syntax.parser import CONSTANTS, Parser
from wiregrad.engine.syntax.terms import Argument, Output, Term
from wiregrad.engine.syntax.tokens import FormulaError, Token
from wiregrad.graph.arrays import Array, frozen_array
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.kinds import traits_of

_DATA_NAME = re.compile(r"[xyXY](?![A-Za-z])")
_STARTING_MATRIX = (2, 2)
_OF_MATRICES = ("matmul", "transpose", *LAYERS)


class Line(NamedTuple):
    text: str
    result: Output
    is_named: bool


class Formula:
    def __init__(
        self,
        text: str,
        values: Mapping[str, Array] | None = None,
        known: Mapping[str, Output] | None = None,
        outside: Collection[str] = (),
    ) -> None:
        """`values` are for the formula's own sources. `known` names what exists already; it is read, not remade.

        The names in `outside` are free, but the caller has a meaning for them.
        """
        self._text, self._known, self._values = text, known or {}, values or {}
        self._parser = parser = Parser(text, self._look_up, call, LAYERS)
        assigned = (token.text for start in parser.line_starts() for token in self._head(start))
        parser.declared = {*self._known, *self._values, *outside, *assigned}
        self.lines: list[Line] = []
        self._meanings: dict[str, Output] = {}
        self._undecided: list[Term] = []
        self.free: dict[str, Output] = {}
        """The names that are read but never assigned, in order of appearance."""
        self.result = self._read_lines()
        """The last assignment that computes something; failing that, the last of all."""
        self._take_values()
        valueless = [output.term for output in self.free.values() if self._lacks_value(output.term)]
        self.unset = [term for term in valueless if term.name not in outside]
        """The free names that had to be given a starting value."""
        self._complete_sources(valueless)

    @property
    def terms(self) -> list[Term]:
        """The new terms, each after its inputs."""
        return sorted(self._parser.origins, key=lambda term: term.serial)

    def error_at(self, term: Term, cause: str) -> FormulaError:
        return self._parser.error(self._parser.origins[term], cause)

    def sign_of(self, term: Term) -> str:
        """The sign, function or name that made a term, as it was typed."""
        token = self._parser.origins[term]
        return self._text[token.start : token.stop]

    def meaning(self, name: str) -> Output | None:
        return self._meanings.get(name) or self._known.get(name)

    def exists_already(self, name: str) -> bool:
        return name in self._known

    @property
    def reads_e_as_a_constant(self) -> bool:
        """Other than in e^x, which leaves no doubt."""
        return "e" in self._meanings and "e" not in self._parser.declared

    def _lacks_value(self, term: Term) -> bool:
        return term.value is None and term in self._parser.origins

    def _read_lines(self) -> Output:
        parser = self._parser
        while (first := parser.peek()).text:
            if first.kind == "end":
                parser.skip()
                continue
            is_function, target = len(self._head(0)) > 1, self._target()
            value = parser.expression()
            if is_function:
                parser.defined.add(first.text)
            result = self._assign(target, value) if target else self._as_output(first, value)
            self.lines.append(Line(self._text[first.start : parser.peek(-1).stop], result, target is not None))
        results = [line.result for line in self.lines]
        if not results:
            raise parser.error(first, "the formula is empty; try L = (w*x + b - y)^2")
        return next((result for result in reversed(results) if result.term.inputs), results[-1])

    def _head(self, start: int) -> list[Token]:
        """The names in `name =`, or in `name(x, y) =`, which means the same; none if no such head is that far ahead."""
        peek, ahead = self._parser.peek, start + 1
        names = [peek(start)]
        while peek(ahead).text == ("(" if len(names) == 1 else ",") and peek(ahead + 1).kind == "name":
            names.append(peek(ahead + 1))
            ahead += 2
        ending = ["="] if len(names) == 1 else [")", "="]
        is_head = names[0].kind == "name" and [peek(ahead + more).text for more in range(len(ending))] == ending
        return names if is_head else []

    def _target(self) -> Token | None:
        parser, name = self._parser, self._parser.peek()
        if name.kind == "name" and parser.peek(1).text in ("+", "-", "*", "/") and parser.peek(2).text == "=":
            raise parser.error(parser.peek(1), f"write it out: {name.text} = {name.text} {parser.peek(1).text} …")
        head = self._head(0)
        parser.skip(2 * len(head) + (len(head) > 1))
        return name if head else None

    def _look_up(self, token: Token) -> Output:
        name = token.text
        if name in self._meanings:
            return self._meanings[name]
        if name in self._known:
            meaning = self.free[name] = self._known[name]
        elif name in CONSTANTS and name not in self._parser.declared:
            meaning = self._as_output(token, CONSTANTS[name])
            meaning.term.name = name
        else:
            meaning = self.free[name] = self._new_source(token)
        self._meanings[name] = meaning
        return meaning

    def _new_source(self, token: Token) -> Output:
        self._undecided.append(Term("weight", name=token.text))
        return self._parser.note(token, Output(self._undecided[-1]))

    def _as_output(self, token: Token, value: Argument) -> Output:
        if isinstance(value, Output):
            return value
        with self._parser.blaming(token):
            return self._parser.note(token, terms.as_output(value))

    def _assign(self, target: Token, value: Argument) -> Output:
        parser, name = self._parser, target.text
        earlier = self.free.get(name) if name not in self._known else None
        if not isinstance(value, Output):
            with parser.blaming(target):
                array = terms.as_array(value)
            source = self._meanings[name] = earlier or self._new_source(target)
            source.term.value = array
            self.free.pop(name, None)
            return source
        if earlier:
            cause = f"{quote(name)} is used before this line defines it; define it first, or choose another name"
            raise parser.error(target, cause)
        output: Output = value
        if not output.name:
            if output.term.name or output.term not in parser.origins:
                # Each name is a node, and a node has one name.
                output = parser.call(target, "mul", output, 1)
            output.term.name = name
        self._meanings[name] = output
        return output

    def _take_values(self) -> None:
        settable = {term.name: term for term in reversed(self.terms) if term.name and traits_of(term.op).holds_value}
        for name, value in self._values.items():
            if name in settable:
                settable[name].value = value
            elif name in self._meanings:
                raise WiregradError(f"{quote(name)} is computed by the formula, so it cannot be set")
            else:
                raise WiregradError(f"{quote(name)} is set, but is not in the formula{suggestion(name, settable)}")

    def _complete_sources(self, valueless: list[Term]) -> None:
        data = [term for term in self._undecided if _DATA_NAME.match(term.name)]
        reads_known = any(name in self._known for name in self.free)
        for term in data if reads_known or len(data) < len(self._undecided) else ():
            term.op = "input"
        matrices = {output.term for term in self.terms if term.op in _OF_MATRICES for output in term.inputs}
        for seed, term in enumerate(valueless):
            is_matrix = term in matrices
            term.value = frozen_array(sources.draw("uniform", seed, _STARTING_MATRIX).round(1) if is_matrix else 1)


def read_value(text: str) -> Array:
    """A number, or nested lists of numbers."""

    def constant(token: Token) -> Argument:
        if token.text not in CONSTANTS:
            raise parser.error(token, f"{quote(token.text)} is not a number")
        return CONSTANTS[token.text]

    parser = Parser(text, constant)
    value = parser.expression()
    if parser.peek().text:
        raise parser.error(parser.peek(), "expected one value")
    return terms.as_array(value)
