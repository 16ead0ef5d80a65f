"""Where the network begins and ends, without its data and its loss."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wiregrad.engine.authoring import foreign
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import is_free
from wiregrad.engine.ir.tuples import leaves
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.lowering.kinds.sources import KNOWN_AS
from wiregrad.engine.ops import OPS
from wiregrad.engine.train.generative import Generative
from wiregrad.engine.train.predictor import find_head
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import node_of

BATCH = "batch"


class End(NamedTuple):
    name: str
    source: str
    var: Var
    dtype: np.dtype[np.generic]
    sizes: list[int | str | None]
    """A name, or None, for each that is free."""
    is_kept: bool = False
    """Even if nothing reads it, as programs that ran the model give it."""


class Boundary:
    def __init__(self, document: Document, lowered: Lowered) -> None:
        self._document, self._lowered = document, lowered
        inputs = foreign.inputs(document)
        sources = _answers(document, lowered)
        self._wider = None if lowered.datasets else _with_more_rows(document, inputs, sources)
        given = {source: lowered.values.get(source) for source in (*lowered.data_feeds, *inputs)}
        self.inputs = [self._end(source, var) for source, var in given.items() if isinstance(var, Var)]
        self.outputs = [
            self._end(source, var, f".{place}" * (var is not lowered.values[source]))
            for source in sources
            for place, var in enumerate(leaves(lowered.values[source]))
        ]

    def sizes_of(self, var: Var, source: str = "") -> list[int | str | None]:
        wider = self._wider.values.get(source) if self._wider else None
        if isinstance(wider, Var):
            pairs = zip(var.shape, wider.shape, strict=True)
            return [int(a) if a == b else BATCH if b == a + 1 else None for a, b in pairs]
        rows = [feed.x.shape[0] for feed in self._lowered.datasets.values()]
        is_fixed = not (rows or self._wider) and source in self._lowered.feeds
        return [
            int(size) if is_fixed or not is_free([size]) else BATCH if not axis and size in rows else None
            for axis, size in enumerate(var.shape)
        ]

    def _end(self, source: str, var: Var, suffix: str = "") -> End:
        document = self._document
        node = document.nodes[node_of(source)]
        if node.op in ("input", "const", "argument", "result"):
            name, dtype = foreign.name_of(document, source), foreign.dtype_of(document, source)
        else:
            name, dtype = source + suffix, np.dtype("int64" if var.dtype == "int" else document.header.dtype)
        is_kept = KNOWN_AS.name in node.settings and not self._lowered.datasets
        return End(name, source, var, dtype, self.sizes_of(var, source), is_kept)


def _answers(document: Document, lowered: Lowered) -> list[str]:
    if found := [path for path in foreign.results(document) if path in lowered.values]:
        return found
    if (head := find_head(document)) and head.source in lowered.values:
        return [head.source]
    lowered.require_loss(document)
    for dataset in lowered.datasets:
        if made := Generative(document, lowered, dataset).product():
            return [made]
    loss = document.nodes[node_of(str(document.header.loss))]
    return [str(loss.inputs[0] if OPS[loss.op].category == "Losses" else document.header.loss)]


def _with_more_rows(document: Document, inputs: list[str], answers: list[str]) -> Lowered | None:
    """The graph with one more row in each input that has as many as the first. None unless it then still computes."""
    shapes = {path: getattr(document.nodes[path].value, "shape", ()) for path in inputs}
    rows = next((shape[0] for shape in shapes.values() if shape), 0)
    wider = {
        path: replace(document.nodes[path], value=np.broadcast_to(0.0, (rows + 1, *shape[1:])))
        for path, shape in shapes.items()
        if shape[:1] == (rows,)
    }
    with suppress(WiregradError):
        (draft := document.copy()).apply(Edit(wider))
        if wider and (lowered := lower(draft)).values.keys() >= {*answers}:
            return lowered
    return None
