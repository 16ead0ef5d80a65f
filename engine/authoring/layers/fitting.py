"""Sizes layers to their wires."""

from collections import ChainMap
from collections.abc import Container, Mapping
from typing import Any

from wiregrad.engine.authoring.layers.building import (
    Refit,
    layer_of,
    layer_settings,
    reconfigure,
    undrawn,
    weight_bytes,
)
from wiregrad.engine.authoring.layers.from_data import settings_from_data, time_axis
from wiregrad.engine.authoring.layers.layer import INPUT, LAYERS
from wiregrad.engine.data.loading import Data, load
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.graph import edits, limits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import LAYER, Node, display_name, enclosing, join, scope_of


def is_fittable(node: Node) -> bool:
    return LAYER in node.settings and bool(node.inputs.get(INPUT)) and layer_of(node) is not None


def fit_layers(document: Document) -> Refit:
    return fit_and_lower(document.copy())[0] if any(map(is_fittable, document.nodes.values())) else Refit(Edit())


def fit_and_lower(draft: Document, data: Data = load, only: Container[str] | None = None) -> tuple[Refit, Lowered]:
    """Size the layers of a document in place, each just before it is lowered, so that one lowering fits them all.

    A loop's body is lowered again until its shapes settle. So a layer within one is fitted only after the lowering.
    """
    changed: dict[str, Node | None] = {}
    notes: dict[str, None] = {}
    drawn: dict[str, int] = {}
    total = 0

    def is_wanted(path: str) -> bool:
        is_chosen = only is None or any(outer in only for outer in enclosing(path))
        return is_chosen and path in draft.nodes and is_fittable(draft.nodes[path])

    def take(refit: Refit) -> bool:
        draft.apply(refit.edit)
        changed.update(refit.edit.nodes)
        notes[refit.note] = None
        return bool(refit.edit)

    def fit(path: str, values: Mapping[str, object]) -> bool:
        nonlocal total
        refit = _fit(draft, path, values, data, total - drawn.get(path, 0))
        if refit.edit:
            size = weight_bytes(refit.edit.nodes.values())
            total, drawn[path] = total + size - drawn.get(path, 0), size
        return take(refit)

    def on_entry(scope: str, ports: Mapping[str, object]) -> None:
        if is_wanted(scope) and not any(draft.nodes[outer].traits.repeats for outer in enclosing(scope)):
            fit(scope, ports)

    def fit_late(path: str) -> bool:
        x = lowered.values.get(join(scope_of(path), str(draft.nodes[path].inputs[INPUT])))
        if axis := time_axis(draft, path, x):
            take(Refit(edits.configure(draft, path, axis=axis)))
        # A cell takes one frame, which its step node has once the loop is lowered.
        return fit(path, ChainMap[str, Any](lowered.values, {join(path, INPUT): x})) or bool(axis)

    lowered = lower(draft, data=data, on_entry=on_entry)
    layers = [*filter(is_wanted, draft.nodes)]
    for _ in layers:
        if not sum(fit_late(path) for path in layers if is_wanted(path)):
            break
        lowered = lower(draft, data=data, on_entry=on_entry)
    return Refit(Edit(changed), " ".join(filter(None, notes)) if changed else ""), lowered


def _fit(document: Document, path: str, values: Mapping[str, object], data: Data, drawn: int) -> Refit:
    """`drawn` is the bytes that fitting has given to other layers so far."""
    node = document.nodes[path]
    layer, settings = LAYERS[node.settings[LAYER]["kind"]], layer_settings(node)
    shapes = {str(port): var.shape for port in node.inputs if isinstance(var := values.get(f"{path}/{port}"), Var)}
    sizes = layer.fit(shapes, **{each.name: settings[each.name] for each in layer.settings}) if INPUT in shapes else {}
    if not sizes or 0 in sizes.values():
        return Refit(Edit())
    wanted = {name: int(size) for name, size in sizes.items()}
    wanted |= settings_from_data(document, path, settings | wanted, settings["inputs"] == 1, data)
    if wanted.items() <= settings.items():
        return Refit(Edit())
    try:
        limits.check_weights(drawn + weight_bytes(undrawn(layer, path, settings | wanted).values()))
        return reconfigure(document, path, **wanted)
    except WiregradError as error:
        return Refit(Edit(), f"'{display_name(path, node)}' cannot fit its input: {error}.")
