"""`if` nodes and guarded nodes, as branches."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce

from wiregrad.engine.ir.program import Block, Branch, Origin, Step, Var, as_float, current, free_variables, recording
from wiregrad.engine.ir.shapes import one_of
from wiregrad.engine.ir.tuples import Tree, leaves, mapped, refilled
from wiregrad.engine.lowering.arms import ELSE, THEN, Guard
from wiregrad.engine.lowering.context import Blocked, Context, described
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.lowered import Slot
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.control import either, is_true
from wiregrad.engine.ops.declare import declare
from wiregrad.engine.ops.tapes import absent
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import join, scope_of

Side = tuple[Sequence[Step], Tree[Var]]


def lower_if(context: Context, path: str) -> None:
    wired = context.wired(path, OPS["if"])
    arms = {}
    context.open_arms += 1
    for port in (THEN, ELSE):
        with recording() as arms[port]:
            context.arm(path, port)
    context.open_arms -= 1
    try:
        condition = _condition(context, wired[0], True)
        then, otherwise = (context.read(wired[port]) for port in arms)
        if mapped(lambda var: var.shape, then) != mapped(lambda var: var.shape, otherwise):
            shapes = f"then is {described(then)} but else is {described(otherwise)}"
            raise WiregradError(f"{shapes}; both arms must have the same shape")
    except (Blocked, WiregradError):
        # With no choice to make, both arms run, so that their healthy nodes show values.
        current().steps += [*arms[THEN], *arms[ELSE]]
        raise
    context.lowered.wires[path, 0] = Slot(condition, 0, differentiable=False)
    sides = []
    for port, steps in arms.items():
        with recording() as last:
            value = context.through(path, port)
            value = mapped(lambda var, a, b: var if a.dtype == b.dtype else as_float(var), value, then, otherwise)
        sides.append(([*steps, *last], value))
    chosen = mapped(lambda a, b: Var(tuple(map(one_of, a.shape, b.shape)), dtype=a.dtype), sides[0][1], sides[1][1])
    _branch(condition, sides, chosen)
    context.define(path, chosen, context.name(path))


def lower_guarded(context: Context, path: str, guard: Guard, lower: Callable[[], None]) -> None:
    current().origin = Origin(path)
    needed = None
    with suppress(Blocked, WiregradError):
        needed = reduce(either, [_condition(context, join(scope_of(path), s), truth) for s, truth in sorted(guard)])
    if needed is None:
        lower()
        return
    with recording() as steps:
        lower()
    sources = context.lowered.outputs.get(path, [])
    computed = tuple(context.available[source] for source in sources)
    with recording() as blanks:
        nothing = mapped(absent, computed)
    outputs = refilled(computed, (Var(var.shape, var.name, loose=True, dtype=var.dtype) for var in leaves(computed)))
    _branch(needed, [(steps, computed), (blanks, nothing)], outputs)
    context.available.update(zip(sources, outputs, strict=True))


def _condition(context: Context, source: str, truth: bool) -> Var:
    value = context.read(source)
    if not isinstance(value, Var) or value.ndim:
        raise WiregradError(f"the condition must be a scalar, not {described(value)}; Where chooses element by element")
    return is_true(value, truth=truth)


def _branch(condition: Var, sides: Sequence[Side], outputs: Tree[Var]) -> None:
    params = tuple(dict.fromkeys(var for steps, value in sides for var in free_variables(steps, leaves(value))))
    then, otherwise = (Block(params, tuple(steps), tuple(leaves(value))) for steps, value in sides)
    current().steps.append(Branch(current().origin, (condition, *params), tuple(leaves(outputs)), then, otherwise))


declare(Kind(
    "if", ("condition", "then", "else"),
    lower=lower_if,
    category="Structure", title="If", symbol="if", formula="then if condition ≠ 0, otherwise else",
    keywords="branch switch gate", help="Chooses by a scalar. What only the other arm needs does not run.",
))
