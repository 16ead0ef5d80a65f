"""A backward rule that the user has typed for a group, as steps of the program.

The body reads each ruled port through a step that passes nothing back, so inside the group all gradients stay the true
ones. One more step, on the output, hands the rule's shares to the wires outside.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wiregrad.engine.ir.op import Map, Op
from wiregrad.engine.ir.program import Apply, Block, Var, as_float, emit, literal, recording
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.declare import apply, first_shape
from wiregrad.engine.syntax.parser import CONSTANTS, Parser
from wiregrad.engine.syntax.terms import Output, Term, as_output
from wiregrad.engine.syntax.tokens import Token
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import KEEPS_RULE, RULE

UPSTREAM = "g"
_TAKE_PLAIN_NUMBERS = ("add", "sub", "mul", "div")

_CUT = Map("cut", ("x",), "x", rules=(None,), decomposition=partial(apply, "identity"), dtype="same", memory="view")
cut = partial(emit, _CUT)


@dataclass(frozen=True)
class OwnRule:
    """Its block takes the upstream gradient and then `reads`, and gives a share for each of `ports`."""

    block: Block
    reads: tuple[str, ...]
    known: Mapping[str, Var]
    """All that it could read."""
    ports: Mapping[str, Var]
    """As the body sees them, where they get their true gradients."""
    output: Var


def with_own_rule(text: str, output: Var, known: Mapping[str, Var], given: Mapping[str, Var]) -> OwnRule:
    """`known` has all that the rule may read, and `given` the ports as they come from outside."""
    shares, sources = _read(text, known, given)
    g = output.like(UPSTREAM)
    params = {name: known[name].like(name) for name in dict.fromkeys([*shares, *sources]) if name != UPSTREAM}
    with recording() as steps:
        made = {sources.get(name, Term("port")): var for name, var in {UPSTREAM: g, **params}.items()}
        results = tuple(_fitted(_written(term, made), port, params[port]) for port, term in shares.items())
    block = Block((g, *params.values()), tuple(steps), results)
    reads, ruled = [known[name] for name in params], [given[port] for port in shares]

    def share(index: int, g: Var, out: Var, y: Var, *inputs: Var) -> Var:
        return _replayed(block, index, (g, *inputs[len(ruled) :]))

    op = Op(
        "own_rule", ("y", *(f"x{n}" for n in range(len(ruled) + len(reads)))), "y",
        (lambda g, *rest: g, *(partial(share, n) for n in range(len(ruled))), *[None] * len(reads)),
        lambda y, *rest: apply("identity", y), shape=first_shape, memory="view",
        lanes=lambda out, *shapes: [tuple(range(len(out))), *[None] * (len(shapes) - 1)],
    )  # fmt: skip
    ports = {port: known[port] for port in shares}
    return OwnRule(block, tuple(params), known, ports, emit(op, output, *ruled, *reads))


def ruled_ports(text: str, names: Collection[str], ports: Collection[str]) -> list[str]:
    return [*_read(text, names, ports)[0]]


def without_rules(document: Document, only_kept: bool = False) -> Document:
    """For what is about the true derivative."""
    plain = {
        path: replace(node, settings={name: each for name, each in node.settings.items() if name != RULE})
        for path, node in document.nodes.items()
        if node.op == "group" and node.settings.get(RULE) and (node.settings.get(KEEPS_RULE) or not only_kept)
    }
    if plain:
        (document := document.copy()).apply(Edit(plain))
    return document


def _read(text: str, known: Collection[str], ports: Collection[str]) -> tuple[dict[str, Term], dict[str, Term]]:
    """The term of each port's share, and a term for each name that they read."""
    sources: dict[str, Term] = {}
    assigned: dict[str, Output] = {}

    def look_up(token: Token) -> Output:
        if (name := token.text) in assigned:
            return assigned[name]
        if name == UPSTREAM or name in known:
            return Output(sources.setdefault(name, Term("port")))
        if name in CONSTANTS:
            return as_output(CONSTANTS[name])
        names = [UPSTREAM, *known]
        raise parser.error(
            token, f"there is no {quote(name)}{suggestion(name, names) or '; use ' + ', '.join(names[:8])}"
        )

    parser, first = Parser(text, look_up), f"d{next(iter(ports), 'x')}"
    parser.declared = {UPSTREAM, *known}
    while (token := parser.peek()).text:
        if token.kind == "end":
            parser.skip()
            continue
        if is_named := token.kind == "name" and parser.peek(1).text == "=":
            parser.skip(2)
        elif len(ports) != 1:
            raise parser.error(token, f"say which input this is for, as in {first} = …")
        assigned[token.text if is_named else first] = as_output(parser.expression())
        parser.declared |= assigned.keys()
    if not (shares := {port: assigned[f"d{port}"].term for port in ports if f"d{port}" in assigned}):
        raise WiregradError(f"it gives no input a gradient; write {first} = …")
    return shares, sources


def _written(end: Term, made: dict[Term, Var]) -> Var:
    """Record a term and all that it reads. What reads only numbers is worked out at once."""
    found, pending, numbers = set[Term](), [end], dict[Term, float]()
    while pending:
        if (term := pending.pop()) not in found and term not in made:
            found.add(term)
            pending += (output.term for output in term.inputs)
    like = next(iter(made.values()))

    def operand(term: Term, is_plain: bool) -> Var:
        return made[term] if term not in numbers else (literal if is_plain else partial(_filled, like))(numbers[term])

    for term in sorted(found, key=lambda term: term.serial):
        op, inputs = OPS[term.op], [output.term for output in term.inputs]
        if term.value is not None and not term.value.ndim:
            numbers[term] = float(term.value)
        elif not op.computes or op.supplied:
            raise WiregradError(f"it cannot hold {'a list of numbers' if term.value is not None else op.title}")
        elif op.ufunc and all(each in numbers for each in inputs):
            with np.errstate(all="ignore"):
                numbers[term] = float(getattr(np, op.ufunc)(*(numbers[each] for each in inputs)))
        else:
            settings = {each.name: each.check(term.settings.get(each.name)) for each in op.settings}
            made[term] = emit(op, *(operand(each, op.name in _TAKE_PLAIN_NUMBERS) for each in inputs), **settings)
    return operand(end, False)


def _filled(like: Var, number: float) -> Var:
    """A number as an array, which PyTorch needs anywhere but in arithmetic."""
    return apply("ones_like", apply("sum", like) if like.ndim else like) * number


def _fitted(share: Var, port: str, value: Var) -> Var:
    if share.shape == value.shape:
        return as_float(share)
    if not share.ndim:
        return share * apply("ones_like", value)
    shapes = f"d{port} has shape {shape_text(share.shape)}, but {port} has {shape_text(value.shape)}"
    if share.shape == value.shape[::-1]:
        raise WiregradError(f"{shapes}, so a transpose is missing")
    if share.ndim >= value.ndim and np.prod(share.shape) > np.prod(value.shape):
        raise WiregradError(f"{shapes}. What was broadcast gets the sum along those axes")
    raise WiregradError(f"{shapes}. A gradient has the shape of its value")


def _replayed(block: Block, index: int, arguments: tuple[Var, ...]) -> Var:
    made: dict[Var, Var] = dict(zip(block.params, arguments, strict=True))
    needed = {block.results[index]}
    for step in reversed(block.steps):
        needed |= {*step.inputs} if needed & {*step.outputs} else set()
    for step in block.steps:
        if isinstance(step, Apply) and step.output in needed:
            made[step.output] = emit(step.op, *(made[var] for var in step.inputs), **step.settings)
            made[step.output].constant = step.output.constant
    return made[block.results[index]]
