"""From a document to a program. A node at fault is reported, and all that does not depend on it still runs."""

from functools import reduce
from operator import add

import numpy as np

from wiregrad.engine.data.loading import Data, load
from wiregrad.engine.ir.program import LOSS, Origin, Program, Var, as_float, current, recording
from wiregrad.engine.ir.tuples import leaves
from wiregrad.engine.lowering.context import Blocked, Context, OnEntry
from wiregrad.engine.lowering.lowered import Lowered, Slot
from wiregrad.engine.lowering.nodes import lower_members
from wiregrad.engine.ops.reductions import total
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, node_of, scope_of

__all__ = ["Lowered", "Slot", "lower"]


def lower(document: Document, dtype: str | None = None, data: Data = load, on_entry: OnEntry | None = None) -> Lowered:
    """`data` gives each dataset's rows. `on_entry` is called before each body, and may still edit that body."""
    context = Context(document, np.dtype(dtype or document.header.dtype), lower_members, data, on_entry)
    lowered, outputs = context.lowered, {}
    with recording(lowered.dtype.itemsize) as steps:
        context.scope(TOP)
        try:
            outputs = {LOSS: _loss(context, document.header.loss)} if document.header.loss else {}
        except Blocked as blocked:
            lowered.loss_blocked_by = blocked.culprit
        except WiregradError as error:
            lowered.file_faults.append(f"the loss: {error}")
    outputs |= {source: var for source, var in lowered.values.items() if isinstance(var, Var) and not scope_of(source)}
    params = (*lowered.feeds.values(), *lowered.data_feeds.values(), *context.supplies.values())
    lowered.program = Program(params, tuple(steps), outputs, context.updates)
    return lowered


def _loss(context: Context, source: str) -> Var:
    """The loss as one number. One that is not a scalar counts as its sum."""
    current().origin = Origin(node_of(source))
    parts = [total(leaf) if leaf.ndim else as_float(leaf) for leaf in leaves(context.read(source))]
    if not parts:
        raise WiregradError("it is an empty tuple")
    loss: Var = reduce(add, parts)
    loss.name = loss.name or "loss"
    return loss
