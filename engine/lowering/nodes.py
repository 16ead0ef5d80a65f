"""Lowers the nodes of one scope, each after its sources."""

from functools import partial
from typing import Any

from wiregrad.engine import optimizers, sources
from wiregrad.engine.lowering import backward, branches, data, groups, loops, tuples
from wiregrad.engine.lowering.arms import Arm, Placement
from wiregrad.engine.lowering.context import Context
from wiregrad.engine.lowering.lowered import Slot
from wiregrad.engine.lowering.streams import op_settings
from wiregrad.engine.ops import OPS, Op
from wiregrad.engine.ops.data import FITTED
from wiregrad.engine.ops.logic import identity
from wiregrad.engine.ops.structure import BODY_OPS, ITS_SETTINGS, LAYER
from wiregrad.engine.program import Apply, Var, current, emit
from wiregrad.engine.settings import check_settings
from wiregrad.engine.shapes import with_free_batch
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import NOTE, join, scope_of

# Settings that are no plain values, and are checked where they are used.
_NESTED_SETTINGS = {
    "weight": ["optimizer"],
    "dataset": [FITTED],
    "backward": [ITS_SETTINGS],
    "group": [LAYER],
    "recurrent": [LAYER],
}


def lower_scope(context: Context, scope: str) -> None:
    _lower_arm(context, Placement(context.document, scope, context.open_arms), None)


def _lower_arm(context: Context, placement: Placement, arm: Arm | None) -> None:
    for name in placement.members.get(arm, ()):
        path = join(placement.scope, name)
        lower = partial(context.attempt, path, partial(_lower_node, context, placement, path))
        if name in placement.guards:
            branches.lower_guarded(context, path, placement.guards[name], lower)
        else:
            lower()


def _lower_node(context: Context, placement: Placement, path: str) -> None:
    node = context.document.nodes[path]
    if node.op == NOTE:
        return
    op = OPS.get(node.op)
    if op is None or not op.category:
        known = [name for name, op in OPS.items() if op.category]
        raise WiregradError(f"unknown op {quote(node.op)}{suggestion(node.op, known)}")
    is_source = op.name in sources.SOURCE_OPS
    declared = (*op.settings, *sources.SETTINGS) if is_source else op.settings
    given = op_settings(context.document, path, context.lowered.seeds) if op.random else node.settings
    settings = check_settings(op.title, declared, given, _NESTED_SETTINGS.get(op.name, ()))
    if node.value is not None and not is_source:
        raise WiregradError(f"{op.title} computes its value, so it cannot hold a 'value'")
    if op.name not in BODY_OPS and context.document.has_body(path):
        raise WiregradError(f"{op.title} cannot hold a 'body'")
    match op.name:
        case "group":
            groups.lower_group(context, path)
        case "recurrent":
            loops.lower_loop(context, path, **settings)
        case "if":
            branches.lower_if(context, path, partial(_lower_arm, context, placement))
        case "dataset":
            data.lower_dataset(context, path)
        case "backward":
            backward.lower_backward(context, path, **settings)
        case "pack":
            tuples.lower_pack(context, path)
        case "unpack":
            tuples.lower_unpack(context, path)
        case name if name in BODY_OPS["recurrent"]:
            groups.lower_boundary(context, path, op)
        case _ if is_source:
            _lower_source(context, path, op)
        case _:
            _lower_primitive(context, path, op, settings)


def _lower_source(context: Context, path: str, op: Op) -> None:
    node, lowered = context.document.nodes[path], context.lowered
    context.wired(path, op)
    if node.value is None:
        raise WiregradError("it has no 'value'")
    if node.settings.get("optimizer") is not None:
        optimizers.check_chain(node.settings["optimizer"])
    limits.check_tensor(node.value.shape, lowered.dtype.itemsize)
    shape = node.value.shape if op.name == "weight" else with_free_batch(node.value.shape)
    feed = lowered.feeds.setdefault(path, Var(shape, context.name(path), constant=op.name == "const"))
    if scope_of(path):
        # A step of its own, so that each time step keeps its own part of the gradient.
        inner = identity(feed)
        inner.constant = feed.constant
        context.define(path, inner, "")
    else:
        context.define(path, feed, feed.name)


def _lower_primitive(context: Context, path: str, op: Op, settings: dict[str, Any]) -> None:
    operands = [context.tensor(source) for source in context.wired(path, op).values()]
    output = emit(op, *operands, *[context.key] * op.random, **settings)
    step = current().steps[-1]
    assert isinstance(step, Apply)
    context.lowered.applications[path] = step
    context.define(path, output, context.name(path))
    for index in range(len(operands)):
        context.lowered.wires[path, index] = Slot(output, index, op.is_differentiable(index))
