"""Layers: groups that are built from a few settings, and that size their weights to their wire."""

import zlib
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.layers import (
    cells,  # noqa: F401 (importing a module declares its layers)
    network,  # noqa: F401 (importing a module declares its layers)
    norms,  # noqa: F401 (importing a module declares its layers)
)
from wiregrad.engine.authoring.layers.from_data import settings_from_data
from wiregrad.engine.authoring.layers.layer import INPUT, LAYERS, Body, Layer
from wiregrad.engine.data.loading import Data, load
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting, check_settings
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.lowering.kinds.group import LAYER
from wiregrad.engine.ops.tokens import SEED
from wiregrad.graph import edits, limits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, Node, display_name, enclosing, id_of, join, scope_of

__all__ = [
    "LAYERS",
    "Layer",
    "Refit",
    "fit_and_lower",
    "fit_layers",
    "is_as_built",
    "is_fittable",
    "layer_of",
    "layer_settings",
    "new_layer",
    "parameter_count",
    "reconfigure",
    "weight_bytes",
    "with_new_weights",
]

_COMMON = (Setting("inputs", "int", 1, "The input size, which follows the wire.", least=1), SEED)
_RANK = Setting("rank", "int", 2, "How many axes the input has, which follows the wire.", least=2, below=33)


@dataclass(frozen=True)
class Refit:
    edit: Edit
    note: str = ""
    """Says which trained weights had to be drawn afresh."""


def layer_of(node: Node) -> Layer | None:
    """The layer that a group was built as. One whose record makes no sense is a plain group."""
    try:
        layer = LAYERS[node.settings[LAYER]["kind"]]
        _checked(layer, node.settings[LAYER])
    except (KeyError, TypeError, WiregradError):
        return None
    return layer if layer.op == node.op else None


def layer_settings(node: Node) -> dict[str, Any]:
    return _checked(LAYERS[node.settings[LAYER]["kind"]], node.settings[LAYER])


def is_as_built(document: Document, path: str) -> bool:
    """Whether a layer's body still computes what its settings say, whatever its weights have become."""

    def outline(node: Node) -> object:
        if node.traits.is_learned:
            return node.inputs, node.value is not None and node.value.shape
        return node.op, node.inputs, node.settings, node.value is not None and node.value.tolist()

    layer = layer_of(document.nodes[path])
    planned = _blueprint(layer, layer_settings(document.nodes[path])) if layer else {}
    present = {
        id_of(inner): outline(node) for inner, node in document.children(path).items() if not node.traits.is_note
    }
    return bool(planned) and present == {name: outline(node) for name, node in planned.items()}


def parameter_count(document: Document, path: str = TOP) -> int:
    nodes = (document.nodes[inner] for inner in document.inside(path))
    return sum(node.value.size for node in nodes if node.traits.trains and node.value is not None)


def weight_bytes(nodes: Iterable[Node | None]) -> int:
    return sum(node.value.nbytes for node in nodes if node and node.value is not None)


def new_layer(kind: str, name: str = "", /, **settings: Any) -> dict[str, Node]:
    """A layer's node and body, as `edits.insert` takes them."""
    layer, name = LAYERS[kind], name or kind
    settings = _checked(layer, settings)
    body = _blueprint(layer, settings)
    ports = {port: None for port, node in body.items() if node.traits.is_port}
    owner = Node(layer.op, dict(ports.items()), {LAYER: {"kind": kind, **settings}}, at=(0.0, 0.0))
    return {name: owner} | {join(name, inner): _drawn(node) for inner, node in body.items()}


def reconfigure(document: Document, path: str, /, **changes: Any) -> Refit:
    """Change only the nodes that the new settings change, so that the user's own changes to the body stay."""
    owner = document.nodes[path]
    layer, old = LAYERS[owner.settings[LAYER]["kind"]], layer_settings(owner)
    new = _checked(layer, old | changes)
    before, after = _blueprint(layer, old), _blueprint(layer, new)
    edit = edits.configure(document, path, **{LAYER: {"kind": layer.name, **new}})
    nodes: dict[str, Node | None] = {join(path, name): None for name in before if name not in after}
    lost = []
    for name, planned in after.items():
        present = document.nodes.get(inner := join(path, name))
        if name not in before:
            nodes[inner] = _drawn(planned)
        elif present and _plan(planned) != _plan(before[name]):
            own = {key: value for key, value in present.settings.items() if key in ("frozen", "optimizer")}
            nodes[inner] = replace(
                _drawn(planned), settings={**planned.settings, **own}, label=present.label, at=present.at
            )
            if _is_trained(present, before[name]):
                lost.append(display_name(inner, present))
    note = f"'{display_name(path, owner)}' drew {' and '.join(lost)} afresh; undo brings back the trained values."
    return Refit(edit.then(Edit(nodes)), note if lost else "")


