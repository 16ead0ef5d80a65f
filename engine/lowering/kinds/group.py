"""Groups as calls, and the nodes at the boundary of any body."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from wiregrad.engine.ir.program import Block, Call, Var, current, free_variables, recording
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.tuples import Tree, leaves, mapped
from wiregrad.engine.lowering.context import Blocked, Context, named, not_wired
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.own_rules import cut, ruled_ports, with_own_rule
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.declare import declare
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.kinds import Traits
from wiregrad.graph.node import (
    COPIES,
    KEEPS_RULE,
    LAYER,
    LENGTHS,
    OUTPUT_PREFIX,
    RULE,
    Node,
    Port,
    id_of,
    is_identifier,
    join,
    scope_of,
)
from wiregrad.graph.training_settings import INHERITED

RECORDS = (LAYER, *INHERITED)
"""What any node with a body may have beside its settings."""


def lower_group(context: Context, path: str, rule: str, keep_rule: bool) -> None:
    with called(context, path) as (given, results):
        names = [id_of(inner).removeprefix(OUTPUT_PREFIX) for inner in context.document.children(path)]
        tensors = {name: value for name, value in given.items() if isinstance(value, Var)}
        ruled: list[str] = []
        with _blaming_the_rule(context, path):
            ruled = ruled_ports(rule, [*names, "y"], tensors) if rule.strip() else []
        seen = {**given, **{name: cut(tensors[name]) for name in ruled}}
        context.ports |= {join(path, name): value for name, value in seen.items()}
        context.scope(path)
        results |= outputs_of(context, path)
        if ruled and results:
            with _blaming_the_rule(context, path):
                _follow_rule(context, path, rule, tensors, results)


@contextmanager
def _blaming_the_rule(context: Context, path: str) -> Iterator[None]:
    """The values still compute, so that the graph stays live while a rule is being written."""
    try:
        yield
    except WiregradError as error:
        context.lowered.faults[path] = f"in its backward rule: {error}"


def _follow_rule(
    context: Context, path: str, rule: str, given: Mapping[str, Var], results: dict[str, Tree[Var]]
) -> None:
    (name, output), *others = results.items()
    if others or not isinstance(output, Var):
        raise WiregradError("the group must have one output, and that a tensor")
    inner = {id_of(each): context.available.get(each) for each in context.document.children(path)}
    tensors = {each: var for each, var in inner.items() if isinstance(var, Var) and is_identifier(each)}
    known = {each: tensors[each] for each in given if each in tensors} | {"y": tensors.get("y", output), name: output}
    context.lowered.own_rules[path] = own = with_own_rule(rule, output, known | tensors, given)
    results[name] = own.output


@contextmanager
def called(context: Context, path: str) -> Iterator[tuple[Mapping[str, Tree[Var]], dict[str, Tree[Var]]]]:
    """Make a call of the steps recorded meanwhile. Gives the inputs that have values, and a dict for the results."""
    arguments = _arguments(context, path)
    given = {name: named(mapped(Var.like, value), name) for name, value in arguments.items()}
    results: dict[str, Tree[Var]] = {}
    outside, context.updates = context.updates, {}
    try:
        with recording() as steps:
            yield given, results
    finally:
        updates, context.updates = context.updates, outside
    inputs = dict(zip(leaves(tuple(given.values())), leaves(tuple(arguments.values())), strict=True))
    returned = (*leaves(tuple(results.values())), *updates.values())
    outside |= {state: update.like(update.name) for state, update in updates.items()}
    inputs |= {var: var for var in free_variables(steps, returned, inputs)}
    outputs = {name: mapped(Var.like, value) for name, value in results.items()}
    body = Block(tuple(inputs), tuple(steps), returned)
    received = (*leaves(tuple(outputs.values())), *(outside[state] for state in updates))
    current().steps.append(Call(current().origin, tuple(inputs.values()), received, body, context.name(path)))
    for name, value in outputs.items():
        context.define(f"{path}.{name}", value, f"{context.name(path)}_{name}")


def _arguments(context: Context, path: str) -> dict[str, Tree[Var]]:
    """An input without a value holds up only the part of the body that reads it."""
    node, lowered = context.document.nodes[path], context.lowered
    ports = {id_of(inner): child for inner, child in context.document.children(path).items() if child.traits.is_port}
    names = [*ports, *[LENGTHS] * (node.traits.repeats)]
    arguments = {}
    for port, _ in node.wires():
        try:
            if isinstance(port, int):
                raise WiregradError('its \'in\' must name each port: {"port": "source"}')
            if port not in names:
                raise WiregradError(f"its body has no port {quote(port)}{suggestion(port, names)}")
            arguments[port] = context.through(path, port)
        except Blocked as blocked:
            lowered.blocked[path] = blocked.culprit
        except WiregradError as error:
            lowered.faults.setdefault(path, str(error))
    unwired = [name for name, port in ports.items() if not node.inputs.get(name) and port.settings.get("start") is None]
    if unwired:
        has_memory = any(ports[name].op == "memory" for name in unwired)
        advice = "; a memory needs a wire here, or else a number in its own setting 'start'" * has_memory
        lowered.faults.setdefault(path, not_wired(sorted(unwired)) + advice)
    return arguments


def outputs_of(context: Context, path: str) -> dict[str, Tree[Var]]:
    """A body's outputs by name. Readers of one that has no value are told which node to blame."""
    outputs = {}
    for inner in sorted(context.document.children(path)):
        if id_of(inner).startswith(OUTPUT_PREFIX):
            name = id_of(inner).removeprefix(OUTPUT_PREFIX)
            try:
                outputs[name] = context.read(inner)
            except Blocked as blocked:
                context.lowered.blocked[f"{path}.{name}"] = blocked.culprit
    return outputs


