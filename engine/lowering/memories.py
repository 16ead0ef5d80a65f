"""The shape of a loop's memories. One starts as its source broadcast to the shape of `next`, which depends on it."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from wiregrad.engine.lowering.context import Context
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.structure import broadcast_to, integer, size_of, sizes
from wiregrad.engine.program import Var
from wiregrad.engine.settings import check_settings
from wiregrad.engine.shapes import Free, Shape, broadcast, is_free
from wiregrad.engine.trees import Tree, form, mapped
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import NEXT, join


def grown(context: Context, loop: str, memories: Mapping[str, Tree[Var]]) -> dict[str, Tree[Var]]:
    """New variables for the memories, as large as the body just lowered asks for."""
    guesses = _guessed_values(context, loop)
    larger = {}
    for name, memory in memories.items():
        following = guesses.get(join(loop, context.document.nodes[join(loop, name)].inputs.get(NEXT) or ""), memory)
        larger[name] = mapped(Var.like, memory)
        if form(following) == form(memory):
            with suppress(WiregradError):
                larger[name] = mapped(lambda a, b: Var(broadcast(a.shape, b.shape)), memory, following)
    return larger


def signature(value: Tree[Var]) -> object:
    """Shapes in a form that tells a batch of one row from an axis that is always 1."""
    return mapped(lambda var: str([(size, size == 1 and isinstance(size, Free)) for size in var.shape]), value)


def _guessed_values(context: Context, loop: str) -> dict[str, Tree[Var]]:
    """Shapes even past a fault that a memory's start may cause: a scalar h fails in h @ V, but x @ U + h @ V is
    as large as x @ U."""
    guesses = dict[str, Tree[Var]]()
    for name in context.document.schedule(loop):
        path = join(loop, name)
        node = context.document.nodes[path]
        guesses |= {source: context.available[source] for source in context.lowered.outputs.get(path, ())}
        op, operands = OPS.get(node.op), [guesses.get(join(loop, source)) for _, source in node.wires()]
        shapes = [operand.shape for operand in operands if isinstance(operand, Var)]
        if path in guesses or op is None or not shapes:
            continue
        if node.op == "pack" and len(shapes) == len(operands):
            guesses[path] = tuple(map(Var, shapes))
        elif op.numpy and (op.shape is broadcast or len(shapes) == len(operands) == len(op.ports) or op.variadic):
            with suppress(WiregradError, TypeError):
                guesses[path] = Var(op.shape(*shapes, **check_settings(op.title, op.settings, node.settings)))
    return guesses


def started(start: Var, shape: Shape, known: Collection[Var]) -> Var:
    """A memory's first value. A free size is read at run time from one of the `known` values."""
    if signature(start) == signature(Var(shape)):
        return start

    def measured(size: int) -> Var:
        place = where_to_measure(size, known)
        return size_of(place[0], axis=place[1]) if place else integer(number=int(size))

    return broadcast_to(start, sizes(*map(measured, shape), shape=shape))


def where_to_measure(size: int, known: Iterable[Var]) -> tuple[Var, int] | None:
    """The value and axis that a free size came from, or failing that one that is as long."""
    places = [
        (var, axis) for var in known for axis, other in enumerate(var.shape) if is_free([other]) and other == size
    ]
    if not places or not isinstance(size, Free):
        return None
    return next(((var, axis) for var, axis in places if var.shape[axis] is size), places[0])
