"""Lets a Dense layer use the matrix of another layer."""

import networkx as nx

from wiregrad.engine.authoring import layers
from wiregrad.engine.authoring.layers import Refit
from wiregrad.engine.authoring.layers.dense import LENDS, SHARED
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.node import id_of, join, node_of, scope_of


def lender_of(document: Document, path: str) -> str | None:
    source = document.nodes[path].inputs.get(SHARED)
    return join(scope_of(path), node_of(source)) if source else None


def lenders(document: Document, path: str) -> dict[str, str]:
    """The layers whose matrix fits a Dense layer's input, each with the way round that it would be used."""
    scope, inputs = scope_of(path), layers.layer_settings(document.nodes[path])["inputs"]
    later, found = {id_of(path), *nx.descendants(document.wiring(scope), id_of(path))}, {}
    for other, node in sorted(document.children(scope).items()):
        if id_of(other) not in later and (layer := layers.layer_of(node)) and LENDS in layer.settings:
            settings = layers.layer_settings(node)
            sides = {"transposed": settings["units"], "same": settings.get("tokens", settings["inputs"])}
            if settings.get("tied", "no") == "no" and (ways := [way for way, side in sides.items() if side == inputs]):
                found[other] = ways[0]
    return found


def tie(document: Document, path: str, lender: str | None) -> Refit:
    """With None, the layer gets a matrix of its own again."""
    draft, edit, before = document.copy(), Edit(), lender_of(document, path)

    def make(step: Edit) -> None:
        nonlocal edit
        draft.apply(step)
        edit = edit.then(step)

    refit = layers.reconfigure(draft, path, tied=lenders(document, path)[lender] if lender else "no")
    make(refit.edit)
    if lender:
        make(layers.reconfigure(draft, lender, lends=True).edit)
        make(edits.connect(draft, path, SHARED, f"{id_of(lender)}.{SHARED}"))
    if before and (layer := layers.layer_of(draft.nodes[before])) and LENDS in layer.settings:
        read = {source for node in draft.children(scope_of(path)).values() for _, source in node.wires()}
        make(layers.reconfigure(draft, before, lends=f"{id_of(before)}.{SHARED}" in read).edit)
    return Refit(edit, refit.note)