def lower_port(context: Context, path: str, **settings: object) -> None:
    """Any node that stands for an input of its owner, which has given it a value already."""
    context.wired(path, OPS[context.document.nodes[path].op])
    if path not in context.ports:
        raise Blocked(context.lowered.blocked.get(scope_of(path), scope_of(path)))
    context.define(path, context.ports[path], context.name(path))


def _lower_output(context: Context, path: str) -> None:
    context.wired(path, OPS["output"])
    if not id_of(path).startswith(OUTPUT_PREFIX):
        raise WiregradError("a file lists a body's outputs under 'out', not as nodes")
    context.define(path, context.through(path, 0), "")


def named_inputs(document: Document, path: str) -> dict[Port, str]:
    inner = {id_of(p): child.op for p, child in document.children(path).items() if child.traits.is_port}
    order = {"step": 0, "port": 1}
    first = "x" if _is_built(document, path) else ""
    return {name: name for name in sorted(inner, key=lambda name: (order.get(inner[name], 2), name != first, name))}


def named_outputs(document: Document, path: str, found: Sequence[str]) -> list[str]:
    inner = {id_of(p): child.op for p, child in sorted(document.children(path).items())}
    names = [name.removeprefix(OUTPUT_PREFIX) for op in ("output", "memory") for name in inner if inner[name] == op]
    return sorted(names, key=lambda name: name != "y") if _is_built(document, path) else names


def _is_built(document: Document, path: str) -> bool:
    """A layer's main line is from x to y, and its other ports come below that."""
    return not {LAYER, COPIES}.isdisjoint(document.nodes[path].settings)


_BODIES = ("group", "recurrent")
declare(Kind(
    "group", (),
    settings=(
        Setting(RULE, "text", "", "A backward rule of your own, such as dx = g * y * (1 - y). g is the upstream."),
        Setting(KEEPS_RULE, "bool", False, "The rule differs from the derivative on purpose, as a custom gradient."),
    ),
    lower=lower_group, inputs=named_inputs, outputs=named_outputs, records=(*RECORDS, COPIES),
    traits=Traits(has_body=True, names_outputs=True),
    starter={"group": Node("group", {"x": None}), "group/x": Node("port"), "group/out-y": Node("output", {0: "x"})},
    category="Structure", title="Group", symbol="▣", formula="outputs = body(ports)", keywords="subgraph function",
    help="A graph folded into one node, with named ports.",
))
declare(Kind(
    "port", (),
    lower=lower_port, traits=Traits(inside=_BODIES, is_port=True), starter={"a": Node("port")},
    category="Structure", title="Port", symbol="▷", formula="what is wired to it outside",
    keywords="argument parameter", help="An input of the enclosing group. In a loop it is the same at every step.",
))
declare(Kind(
    "output", ("x",),
    lower=_lower_output, traits=Traits(inside=_BODIES, is_sink=True), starter={"out-y": Node("output", {0: None})},
    category="Structure", title="Output", symbol="▶", formula="x, handed to the outside", keywords="result return",
    help="An output of the enclosing group. A loop stacks it over time.",
))
