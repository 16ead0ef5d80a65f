"""Lowers the nodes of one scope, each after its sources."""

from functools import partial
from typing import Any

from wiregrad.engine.ir.program import Apply, current, emit
from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.lowering.arms import Arm, Placement
from wiregrad.engine.lowering.context import Context
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.kinds.branch import lower_guarded
from wiregrad.engine.lowering.kinds.sources import OF_ANY_VALUE
from wiregrad.engine.lowering.lowered import Slot
from wiregrad.engine.lowering.mending import mending
from wiregrad.engine.lowering.objectives import check_training_settings
from wiregrad.engine.lowering.seeds import op_settings
from wiregrad.engine.ops import OPS, Op
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import join, scope_of


def lower_members(context: Context, placement: Placement, arm: Arm | None) -> None:
    """The nodes of one arm, or for None those that lie in no arm."""
    for name in placement.members.get(arm, ()):
        path = join(placement.scope, name)
        lower = partial(context.attempt, path, partial(_lower_node, context, path))
        if name in placement.guards:
            lower_guarded(context, path, placement.guards[name], lower)
        else:
            lower()


def _lower_node(context: Context, path: str) -> None:
    node = context.document.nodes[path]
    op, traits = OPS.get(node.op), node.traits
    if traits.is_note:
        return
    if op is None or not op.category:
        known = [name for name, op in OPS.items() if op.category]
        raise WiregradError(f"unknown op {quote(node.op)}{suggestion(node.op, known)}")
    declared = (*op.settings, *OF_ANY_VALUE) if traits.holds_value else op.settings
    given = op_settings(context.document, path, context.lowered.seeds) if op.random else node.settings
    settings = check_settings(op.title, declared, given, op.records if isinstance(op, Kind) else ())
    if node.value is not None and not traits.holds_value:
        raise WiregradError(f"{op.title} computes its value, so it cannot hold a 'value'")
    if not traits.has_body and context.document.has_body(path):
        raise WiregradError(f"{op.title} cannot hold a 'body'")
    if traits.inside and not (scope_of(path) and context.document.nodes[scope_of(path)].op in traits.inside):
        raise WiregradError(f"{op.title} belongs inside a {OPS[traits.inside[0]].title.lower()}")
    if traits.trains:
        check_training_settings(context.document, path)
    elif traits.has_body:
        # A group still computes, so that the graph stays live while its loss is being replaced.
        context.defer(path, partial(check_training_settings, context.document, path))
    if isinstance(op, Kind):
        start = len(current().steps)
        op.lower(context, path, **settings)
        context.lowered.steps[path] = current().steps[start:]
    else:
        _lower_op(context, path, op, settings)


def _lower_op(context: Context, path: str, op: Op, settings: dict[str, Any]) -> None:
    operands = [context.tensor(source) for source in context.wired(path, op).values()]
    try:
        output = emit(op.taking(*(var.ndim for var in operands)), *operands, *context.supplied(op), **settings)
    except WiregradError as error:
        advice = mending(op, operands)
        raise WiregradError(f"{error}. {advice}" if advice else str(error)) from None
    step = current().steps[-1]
    assert isinstance(step, Apply)
    context.lowered.applications[path] = step
    context.define(path, output, context.name(path))
    for index in range(len(operands)):
        context.lowered.wires[path, index] = Slot(output, index, op.is_differentiable(index))
