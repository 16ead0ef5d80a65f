"""The settings that a layer takes from what feeds it, and not from a shape."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import networkx as nx

from wiregrad.engine.authoring.layers.dense import TOKENS
from wiregrad.engine.authoring.layers.layer import INPUT
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.loading import Data
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import is_free
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import LAYER, enclosing, join, node_of, scope_of


def settings_from_data(
    document: Document, path: str, settings: Mapping[str, Any], is_new: bool, data: Data
) -> dict[str, Any]:
    # In text the next token is the target, so attention that may look ahead reads the answer.
    if settings.get("causal", False) is None:
        return {"causal": True} if any(each.preprocessing.is_text for each in _upstream(document, path, data)) else {}
    if settings.get("over_time", False) is None and settings["rank"] == 3:
        ops = {
            document.nodes[inner].op for name in _ancestors(document, path) for inner in (name, *document.inside(name))
        }
        return {"over_time": "conv1d" not in ops}
    source = join(scope_of(path), node_of(str(document.nodes[path].inputs[INPUT])))
    if not document.nodes[source].traits.gives_rows:
        return {}
    if "tokens" in settings:
        return _vocabulary(data(document, source), settings, is_new)
    if "steps" in settings:
        window = data(document, source).preprocessing.recipe.window
        return {"steps": window} if window else {}
    # Trained weights keep the shape that they have learned.
    return _picture_shape(data(document, source), settings) if "height" in settings and not document.header.step else {}


def time_axis(document: Document, path: str, x: object) -> int | None:
    """For a cell that is wired for the first time: 1 if it gets a dataset's rows × time × features."""
    node = document.nodes[path]
    is_new = node.traits.repeats and "axis" not in node.settings and node.settings[LAYER].get("inputs", 1) == 1
    if not (is_new and not document.header.step and isinstance(x, Var) and x.ndim == 3):
        return None
    has_data = any(document.nodes[name].traits.gives_rows for name in _ancestors(document, path))
    return 1 if has_data and is_free(x.shape[:1]) and not is_free(x.shape[1:2]) else None


def _ancestors(document: Document, path: str) -> set[str]:
    return nx.ancestors(document.wiring(), enclosing(path)[0])


def _upstream(document: Document, path: str, data: Data) -> Iterator[Dataset]:
    for name in _ancestors(document, path):
        if document.nodes[name].traits.gives_rows:
            with suppress(WiregradError):  # It is that node's fault, and is shown there.
                yield data(document, name)


def _vocabulary(dataset: Dataset, settings: Mapping[str, Any], is_new: bool) -> dict[str, Any]:
    """A larger table that somebody chose stays, since it may have rows for tokens of their own."""
    tokens = len(dataset.classes or ()) if dataset.is_sequence else 0
    is_new = is_new and settings["tokens"] == TOKENS.default
    return {"tokens": tokens} if tokens and (is_new or tokens > settings["tokens"]) else {}


def _picture_shape(dataset: Dataset, settings: Mapping[str, Any]) -> dict[str, Any]:
    if not dataset.image_shape:
        return {}
    channels, height, width = (1, *dataset.image_shape)[-3:]
    return {"channels": channels, "height": None if height == width and not settings["height"] else height}
