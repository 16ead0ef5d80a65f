"""`a if c else b`, which people write to keep a logarithm or a division away from where it has no value.

Where computes both sides, and 0 times the infinite slope of the side not chosen would be NaN. So each such op on either
side gets a 1 wherever its side is not chosen.
"""

from collections.abc import Callable

from wiregrad.engine.ops import OPS
from wiregrad.engine.syntax.terms import Argument, Output, Term, as_output

_RISKY_PORT = {"sqrt": 0, "log": 0, "exp": 0, "reciprocal": 0, "pow": 0, "div": 1}


def choice(call: Callable[..., Output], condition: Argument, then: Argument, otherwise: Argument) -> Output:
    condition = as_output(condition)
    for side, is_then in ((then, True), (otherwise, False)):
        for term in _cell_by_cell(side):
            inputs = list(term.inputs)
            port = _RISKY_PORT.get(term.op)
            if port is not None and (inputs[port].term.name or inputs[port].term.op != "const"):
                inputs[port] = call("where", condition, *((inputs[port], 1) if is_then else (1, inputs[port])))
            term.rewire(inputs)
    return call("where", condition, then, otherwise)


def _cell_by_cell(side: Argument) -> list[Term]:
    """The steps that belong to this side alone and keep each cell in its place, first to last."""
    found, pending = set[Term](), [side.term] if isinstance(side, Output) else []
    while pending:
        term = pending.pop()
        if term not in found and term.inputs and not term.name and OPS[term.op].elementwise:
            found.add(term)
            pending += [output.term for output in term.inputs]
    return sorted(found, key=lambda term: term.serial)
