"""Groups as calls, and the nodes at the boundary of any body."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from wiregrad.engine.lowering.context import Blocked, Context, named, not_wired
from wiregrad.engine.lowering.lowered import Slot
from wiregrad.engine.ops import Op
from wiregrad.engine.ops.structure import BODY_OPS, all_true
from wiregrad.engine.program import Block, Call, Var, current, free_variables, recording
from wiregrad.engine.trees import Tree, leaves, mapped
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import LENGTHS, OUTPUT_PREFIX, PORT_OPS, id_of, join, scope_of


def lower_group(context: Context, path: str) -> None:
    with called(context, path) as (given, results):
        context.ports |= {join(path, name): value for name, value in given.items()}
        context.scope(path)
        results |= outputs_of(context, path)


@contextmanager
def called(context: Context, path: str) -> Iterator[tuple[Mapping[str, Tree[Var]], dict[str, Tree[Var]]]]:
    """Make a call of the steps recorded meanwhile. Gives the inputs that have values, and a dict for the results."""
    arguments = _arguments(context, path)
    given = {name: named(mapped(Var.like, value), name) for name, value in arguments.items()}
    results: dict[str, Tree[Var]] = {}
    with recording() as steps:
        yield given, results
    inputs = dict(zip(leaves(tuple(given.values())), leaves(tuple(arguments.values())), strict=True))
    returned = tuple(leaves(tuple(results.values())))
    inputs |= {var: var for var in free_variables(steps, returned, inputs)}
    outputs = {name: mapped(Var.like, value) for name, value in results.items()}
    body = Block(tuple(inputs), tuple(steps), returned)
    received = tuple(leaves(tuple(outputs.values())))
    current().steps.append(Call(current().origin, tuple(inputs.values()), received, body, context.name(path)))
    for name, value in outputs.items():
        context.define(f"{path}.{name}", value, f"{context.name(path)}_{name}")


def _arguments(context: Context, path: str) -> dict[str, Tree[Var]]:
    """An input without a value holds up only the part of the body that reads it."""
    node, lowered = context.document.nodes[path], context.lowered
    ports = {id_of(inner): child for inner, child in context.document.children(path).items() if child.op in PORT_OPS}
    names = [*ports, *[LENGTHS] * (node.op == "recurrent")]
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


def lower_boundary(context: Context, path: str, op: Op) -> None:
    owner = scope_of(path)
    if not owner or op.name not in BODY_OPS[context.document.nodes[owner].op]:
        place = "a group" if op.name in BODY_OPS["group"] else "a recurrent group"
        raise WiregradError(f"{op.title} belongs inside {place}")
    wired = context.wired(path, op)
    if op.name == "output":
        if not id_of(path).startswith(OUTPUT_PREFIX):
            raise WiregradError("a file lists a body's outputs under 'out', not as nodes")
        context.define(path, context.through(path, 0), "")
    elif op.name == "until":
        done = all_true(context.tensor(wired[0]))
        context.lowered.wires[path, 0] = Slot(done, 0, differentiable=False)
        context.define(path, done, context.name(path))
    elif path in context.ports:
        context.define(path, context.ports[path], context.name(path))
    else:
        raise Blocked(context.lowered.blocked.get(owner, owner))
