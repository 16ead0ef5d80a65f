"""What a graph needs between being read and being run: layers written by name are built, and all fit their data."""

import zlib
from dataclasses import replace
from functools import partial

from wiregrad.engine.authoring import layers
from wiregrad.graph import edits, limits
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, counted, quote
from wiregrad.graph.node import OUTPUT_PREFIX, Node, Port, id_of, join, scope_of


def settle(document: Document) -> None:
    _build_named_layers(document)
    _fit_to_data(document)


def _build_named_layers(document: Document) -> None:
    """A node such as {"op": "dense", "in": ["x"], "units": 16} becomes that layer, and its readers read its output."""
    named = {path: node for path, node in document.nodes.items() if node.op in layers.LAYERS}
    if not named:
        return
    built: dict[str, Node] = {}
    outputs: dict[str, dict[str, str]] = {}
    drawn = 0
    for path, node in named.items():
        try:
            nodes = _built(path, node)
            limits.check_weights(drawn := drawn + layers.weight_bytes(nodes.values()))
            if len(built) + len(nodes) > limits.NODES:
                raise WiregradError(f"the layers' nodes are over the limit of {limits.NODES:,}")
        except WiregradError as error:
            raise WiregradError(f"node {quote(path)}: {error}") from None
        built |= nodes
        first = next(id_of(inner) for inner in nodes if id_of(inner).startswith(OUTPUT_PREFIX))
        outputs.setdefault(scope_of(path), {})[id_of(path)] = f"{id_of(path)}.{first.removeprefix(OUTPUT_PREFIX)}"
    document.apply(Edit(built))
    for scope, renamed in outputs.items():
        document.apply(edits.redirect_readers(document, scope, partial(_renamed, renamed)))
    if note := layers.fit_and_lower(document, only=named)[0].note:
        raise WiregradError(note.removesuffix("."))


def _renamed(names: dict[str, str], source: str) -> str:
    return names.get(source, source)


def _built(path: str, written: Node) -> dict[str, Node]:
    # Each layer has a seed of its own, since two that start alike would stay alike.
    settings = {"seed": zlib.crc32(path.encode()), **written.settings}
    nodes = layers.new_layer(written.op, id_of(path), **settings)
    owner = nodes[id_of(path)]
    ports = [*owner.inputs]
    by_position: dict[Port, Port] = dict(enumerate(ports))
    inputs = {by_position.get(port, port): source for port, source in written.inputs.items()}
    if not inputs.keys() <= {*ports}:
        raise WiregradError(f"{written.op} takes {counted(len(ports), 'input')} ({', '.join(map(str, ports))})")
    nodes[id_of(path)] = replace(owner, inputs={**owner.inputs, **inputs}, label=written.label, at=written.at)
    return {join(scope_of(path), inner): node for inner, node in nodes.items()}


def _fit_to_data(document: Document) -> None:
    """For a graph that is opened untrained, since its table may have other columns now. No chosen number is lost."""
    files = (
        data_file(n.settings.get("source"), document.folder) for n in document.nodes.values() if n.traits.gives_rows
    )
    if not document.header.step and any(files) and not (refit := layers.fit_layers(document)).note:
        document.apply(refit.edit)
