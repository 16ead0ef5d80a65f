"""The settings that a layer takes from the dataset that feeds it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import networkx as nx

from wiregrad.engine.authoring.layers.layer import INPUT
from wiregrad.engine.authoring.layers.network import TOKENS
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.loading import Data
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import enclosing, join, node_of, scope_of


def settings_from_data(document: Document, path: str, settings: Mapping[str, Any], data: Data) -> dict[str, Any]:
    # In text the next token is the target, so attention that may look ahead reads the answer.
    if settings.get("causal", False) is None:
        return {"causal": True} if any(each.preprocessing.is_text for each in _upstream(document, path, data)) else {}
    source = join(scope_of(path), node_of(str(document.nodes[path].inputs[INPUT])))
    if not document.nodes[source].traits.gives_rows:
        return {}
    if "tokens" in settings:
        return _vocabulary(data(document, source), settings)
    # Trained weights keep the shape that they have learned.
    return _picture_shape(data(document, source), settings) if "height" in settings and not document.header.step else {}


def _upstream(document: Document, path: str, data: Data) -> Iterator[Dataset]:
    for name in nx.ancestors(document.wiring(), enclosing(path)[0]):
        if document.nodes[name].traits.gives_rows:
            with suppress(WiregradError):  # It is that node's fault, and is shown there.
                yield data(document, name)


def _vocabulary(dataset: Dataset, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A larger table that somebody chose stays, since it may have rows for tokens of their own."""
    tokens = len(dataset.classes or ()) if dataset.is_sequence else 0
    is_new = (settings["inputs"], settings["tokens"]) == (1, TOKENS.default)
    return {"tokens": tokens} if tokens and (is_new or tokens > settings["tokens"]) else {}


def _picture_shape(dataset: Dataset, settings: Mapping[str, Any]) -> dict[str, Any]:
    if not dataset.image_shape:
        return {}
    channels, height, width = (1, *dataset.image_shape)[-3:]
    return {"channels": channels, "height": None if height == width and not settings["height"] else height}
