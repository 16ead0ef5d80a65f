"""Reads one expression with two stacks, so that no length or depth of brackets can exhaust Python's own."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from wiregrad.engine.syntax import terms
from wiregrad.engine.syntax.choices import choice
from wiregrad.engine.syntax.terms import Argument, Output, Term
from wiregrad.engine.syntax.tokens import FormulaError, Token, tokens
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.kinds import traits_of

_CHOICE, _COMPARISON, _SUM, _PRODUCT, _PREFIX, _POWER = range(6)
_INFIX = {
    "<": (_COMPARISON, "less"),
    ">": (_COMPARISON, "greater"),
    "<=": (_COMPARISON, "less_equal"),
    ">=": (_COMPARISON, "greater_equal"),
    "+": (_SUM, "add"),
    "-": (_SUM, "sub"),
    "*": (_PRODUCT, "mul"),
    "/": (_PRODUCT, "div"),
    "@": (_PRODUCT, "matmul"),
    "^": (_POWER, "pow"),
}
_CLOSERS = {"(": ")", "[": "]"}
_DECIMAL_COMMA = re.compile(r"\( *[-−]?[0-9]+,[0-9]+ *\)")
_WORDS = {"true": True, "false": False, "none": None}
CONSTANTS = {
    "e": math.e,
    **dict.fromkeys(("pi", "Pi", "PI", "π"), math.pi),
    **dict.fromkeys(("inf", "Inf", "infinity", "∞"), math.inf),
    **dict.fromkeys(("nan", "NaN"), math.nan),
}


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
    def __init__(
        self,
        formula: str,
        look_up: Callable[[Token], Output],
        call: Callable[..., Output] = terms.call,
        layers: Collection[str] = (),
    ) -> None:
        """`layers` are the functions that `call` knows beside the ops."""
        self._formula, self._look_up, self._call, self._layers = formula, look_up, call, layers
        self.declared: set[str] = set()
        """The names that the user has given a meaning, which comes before any that e, T or pi would have."""
        self.defined: set[str] = set()
        """Those that earlier lines define as `f(x) = …`."""
        self._tokens, self._at = list(tokens(formula)), 0
        self._open: list[_Bracket] = []
        self.origins: dict[Term, Token] = {}
        """The sign, function or name that made each term."""

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._at + ahead, len(self._tokens) - 1)]

    def _comes(self, *texts: str) -> bool:
        return all(self.peek(ahead).text == text for ahead, text in enumerate(texts))

    def line_starts(self) -> list[int]:
        """How far ahead each line begins."""
        return [0, *(ahead + 1 for ahead, token in enumerate(self._tokens[self._at :]) if token.kind == "end")]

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
            return self.note(token, self._call(name, arguments, keywords))

    def note(self, token: Token, made: Output) -> Output:
        numbers = (output for output in made.term.inputs if output.term.value is not None)
        for output in (*numbers, made):
            self.origins.setdefault(output.term, token)
        if len(self.origins) > limits.NODES:
            raise WiregradError(f"the formula needs more than the limit of {limits.NODES:,} nodes")
        return made

    def expression(self) -> Argument:
        """Read to the end of the line; it goes on within brackets, and where an operator ends it or begins the next."""
        self._open, wants_operand = [_Bracket(self.peek())], True
        while True:
            token, is_nested = self.peek(), len(self._open) > 1
            if token.text == "\n" and self._goes_on(wants_operand, is_nested):
                continue
            if token.kind == "end" and not wants_operand and not is_nested:
                return self._finished_operand()
            self.skip()
            if token.kind == "end" and is_nested and not wants_operand:
                raise self.error(self._open[-1].opener, f"this '{self._open[-1].opener.text}' is never closed")
            wants_operand = self._before_operand(token) if wants_operand else self._after_operand(token)

    def _goes_on(self, wants_operand: bool, is_nested: bool) -> bool:
        """Pass over line ends, if the expression goes on after them."""
        ahead = next(count for count in range(len(self._tokens)) if self.peek(count).text != "\n")
        first = self.peek(ahead)
        if wants_operand and first.text == self.peek(-1).text == "-":
            raise self.error(first, "the minus both ends a line and begins the next; write it once")
        # After `x = 3`, a line such as `-x^2` is a formula of its own.
        is_value = not any(isinstance(operand, Output) for operand in self._open[-1].operands)
        is_negation = is_value and first.text == "-" and self.peek(ahead + 1).start == first.stop
        goes_on = bool(first.text) and (wants_operand or is_nested or (first.text in _INFIX and not is_negation))
        if goes_on:
            self.skip(ahead)
        return goes_on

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
        if token.text == "^" and self._read_raised_t():
            inner.operands[-1] = self.call(token, "transpose", inner.operands[-1])
            return False
        if token.text == "," and self._comes("else") and self._is_in_condition():
            return False
        if token.text == "!=" and self._comes("0") and self.peek(1).text in (",", "else") and self._is_in_condition():
            self.skip()
            return False
        if token.text in ("if", "else") and token.kind == "name":
            self._push_choice(token)
            return True
        if token.text in _INFIX:
            self._push_infix(token)
        elif token.kind == "raised":
            inner.operands[-1] = self._infix(token, "pow", inner.operands[-1], self._number(token))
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

    def _is_in_condition(self) -> bool:
        """Between `if` and `else`, where a closing `≠ 0` or comma adds nothing."""
        return any(sign.text == "if" for _, sign in self._open[-1].operators)

    def _read_raised_t(self) -> bool:
        """Pass over the T of X^T, if it stands for the transpose. A plain number has none, so 0.9^T is a power."""
        is_sign = self.peek().kind == "output"
        if not is_sign and ("T" in self.declared or not isinstance(self._open[-1].operands[-1], Output | list)):
            return False
        if self._comes("-", "T") or self._comes("(", "-", "T", ")"):
            raise self.error(self.peek(-1), "a matrix cannot be inverted; for a power, give T a value")
        length = 1 if self._comes("T") else 3 if self._comes("(", "T", ")") else 0
        self.skip(length)
        return length > 0

    def _why_misplaced(self, token: Token) -> str:
        previous = self.peek(-2)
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
        if previous.text in terms.functions():
            return f"a function needs brackets: {previous.text}(…)"
        sign = "a comma or an operator" if self._open[-1].opener.text == "[" and len(self._open) > 1 else "an operator"
        return f"{sign} is missing before {self._spelling(token)}; to multiply, write *"

    def _spelling(self, token: Token) -> str:
        return quote(self._formula[token.start : token.stop])

    def _check_function(self, token: Token) -> None:
        if token.text in self.defined:
            raise self.error(token, f"{token.text}(…) = … names one value, and cannot be called; write {token.text}")
        try:
            if token.text not in self._layers:
                terms.function(token.text, self._layers)
        except WiregradError as error:
            advice = f"; to multiply, write {token.text}*(…)" if len(token.text) <= 2 and "?" not in str(error) else ""
            raise self.error(token, f"{error}{advice}") from None

    def _atom(self, token: Token) -> Argument:
        inner = self._open[-1]
        if token.kind != "name":
            return token.text[1:-1] if token.kind == "text" else self._number(token)
        name = token.text
        if name.lower() in _WORDS and inner.function and (inner.keyword or name not in self.declared):
            return _WORDS[name.lower()]
        if name in self.declared:
            return self._look_up(token)
        if name in CONSTANTS and inner.opener.text == "[":
            return CONSTANTS[name]
        if name == "e" and (self._comes("^") or self.peek().kind == "raised"):
            return math.e
        if name[-1] in "'′" and "@" in (self.peek(-2).text, self.peek().text):
            return self.call(token, "transpose", self._look_up(token._replace(text=name[:-1])))
        return self._look_up(token)

    def _number(self, token: Token) -> float:
        number = float(token.text)
        if math.isinf(number):
            raise self.error(token, "this number is too large for float64")
        return int(number) if token.text.lstrip("+-").isdigit() and number < 2**53 else number

    def _output(self, token: Token, of: Argument) -> Output:
        op = of.term.op if isinstance(of, Output) and (of.name in ("", "y", token.text)) else ""
        if traits_of(op).names_outputs or (op in self._layers and token.text != "T"):
            return Output(of.term, token.text)
        if token.text == "T":
            return self.call(token, "transpose", of)
        advice = f"; write {token.text}(…)" if token.text in terms.functions() else ""
        raise self.error(token, f"there is no output {quote(token.text)} here{advice}")

    def _push_infix(self, token: Token) -> None:
        level, waiting = _INFIX[token.text][0], self._open[-1].operators
        if self._formula.startswith("<- ", token.start):
            raise self.error(token, "to assign, write =; to compare with a negative number, write < -…")
        # Nothing binds tighter than a power, and a power waits for the one to its right.
        while waiting and level != _POWER and waiting[-1][0] >= level:
            if waiting[-1][0] == _COMPARISON:
                raise self.error(token, "comparisons cannot be chained; write (a < x) * (x < b)")
            self._reduce()
        waiting.append((level, token))

    def _push_choice(self, token: Token) -> None:
        """In `a if c else b`, the `if` waits until its `else` takes its place."""
        waiting = self._open[-1].operators
        while waiting and waiting[-1][0] != _CHOICE:
            self._reduce()
        if token.text == "else" and (not waiting or waiting.pop()[1].text != "if"):
            raise self.error(token, "this 'else' has no 'if'; write a if x > 0 else b")
        waiting.append((_CHOICE, token))

    def _infix(self, token: Token, op: str, left: Argument, right: Argument) -> Output:
        if op == "pow" and left is math.e:
            return self.call(token, "exp", right)
        return self.call(token, op, left, right)

    def _reduce(self) -> None:
        operands = self._open[-1].operands
        (level, token), right = self._open[-1].operators.pop(), operands.pop()
        if token.text == "if":
            raise self.error(token, "this 'if' has no 'else'; write a if x > 0 else b")
        if token.text == "else":
            operands.append(choice(partial(self.call, token), operands.pop(), operands.pop(), right))
        elif level != _PREFIX:
            result = self._infix(token, _INFIX[token.text][1], operands.pop(), right)
            operands.append(result)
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
        elif not self._open[-1].function and _DECIMAL_COMMA.fullmatch(self._formula, inner.opener.start, token.stop):
            raise self.error(inner.opener, "write decimals with a point, and a vector in square brackets")
        elif any(isinstance(item, Output) for item in inner.items):
            raise self.error(inner.opener, "a list holds only plain numbers; to join tensors, write concat(a, b)")
        else:
            result = inner.items
        self._open[-1].operands.append(result)
