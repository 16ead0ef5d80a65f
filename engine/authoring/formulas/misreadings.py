"""What people type that would run, and mean something else. It is refused, or else remarked on if it may be meant."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.syntax.terms import Output, Term
from wiregrad.graph.errors import quote

_FUNCTIONS = ("exp", "log", "ln", "sqrt", "abs", "sin", "cos", "tanh", "sigmoid", "relu", "softmax", "softplus")
_TIMES_OR_DOT = "·⋅∙×"
_LONGEST_GLUED_NAME = 12
_MOST_REMARKS = 5

ShapeOf = Callable[[Output], Shape]


def reviewed(formula: Formula, shape_of: ShapeOf) -> list[str]:
    """Raises what cannot have been meant, and returns remarks on the rest."""
    for term in formula.unset:
        _refuse_name(formula, term, shape_of)
    for term in formula.terms:
        if term.op == "pow":
            _refuse_power(formula, term, shape_of)
    found = [*_unused_lines(formula), *_glued_names(formula), *_mistaken_names(formula), *_products(formula, shape_of)]
    if formula.reads_e_as_a_constant:
        found.append("e is Euler's number here; to make it a name, give it a value")
    found = list(dict.fromkeys(found))
    left_out = len(found) - _MOST_REMARKS
    return found[:_MOST_REMARKS] + ([f"there are {left_out:,} more remarks"] if left_out > 0 else [])


def _is_matrix(shape: Shape) -> bool:
    return len(shape) >= 2


def _refuse_name(formula: Formula, term: Term, shape_of: ShapeOf) -> None:
    """A name with no value becomes a weight, which would hide that it was never meant as a name."""
    name = term.name
    primed = formula.meaning(name[:-1]) if name[-1] in "'′" else None
    if name in _FUNCTIONS:
        advice = f"a function needs brackets: {name}(…)"
    elif name.lower() == "false":
        advice = "for false, write 0"
    elif name[0] == "Σ" and name[1:2].isalpha():
        advice = f"for a sum, write sum({name[1:]})"
    elif raised := next((letter for letter in name[1:] if unicodedata.decomposition(letter).startswith("<super>")), ""):
        base, _, rest = name.partition(raised)
        advice = f"for a power, write {base}^{unicodedata.normalize('NFKC', raised + rest)}"
    elif primed and _is_matrix(shape_of(primed)):
        advice = f"for the transpose, write {name[:-1]}^T"
    else:
        return
    raise formula.error_at(term, f"{advice}; to use {quote(name)} as a name, give it a value")


def _refuse_power(formula: Formula, term: Term, shape_of: ShapeOf) -> None:
    base, exponent = term.inputs[0], term.inputs[1].term
    if formula.sign_of(term) == "pow":
        return
    if exponent.op == "const" and not exponent.name and exponent.value is not None and exponent.value.tolist() == -1:
        shape = shape_of(base)
        if _is_matrix(shape) and shape[-1] == shape[-2] > 1:
            raise formula.error_at(term, "a matrix cannot be inverted; for the reciprocal of each cell, write 1/(…)")
    if exponent.name in ("t", "H") and exponent in formula.unset and _is_matrix(shape_of(base)):
        raise formula.error_at(term, f"for the transpose, write ^T; for a power, give {exponent.name} a value")


def _unused_lines(formula: Formula) -> Iterator[str]:
    if not formula.result.term.inputs:
        return
    read = {output.term for term in formula.terms for output in term.inputs}
    for line in formula.lines:
        term = line.result.term
        is_used = line.is_named and (term in read or (term.value is not None and formula.exists_already(term.name)))
        if not is_used and term is not formula.result.term:
            result = formula.result.term.name or "the result"
            yield f"nothing uses the line {quote(_short(line.text))}, so it has no effect on {result}"


def _short(text: str) -> str:
    return line if len(line := " ".join(text.split())) <= 40 else line[:39] + "…"


def _glued_names(formula: Formula) -> Iterator[str]:
    """Such as xy, πr and sinx."""

    def is_name(text: str) -> bool:
        return formula.meaning(text) is not None

    for name in (term.name for term in formula.unset if len(term.name) <= _LONGEST_GLUED_NAME):
        for head, tail in ((name[:cut], name[cut:]) for cut in range(1, len(name))):
            if head in _FUNCTIONS and (is_name(tail) or re.fullmatch("[xθ]", tail)):
                yield f"{name} is read as one name; for the function, write {head}({tail})"
            elif (head == "π" and tail.isalpha()) or (is_name(head) and is_name(tail)):
                yield f"{name} is read as one name; for a product, write {head}*{tail}"


def _mistaken_names(formula: Formula) -> Iterator[str]:
    unset = {*formula.unset}
    for term in formula.terms:
        new = [output.term.name if output.term in unset else "" for output in term.inputs]
        if term.op in ("pow", "square") and new[0] == "E":
            yield "E is read as a name; for Euler's number, write e"
        elif term.op == "matmul" and "I" in new:
            yield "I is read as a name; for the identity, write it out, as in [[1, 0], [0, 1]]"
    for name in (term.name for term in formula.unset):
        if (plain := unicodedata.normalize("NFKC", name)) != name and formula.meaning(plain):
            yield f"{name} and {plain} are two names"


def _products(formula: Formula, shape_of: ShapeOf) -> Iterator[str]:
    def is_transposed(output: Output) -> bool:
        return output.term.op == "transpose" and bool(output.term.inputs)

    for term in formula.terms:
        sign = formula.sign_of(term)
        if term.op == "mul" and (sign in _TIMES_OR_DOT or (sign == "*" and any(map(is_transposed, term.inputs)))):
            if all(map(shape_of, term.inputs)):
                yield f"{sign} multiplies cell by cell; for the matrix product or the dot product, write @"
        elif term.op == "matmul" and is_transposed(term.inputs[1]):
            if all(len(shape_of(output)) == 1 for output in term.inputs):
                yield "a vector is its own transpose, so this is the dot product; for the outer product, reshape them"
        elif term.op == "transpose" and sign in ("^", "**") and not shape_of(term.inputs[0]):
            yield "^T is the transpose, which leaves a number as it is; for a power, give T a value"
