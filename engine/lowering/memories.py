"""The shape of a loop's memories. One starts as its source broadcast to the shape of `next`, which depends on it."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.ir.shapes import Free, Shape, broadcast, is_free, one_of, same_size
from wiregrad.engine.ir.tuples import Tree, form, mapped
from wiregrad.engine.lowering.context import Context
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.control import broadcast_to, integer, size_of, sizes
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import NEXT, join


def _grown(context: Context, loop: str, memories: Mapping[str, Tree[Var]]) -> dict[str, Tree[Var]]:
    """New variables for the memories, as large as the body just lowered asks for."""
    guesses = _guessed_values(context, loop)
    larger = {}
    for name, memory in memories.items():
        following = guesses.get(_next_of(context, loop, name), memory)
        larger[name] = mapped(Var.like, memory)
        if form(following) == form(memory):
            with suppress(WiregradError):
                larger[name] = mapped(lambda a, b: Var(broadcast(a.shape, b.shape)), memory, following)
    return larger


def signature(value: Tree[Var]) -> object:
    """Shapes in a form that tells a free size from a fixed one."""
    return mapped(lambda var: str([(size, isinstance(size, Free)) for size in var.shape]), value)


class Settling:
    """The search for the memories' shapes, which is kept so that a loop inside another need not begin it again."""

    def __init__(self, starts: Mapping[str, Tree[Var]]) -> None:
        self._found = dict(starts)
        self._own: list[int] = []
        """Sizes that belong to one memory, and claim to equal nothing else."""

    def variables(self) -> dict[str, Tree[Var]]:
        return {name: mapped(Var.like, memory) for name, memory in self._found.items()}

    def revise(self, context: Context, loop: str, starts: Mapping[str, Tree[Var]]) -> bool:
        """After the body was lowered with `variables()`. Says whether that has to be done again."""
        held, self._found = self._found, _grown(context, loop, self._found)
        if signature(tuple(self._found.values())) != signature(tuple(held.values())):
            return True
        self._found, known = dict(held), len(self._own)
        for name, memory in held.items():
            following = context.available.get(_next_of(context, loop, name), memory)
            if form(following) == form(memory):
                self._found[name] = mapped(self._loosened, memory, following, starts[name])
        return len(self._own) > known

    def _loosened(self, memory: Var, following: Var, start: Var) -> Var:
        """A size of its own for each axis that the start or `next` could make another when the program runs."""
        sizes = list(memory.shape)
        for other in [following, *[start] * (signature(start) == signature(memory))]:
            for axis, size in enumerate(other.shape if other.shape == memory.shape else ()):
                if not same_size(size, sizes[axis]) and not any(sizes[axis] is own for own in self._own):
                    sizes[axis] = one_of(size, sizes[axis])
                    self._own.append(sizes[axis])
        return Var(tuple(sizes))


def _next_of(context: Context, loop: str, memory: str) -> str:
    return join(loop, context.document.nodes[join(loop, memory)].inputs.get(NEXT) or "")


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
        elif op.computes and (op.elementwise or len(shapes) == len(operands) == len(op.ports) or op.variadic):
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
    exact = ((var, axis) for origin in (size, size.follows) for var, axis in places if var.shape[axis] is origin)
    return next(exact, places[0])
