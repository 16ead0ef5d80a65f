"""A small network that suits a dataset, wired and ready to train."""

from contextlib import suppress
from typing import Any

import networkx as nx

from wiregrad.engine.authoring.chain import Chain, fits_float32
from wiregrad.engine.data import loading
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.settings import FITTED
from wiregrad.engine.ops import optimizers
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import node_of, scope_of

VALIDATION_SHARE = 0.15
_UNITS = 64
_LEAST_SIDE = 6
_CHANNELS = (16, 32, 32)
_CONTEXT, _WINDOW = 64, 24
_FEWEST_WINDOWS = 200
# The preset's rate is for two layers. A deeper network overshoots with it.
_GENTLE_RATE = 0.003


def starter_network(document: Document, path: str, dataset: Dataset) -> Edit:
    """Adds the layers and the loss, and makes Adam the optimizer. A graph's first network makes it float32."""
    if scope_of(path):
        raise WiregradError("the loss is at the top level, so move the dataset out of its group first")
    edit, dataset = _prepared(document, path, dataset)
    chain, optimizer = Chain(document, path), optimizers.PRESETS["Adam"]
    gentle = tuple({**rule, "rate": _GENTLE_RATE} if "rate" in rule else rule for rule in optimizer)
    if dataset.is_sequence:
        optimizer = gentle
        chain.add("embedding", "embedding", units=_UNITS, positions=True)
        # The next character is in the window, so a text model must not see what follows.
        chain.add("transformer", "blocks", causal=dataset.preprocessing.is_text, repeat=2)
        chain.add("layer_norm", "norm")
    elif dataset.preprocessing.recipe.window:
        optimizer = gentle
        chain.add("as_sequence", "steps")
        chain.add("gru", "memory", units=_UNITS // 2, axis=1)
        # A cell's state is bounded, so only a straight path from the window can follow a trend.
        chain.last = f"{chain.last}.h"
        chain.add("concat", "joined", f"{path}.x", axis=-1)
    else:
        if min(dataset.image_shape[-2:], default=0) >= _LEAST_SIDE:
            _convolve(chain, min(dataset.image_shape[-2:]))
            optimizer = gentle
        chain.add("dense", "hidden", units=_UNITS, init="he")
        chain.add("relu", "relu")
    loss = chain.end_in_a_loss(dataset)
    dtype = "float32" if is_without_numbers(document) and fits_float32(dataset) else document.header.dtype
    return chain.built(document, edit.then(edits.update_header(document, loss=loss, optimizer=optimizer, dtype=dtype)))


def with_validation(document: Document, path: str) -> Edit:
    """For an untrained graph whose dataset has no such rows."""
    has_some = document.nodes[path].settings.get("validation")
    return Edit() if has_some else edits.configure(document, path, validation=_validation_share(document, path))


def is_without_numbers(document: Document) -> bool:
    """Whether a change of precision could change nothing that the user has given or trained."""
    return not any(node.traits.holds_value for node in document.nodes.values())


def network_of(document: Document, dataset: str) -> list[str]:
    """The nodes that lead to the loss, if that is the loss of this dataset."""
    loss = node_of(document.header.loss or "")
    before = nx.ancestors(document.wiring(), loss) if loss else set()
    return (
        sorted(path for path in (loss, *before) if not document.nodes[path].traits.gives_rows)
        if dataset in before
        else []
    )


def _prepared(document: Document, path: str, dataset: Dataset) -> tuple[Edit, Dataset]:
    """Settings that nobody has chosen are made to suit the data, unless another network reads it already."""
    settings, draft, edit = document.nodes[path].settings, document.copy(), Edit()
    if FITTED in settings or network_of(document, path):
        return edit, dataset
    for wanted in (as_series(dataset), _longer_windows(dataset), {"validation": _validation_share(document, path)}):
        if wanted and wanted.keys().isdisjoint(settings):
            (trial := draft.copy()).apply(step := edits.configure(draft, path, **wanted))
            with suppress(WiregradError), loading.started_by(None):
                dataset, draft, edit = loading.load(trial, path), trial, step
    return edit, dataset


def _validation_share(document: Document, path: str) -> float:
    return min(VALIDATION_SHARE, round((1 - float(loading.settings_of(document.nodes[path])["test"])) / 2, 3))


def as_series(dataset: Dataset) -> dict[str, Any]:
    """A quantity with nothing beside it but its date can only be forecast from its own past."""
    features, rows = dataset.preprocessing.recipe.features, len(dataset.y)
    is_series = [each.kind for each in features.values()] == ["date"] and not dataset.classes and rows > 20
    return {"time": next(iter(features)), "window": min(_WINDOW, rows // 8)} if is_series else {}


def _longer_windows(dataset: Dataset) -> dict[str, Any]:
    """As far as the text allows."""
    length = min(_CONTEXT, dataset.y.size // _FEWEST_WINDOWS)
    return {"length": length} if dataset.preprocessing.is_text and length > dataset.x.shape[1] else {}


def _convolve(chain: Chain, side: int) -> None:
    """Each convolution halves the picture, but for the first of a very small one."""
    chain.add("as_images", "images")
    strides = [1, 2] if side < 16 else [2, 2] if side < 32 else [2, 2, 2]
    for channels, stride in zip(_CHANNELS, strides, strict=False):
        chain.add("conv", "conv", channels=channels, stride=stride, padding="same", activation="relu", init="he")
    chain.add("flatten", "flat")
