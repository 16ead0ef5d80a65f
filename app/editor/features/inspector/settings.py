"""The settings of one node or of several, whether they are a layer's or an op's."""

from collections.abc import Collection
from typing import Any

from wiregrad.engine.authoring import catalog, layers, repeating
from wiregrad.engine.authoring.layers import Refit
from wiregrad.engine.authoring.layers.dense import LENDS, TIED
from wiregrad.engine.authoring.linking import linked
from wiregrad.engine.ir.settings import Setting
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit

MIXED = "mixed"
_NEVER_SHARED = ("seed", TIED.name, LENDS.name)


def shared_settings(document: Document, paths: Collection[str]) -> list[Setting]:
    """Those of the selected nodes that at least two of them have. A change leaves the other nodes alone."""
    found: dict[tuple[str, str], list[Setting]] = {}
    for path in sorted(paths):
        for setting in _declared(document, path):
            found.setdefault((setting.name, setting.kind), []).append(setting)
    shared = {name: each[0] for (name, _), each in reversed(found.items()) if len(each) > 1}
    return [setting for name, setting in reversed(shared.items()) if name not in _NEVER_SHARED]


def holders(document: Document, paths: Collection[str], setting: Setting) -> list[str]:
    def has_it(path: str) -> bool:
        return any((own.name, own.kind) == (setting.name, setting.kind) for own in _declared(document, path))

    return sorted(filter(has_it, paths))


def shared_values(document: Document, paths: Collection[str]) -> dict[str, Any]:
    values = {}
    for setting in shared_settings(document, paths):
        first, *others = (_value(document, path, setting) for path in holders(document, paths, setting))
        values[setting.name] = first if all(other == first for other in others) else MIXED
    return values


def change(document: Document, paths: Collection[str], name: str, value: Any) -> Refit:
    draft, edit, notes = document.copy(), Edit(), list[str]()
    for path in (repeating.block_of(document, path) for path in paths):
        if layers.layer_of(draft.nodes[path]):
            refit = layers.reconfigure(draft, path, **{name: value})
        else:
            refit = Refit(edits.configure(draft, path, **{name: value}))
        draft.apply(step := linked(draft, refit.edit))
        edit, notes = edit.then(step), [*notes, refit.note]
    notes = [*filter(None, notes)]
    many = f"{len(notes)} layers drew weights afresh; undo brings back the trained values."
    return Refit(edit, many if len(notes) > 1 else "".join(notes))


def _declared(document: Document, path: str) -> tuple[Setting, ...]:
    node = document.nodes[repeating.block_of(document, path)]
    if layer := layers.layer_of(node):
        return layer.settings
    return () if node.traits.gives_rows or node.traits.is_note else catalog.op_of(node).settings


def _value(document: Document, path: str, setting: Setting) -> Any:
    node = document.nodes[repeating.block_of(document, path)]
    own = next(each for each in _declared(document, path) if each.name == setting.name)
    return layers.layer_settings(node)[own.name] if layers.layer_of(node) else node.settings.get(own.name, own.default)
