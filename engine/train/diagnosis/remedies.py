"""The edits that mend what a diagnosis finds."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.authoring.knobs import RATE_RULE
from wiregrad.engine.authoring.linking import in_turn
from wiregrad.engine.train.diagnosis.stages import RECTIFIERS, Stage
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.node import enclosing, id_of, node_of, scope_of

Change = Callable[[Document], Edit]


def with_settings(path: str, otherwise: Change, **settings: Any) -> Change:
    """Through the outermost layer around a node that has those settings, so that the layer's record stays true."""

    def change(document: Document) -> Edit:
        for outer in enclosing(path):
            layer = layers.layer_of(document.nodes[outer])
            if layer and settings.keys() <= {each.name for each in layer.settings}:
                return layers.reconfigure(document, outer, **settings).edit
        return otherwise(document)

    return change


def with_op(path: str, op: str, **as_layer_settings: Any) -> Change:
    return with_settings(path, lambda document: edits.update(document, path, op=op, settings={}), **as_layer_settings)


def bypassed(path: str) -> Change:
    """Those that read a node read its input instead."""

    def change(document: Document) -> Edit:
        scope, (_, given) = scope_of(path), next(document.nodes[path].wires())
        rewired = edits.redirect_readers(document, scope, lambda source: given if source == id_of(path) else source)
        return rewired.then(Edit({path: None}))

    return change


def drawn_afresh(stages: Sequence[Stage], document: Document, tanh_for_sigmoid: bool = False) -> Edit:
    """Weights of the size that keeps a signal level through each stage's activation, and biases of 0."""
    changes: list[Change] = []
    for stage in stages:
        init = "he" if stage.activation in RECTIFIERS else "glorot"
        if tanh_for_sigmoid and stage.activation == "sigmoid":
            changes.append(with_op(node_of(stage.output), "tanh", activation="tanh"))
        for path in stage.weights:
            changes += [with_settings(path, lambda _: Edit(), init=init, gain=1.0), _drawn(path, init)]
        for path in stage.biases:
            changes.append(_drawn(path, "ones" if document.nodes[path].settings.get("init") == "ones" else "zeros"))
    return in_turn(document, changes)


def _drawn(path: str, init: str) -> Change:
    def change(document: Document) -> Edit:
        node = document.nodes[path]
        settings = {name: setting for name, setting in node.settings.items() if name != "gain"}
        is_in_layer = any(layers.layer_of(document.nodes[outer]) for outer in enclosing(path))
        own = settings.get("init", init) if is_in_layer and settings.get("init") != "zeros" else init
        seed = settings.get("seed", zlib.crc32(path.encode()))
        return Edit({path: sources.drawn(replace(node, settings=settings), own, seed, np.asarray(node.value).shape)})

    return change


def at_rate(rate: float, document: Document) -> Edit:
    chain = ({**rule, "rate": rate} if rule["rule"] == RATE_RULE else rule for rule in document.header.optimizer)
    return edits.update_header(document, optimizer=tuple(chain))


def with_weight_decay(document: Document) -> Edit:
    """Behind Adam's scaling, as in AdamW, where it takes a far greater strength to matter."""
    chain = [*document.header.optimizer]
    names = [rule["rule"] for rule in chain]
    decay = {"rule": "l2", "strength": 0.3 if "adam" in names else 0.003, "spare_biases": True}
    chain.insert(names.index(RATE_RULE) if RATE_RULE in names else 0, decay)
    return edits.update_header(document, optimizer=tuple(chain))
