"""What a graph needs between being read and being run: layers written by name are built, and all fit their data."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from wiregrad.engine.authoring import layers, repeating
from wiregrad.engine.authoring.layers.dense import LENDS, SHARED
from wiregrad.engine.authoring.repeating import REPEAT
from wiregrad.engine.data import loading
from wiregrad.engine.lowering.kinds.group import named_outputs
from wiregrad.engine.ops import OPS
from wiregrad.graph import edits, limits
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, counted, quote
from wiregrad.graph.node import Node, Port, id_of, join, scope_of
from wiregrad.graph.training_settings import INHERITED


def settle(document: Document) -> None:
    built = build_named(document, [*document.nodes])[1]
    with loading.started_by(None):  # Until their data is there, new layers have no size.
        if built and (note := layers.fit_and_lower(document, only=built)[0].note):
            raise WiregradError(note.removesuffix("."))
    _fit_to_data(document)


def build_named(document: Document, paths: Iterable[str]) -> tuple[Edit, set[str]]:
    """A node such as {"op": "dense", "in": ["x"], "units": 16} becomes that layer, and its readers read its output.

    One with a `repeat` becomes that many copies. Returns the edit, which is made already, and what it has built.
    """
    nodes = {path: document.nodes[path] for path in paths}
    named = {path: layer for path, node in nodes.items() if (layer := layers.layer_named(node.op, node.settings))}
    repeated = [
        path for path, node in nodes.items() if REPEAT.name in node.settings and (path in named or node.traits.has_body)
    ]
    built: dict[str, Node] = {}
    drawn = 0
    for path, layer in named.items():
        with _blaming(path):
            parts = _built(document, path, layer)
            limits.check_weights(drawn := drawn + layers.weight_bytes(parts.values()))
            if len(built) + len(parts) > limits.NODES:
                raise WiregradError(f"the layers' nodes are over the limit of {limits.NODES:,}")
        built |= parts
    edit = Edit(built)
    document.apply(edit)
    outputs: dict[str, dict[str, str]] = {}
    for path in named:
        outputs.setdefault(scope_of(path), {})[id_of(path)] = f"{id_of(path)}.{named_outputs(document, path, ())[0]}"
    for scope, renamed in outputs.items():
        edit = _then(document, edit, edits.redirect_readers(document, scope, partial(_renamed, renamed)))
    for path in sorted(repeated, key=lambda path: -path.count("/")):
        with _blaming(path):
            count = REPEAT.check(nodes[path].settings[REPEAT.name])
            edit = _then(document, edit, edits.configure(document, path, repeat=None))
            edit = _then(document, edit, repeating.set_count(document, path, count).edit)
            limits.check_weights(layers.weight_bytes(edit.nodes.values()))
    return edit, {*named, *repeated}


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except WiregradError as error:
        raise WiregradError(f"node {quote(path)}: {error}") from None


def _then(document: Document, so_far: Edit, step: Edit) -> Edit:
    document.apply(step)
    return so_far.then(step)


def _renamed(names: dict[str, str], source: str) -> str:
    return names.get(source, source)


def _built(document: Document, path: str, layer: layers.Layer) -> dict[str, Node]:
    written, scope, name = document.nodes[path], scope_of(path), id_of(path)
    of_the_node = {
        *INHERITED,
        REPEAT.name,
        *(setting.name for setting in OPS[layer.op].settings if layer.op != "group"),
    }
    # Each layer has a seed of its own, since two that start alike would stay alike.
    settings = {"seed": zlib.crc32(path.encode())} | {k: v for k, v in written.settings.items() if k not in of_the_node}
    wires = document.wiring(scope).out_edges(name, keys=True)
    if any(document.nodes[join(scope, reader)].inputs[port] == f"{name}.{SHARED}" for _, reader, port in wires):
        settings |= {LENDS.name: True} if LENDS in layer.settings else {}
    ports = layers.ports_of(layer, settings)
    ports += [port for port in layer.extras if port not in ports]
    inputs = {ports[p] if isinstance(p, int) and p < len(ports) else p: s for p, s in written.inputs.items()}
    if not inputs.keys() <= {*ports}:
        raise WiregradError(f"{written.op} takes {counted(len(ports), 'input')} at most ({', '.join(ports)})")
    asked = dict(extra for port, extra in layer.extras.items() if port in inputs)
    nodes = layers.new_layer(layer.name, name, **asked | settings)
    own = {key: value for key, value in written.settings.items() if key in of_the_node}
    wired: dict[Port, str | None] = {**nodes[name].inputs, **inputs}
    nodes[name] = replace(
        nodes[name], inputs=wired, settings={**nodes[name].settings, **own}, label=written.label, at=written.at
    )
    return {join(scope, inner): node for inner, node in nodes.items()}


def _fit_to_data(document: Document) -> None:
    """For a graph that is opened untrained, since its table may have other columns now. No chosen number is lost."""
    files = (
        data_file(n.settings.get("source"), document.folder) for n in document.nodes.values() if n.traits.gives_rows
    )
    if not document.header.step and any(files) and not (refit := layers.fit_layers(document)).note:
        document.apply(refit.edit)
