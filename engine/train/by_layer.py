"""Gradient norms, layer by layer."""

import math
from collections.abc import Iterator, Mapping

from wiregrad.engine.authoring.layers import layer_of
from wiregrad.engine.run.norms import norm
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.node import TOP, id_of, join, scope_of


def norms_by_layer(layers: Mapping[str, list[str]], gradients: Mapping[str, Array | None]) -> dict[str, float]:
    return {
        layer: math.hypot(*(norm(grad) for grad in map(gradients.get, weights) if grad is not None))
        for layer, weights in layers.items()
    }


def weights_by_layer(document: Document, scope: str = TOP) -> Iterator[tuple[str, list[str]]]:
    """From first to last, each layer with its weights; a weight outside a layer stands alone.

    A bias is left out: its gradient does not shrink with the layer's input, and would hide that the others' have.
    """
    for path in (join(scope, name) for name in document.schedule(scope)):
        if layer_of(document.nodes[path]):
            weights = [inner for inner in document.inside(path) if document.nodes[inner].traits.trains]
            if weights:
                yield path, [inner for inner in weights if not _is_bias(document, inner)] or weights
        elif document.nodes[path].traits.trains:
            yield path, [path]
        else:
            yield from weights_by_layer(document, path)


def _is_bias(document: Document, path: str) -> bool:
    scope = scope_of(path)
    return all(document.nodes[join(scope, reader)].op == "add" for reader in document.wiring(scope).succ[id_of(path)])
