"""Reads one expression with two stacks, so that no length or depth of brackets can exhaust Python's own."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from wiregrad.engine.formulas import terms
from wiregrad.engine.formulas.terms import Argument, Output, Term
from wiregrad.engine.formulas.tokens import FormulaError, Token, tokens
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, quote

_COMPARISON, _SUM, _PRODUCT, _PREFIX, _POWER = range(1, 6)
_INFIX = {
    "<": (_COMPARISON, "less"),
    ">": (_COMPARISON, "greater"),
    "<=": (_COMPARISON, "greater"),
    ">=": (_COMPARISON, "less"),
    "+": (_SUM, "add"),
    "-": (_SUM, "sub"),
    "*": (_PRODUCT, "mul"),
    "/": (_PRODUCT, "div"),
    "@": (_PRODUCT, "matmul"),
    "^": (_POWER, "pow"),
}
_CLOSERS = {"(": ")", "[": "]"}
_SEVERAL_OUTPUTS = ("dataset", "unpack", "group", "recurrent")
_WORDS = {"true": True, "false": False, "none": None}
CONSTANTS = {"pi": math.pi, "π": math.pi, "inf": math.inf, "∞": math.inf, "nan": math.nan}


@dataclass
class _Bracket:
    """An open bracket with what has been read inside it. The expression as a whole has one too."""

    opener: Token
    function: Token | None = None
    operands: list[Argument] = field(default_factory=list)
    operators: list[tuple[int, Token]] = field(default_factory=list)
    items: list[Argument] = field(default_factory=list)
    keywords: dict[str, Argument] = field(default_factory=dict)
    keyword: Token | None = None
    has_comma: bool = False


class Parser:
    def __init__(self, formula: str, look_up: Callable[[Token], Output]) -> None:
        self._formula, self._look_up = formula, look_up
        self._tokens, self._at = list(tokens(formula)), 0
        self._open: list[_Bracket] = []
        self.origins: dict[Term, Token] = {}
        """The sign, function or name that made each term."""

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._at + ahead, len(self._tokens) - 1)]

    def skip(self, count: int = 1) -> None:
        self._at += count

    def error(self, token: Token, cause: str) -> FormulaError:
        return FormulaError(self._formula, token, cause)

    @contextmanager
    def blaming(self, token: Token) -> Iterator[None]:
        try:
            yield
        except WiregradError as error:
            raise self.error(token, str(error)) from None

    def call(self, token: Token, name: str, /, *arguments: Argument, **keywords: Argument) -> Output:
        with self.blaming(token):
            return self.note(token, terms.call(name, arguments, keywords))

    def note(self, token: Token, made: Output) -> Output:
        for output in (*made.term.inputs, made):
            self.origins.setdefault(output.term, token)
        if len(self.origins) > limits.NODES:
            raise WiregradError(f"the formula needs more than the limit of {limits.NODES:,} nodes")
        return made

    def expression(self) -> Argument:
        """Read to the end of the line; it goes on to the next after an operator or within brackets."""
        self._open, wants_operand = [_Bracket(self.peek())], True
        while True:
            token, is_nested = self.peek(), len(self._open) > 1
            if token.kind == "end" and not wants_operand and not is_nested:
                return self._finished_operand()
            self.skip()
            if token.text == "\n" and self.peek().text:
                continue
            if token.kind == "end" and is_nested and not wants_operand:
                raise self.error(self._open[-1].opener, f"this '{self._open[-1].opener.text}' is never closed")
            wants_operand = self._before_operand(token) if wants_operand else self._after_operand(token)

    def _before_operand(self, token: Token) -> bool:
        """Both this and `_after_operand` return whether an operand must come next."""
        inner, following = self._open[-1], self.peek()
        is_fresh = not inner.operators and not inner.keyword
        if token.kind == "name" and following.text == "(":
            self._check_function(token)
            self._open.append(_Bracket(following, token))
            self.skip()
        elif token.kind == "name" and following.text == "=" and inner.function and is_fresh:
            inner.keyword = token
            self.skip()
        elif token.kind in ("name", "number", "text"):
            inner.operands.append(self._atom(token))
            return False
        elif token.text in _CLOSERS:
            self._open.append(_Bracket(token))
        elif token.text in ("-", "+", "√"):
            inner.operators.append((_PREFIX, token))
        elif token.text in _CLOSERS.values() and is_fresh:
            self._close(token)
            return False
        else:
            found = "the formula ends" if token.kind == "end" else f"{self._spelling(token)} comes"
            raise self.error(token, f"{found} where a number, a name or '(' is needed")
        return True

    def _after_operand(self, token: Token) -> bool:
        inner = self._open[-1]
        if token.text in _INFIX:
            self._push_infix(token)
        elif token.kind == "raised":
            inner.operands[-1] = self.call(token, "pow", inner.operands[-1], self._number(token))
        elif token.kind == "output":
            inner.operands[-1] = self._output(token, inner.operands[-1])
        elif token.text == "," and len(self._open) > 1:
            inner.has_comma = True
            self._end_item(token)
        elif token.text in _CLOSERS.values():
            self._end_item(token)
            self._close(token)
        else:
            raise self.error(token, self._why_misplaced(token))
        return token.text in (*_INFIX, ",")

    def _why_misplaced(self, token: Token) -> str:
        previous = self._tokens[self._at - 2]
        if previous.text == "\n":
            opener = self._open[-1].opener
            raise self.error(opener, f"this '{opener.text}' is never closed")
        match token.text:
            case "=":
                return "'=' must follow one name at the start of a line"
            case "==" | "!=":
                return "equality cannot be tested; compare with <, >, <= or >="
            case ",":
                return "a comma stands only within brackets; write decimals with a point, and ';' between formulas"
            case "[":
                return "a tensor is not indexed with brackets; use take(x, 0) or slice(x, start=0, stop=2)"
        if previous.text in terms.FUNCTIONS:
            return f"a function needs brackets: {previous.text}(…)"
        sign = "a comma or an operator" if self._open[-1].opener.text == "[" and len(self._open) > 1 else "an operator"
        return f"{sign} is missing before {self._spelling(token)}; to multiply, write *"

    def _spelling(self, token: Token) -> str:
        return quote(self._formula[token.start : token.stop])

    def _check_function(self, token: Token) -> None:
        try:
            terms.function(token.text)
        except WiregradError as error:
            advice = f"; to multiply, write {token.text}*(…)" if len(token.text) <= 2 and "?" not in str(error) else ""
            raise self.error(token, f"{error}{advice}") from None

    def _atom(self, token: Token) -> Argument:
        inner = self._open[-1]
        if token.kind != "name":
            return token.text[1:-1] if token.kind == "text" else self._number(token)
        if token.text.lower() in _WORDS and inner.function:
            return _WORDS[token.text.lower()]
        if token.text in CONSTANTS and inner.opener.text == "[":
            return CONSTANTS[token.text]
        return self._look_up(token)

    def _number(self, token: Token) -> float:
        number = float(token.text)
        if math.isinf(number):
            raise self.error(token, "this number is too large for float64")
        return int(number) if token.text.lstrip("+-").isdigit() and number < 2**53 else number

    def _output(self, token: Token, of: Argument) -> Output:
        if isinstance(of, Output) and of.term.op in _SEVERAL_OUTPUTS and of.name in ("", token.text):
            return Output(of.term, token.text)
        if token.text == "T":
            return self.call(token, "transpose", of)
        advice = f"; write {token.text}(…)" if token.text in terms.FUNCTIONS else ""
        raise self.error(token, f"there is no output {quote(token.text)} here{advice}")

    def _push_infix(self, token: Token) -> None:
        level, waiting = _INFIX[token.text][0], self._open[-1].operators
        # Nothing binds tighter than a power, and a power waits for the one to its right.
        while waiting and level != _POWER and waiting[-1][0] >= level:
            if waiting[-1][0] == _COMPARISON:
                raise self.error(token, "comparisons cannot be chained; write (a < x) * (x < b)")
            self._reduce()
        waiting.append((level, token))

    def _reduce(self) -> None:
        operands = self._open[-1].operands
        (level, token), right = self._open[-1].operators.pop(), operands.pop()
        if level != _PREFIX:
            result = self.call(token, _INFIX[token.text][1], operands.pop(), right)
            operands.append(self.call(token, "sub", 1, result) if token.text in ("<=", ">=") else result)
        elif token.text == "-" and type(right) in (int, float):
            operands.append(-right)
        elif token.text == "+":
            operands.append(right)
        else:
            operands.append(self.call(token, "neg" if token.text == "-" else "sqrt", right))

    def _finished_operand(self) -> Argument:
        while self._open[-1].operators:
            self._reduce()
        return self._open[-1].operands.pop()

    def _end_item(self, token: Token) -> None:
        inner, item = self._open[-1], self._finished_operand()
        if inner.keyword and inner.keyword.text in inner.keywords:
            raise self.error(inner.keyword, f"{quote(inner.keyword.text)} is given twice")
        if inner.keyword:
            inner.keywords[inner.keyword.text], inner.keyword = item, None
        elif inner.keywords:
            raise self.error(token, "inputs must come before named settings")
        else:
            inner.items.append(item)

    def _close(self, token: Token) -> None:
        if len(self._open) == 1:
            raise self.error(token, f"this '{token.text}' closes nothing")
        inner = self._open.pop()
        if token.text != (closer := _CLOSERS[inner.opener.text]):
            raise self.error(token, f"expected '{closer}' to close the '{inner.opener.text}'")
        if inner.function:
            result: Argument = self.call(inner.function, inner.function.text, *inner.items, **inner.keywords)
        elif closer == ")" and not inner.has_comma:
            if not inner.items:
                raise self.error(inner.opener, "there is nothing in these brackets")
            result = inner.items[0]
        elif any(isinstance(item, Output) for item in inner.items):
            raise self.error(inner.opener, "a list holds only plain numbers; to join tensors, write concat(a, b)")
        else:
            result = inner.items
        self._open[-1].operands.append(result)
