"""The settings of one node or of several, whether they are a layer's or an op's."""

from collections.abc import Collection
from functools import partial
from typing import Any

from wiregrad.engine.authoring import knobs
from wiregrad.engine.authoring.layers import Refit
from wiregrad.engine.authoring.layers.dense import LENDS, TIED
from wiregrad.engine.authoring.linking import in_turn
from wiregrad.engine.ir.settings import Setting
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
    def of_one(path: str, draft: Document) -> Edit:
        refit = knobs.with_value(draft, path, name, value)
        notes.append(refit.note)
        return refit.edit

    notes: list[str] = []
    edit = in_turn(document, (partial(of_one, path) for path in paths))
    notes = [*filter(None, notes)]
    many = f"{len(notes)} layers drew weights afresh; undo brings back the trained values."
    return Refit(edit, many if len(notes) > 1 else "".join(notes))


def _declared(document: Document, path: str) -> tuple[Setting, ...]:
    traits = document.nodes[path].traits
    return () if traits.gives_rows or traits.is_note else knobs.declared(document, path)


def _value(document: Document, path: str, setting: Setting) -> Any:
    return knobs.value_of(document, path, next(each for each in _declared(document, path) if each.name == setting.name))
