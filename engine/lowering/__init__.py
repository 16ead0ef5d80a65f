"""From a document to a program. A node at fault is reported, and all that does not depend on it still runs."""

import numpy as np

from wiregrad.engine.lowering.lowered import Lowered, Slot
from wiregrad.engine.lowering.nodes import Lowering
from wiregrad.engine.program import Block, recording
from wiregrad.graph.document import Document
from wiregrad.graph.node import TOP

__all__ = ["Lowered", "Slot", "lower"]


def lower(document: Document, dtype: str | None = None) -> Lowered:
    lowering = Lowering(document, np.dtype(dtype or document.header.dtype))
    lowered = lowering.lowered
    with recording(lowered.dtype.itemsize) as steps:
        lowering.scope(TOP)
        loss = lowering.loss()
    lowered.block = Block(tuple(lowered.feeds.values()), tuple(steps), (loss,) if loss else ())
    return lowered