def with_new_weights(edit: Edit) -> Edit:
    """An edit that adds copies, with each layer among them untrained and drawn anew. Changes to its body stay."""
    nodes = {path: node for path, node in edit.nodes.items() if node}
    seeds = {
        path: zlib.crc32(f"{layer_settings(node)['seed']} {path}".encode())
        for path, node in nodes.items()
        if layer_of(node)
    }
    for path, node in nodes.items():
        if path in seeds:
            nodes[path] = replace(
                node, settings={**node.settings, LAYER: {**node.settings[LAYER], "seed": seeds[path]}}
            )
        elif scope_of(path) in seeds and node.traits.is_learned:
            if "init" in node.settings:
                seed = _inner_seed(seeds[scope_of(path)], id_of(path))
                node = replace(node, settings={**node.settings, "seed": seed}, state={})
            nodes[path] = sources.at_start(node)
    return edit.then(Edit({**nodes}))


def is_fittable(node: Node) -> bool:
    return LAYER in node.settings and bool(node.inputs.get(INPUT)) and layer_of(node) is not None


def fit_layers(document: Document) -> Refit:
    """Size each layer to its wire."""
    return fit_and_lower(document.copy())[0] if any(map(is_fittable, document.nodes.values())) else Refit(Edit())


def fit_and_lower(draft: Document, data: Data = load, only: Container[str] | None = None) -> tuple[Refit, Lowered]:
    """Size the layers of a document in place, each just before it is lowered, so that one lowering fits them all.

    A loop's body is lowered again until its shapes settle. So a layer within one is fitted only after the lowering.
    """
    layers = dict.fromkeys(path for path, node in draft.nodes.items() if is_fittable(node) and path in (only or [path]))
    changed: dict[str, Node | None] = {}
    notes: dict[str, None] = {}
    drawn: dict[str, int] = {}
    total = 0

    def fit(path: str, value: object) -> bool:
        nonlocal total
        refit = _fit(draft, path, value, data, total - drawn.get(path, 0))
        if refit.edit:
            size = weight_bytes(refit.edit.nodes.values())
            total, drawn[path] = total + size - drawn.get(path, 0), size
        draft.apply(refit.edit)
        changed.update(refit.edit.nodes)
        notes[refit.note] = None
        return bool(refit.edit)

    def on_entry(scope: str, ports: Mapping[str, object]) -> None:
        if scope in layers and not any(draft.nodes[outer].traits.repeats for outer in enclosing(scope_of(scope))):
            fit(scope, ports.get(join(scope, INPUT)))

    lowered = lower(draft, data=data, on_entry=on_entry)
    for _ in layers:
        if not sum(fit(path, _input(draft, path, lowered)) for path in layers):
            break
        lowered = lower(draft, data=data, on_entry=on_entry)
    return Refit(Edit(changed), " ".join(filter(None, notes)) if changed else ""), lowered


def _input(document: Document, path: str, lowered: Lowered) -> object:
    """For a cell that is one frame, which its step node has."""
    source = join(scope_of(path), str(document.nodes[path].inputs[INPUT]))
    return lowered.values.get(join(path, INPUT)) or lowered.values.get(source)


def _fit(document: Document, path: str, value: object, data: Data, drawn: int) -> Refit:
    """`drawn` is the bytes that fitting has given to other layers so far."""
    node = document.nodes[path]
    layer = LAYERS[node.settings[LAYER]["kind"]]
    if not isinstance(value, Var) or not (size := layer.input_size(value.shape)):
        return Refit(Edit())
    settings = layer_settings(node)
    wanted = {"inputs": int(size), **settings_from_data(document, path, settings, data)}
    wanted |= {"rank": value.ndim} if layer.takes_rank else {}
    if wanted.items() <= settings.items():
        return Refit(Edit())
    try:
        limits.check_weights(drawn + weight_bytes(_blueprint(layer, _checked(layer, settings | wanted)).values()))
        return reconfigure(document, path, **wanted)
    except WiregradError as error:
        return Refit(Edit(), f"'{display_name(path, node)}' cannot fit its input: {error}.")


def _checked(layer: Layer, settings: Mapping[str, Any]) -> dict[str, Any]:
    return check_settings(layer.title, (*layer.settings, *_COMMON, *[_RANK] * layer.takes_rank), settings, ["kind"])


def _blueprint(layer: Layer, settings: Mapping[str, Any]) -> Body:
    """The body, in which each weight and each random op has a seed of its own."""
    body = layer.body(**{name: value for name, value in settings.items() if name != "seed"})
    for name, node in body.items():
        if "init" in node.settings or "seed" in node.settings:
            body[name] = replace(node, settings={**node.settings, "seed": _inner_seed(settings["seed"], name)})
    return body


def _inner_seed(seed: int, name: str) -> int:
    return zlib.crc32(f"{seed} {name}".encode()) % 1_000_000


def _drawn(node: Node) -> Node:
    return replace(node, value=sources.initial_value(node)) if "init" in node.settings else node


def _is_trained(node: Node, planned: Node) -> bool:
    start = sources.initial_value(node) if node.traits.trains else planned.value
    return node.traits.is_learned and (start is None or node.value is None or not np.array_equal(node.value, start))


def _plan(node: Node) -> object:
    return node.op, node.inputs, node.settings, None if node.value is None else (node.value.shape, node.value.flat[0])
