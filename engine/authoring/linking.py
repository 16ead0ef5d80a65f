"""Keeps the copies of a repeat alike: what an edit does to one, it does to all.

Each copy keeps its own weights and random numbers, the sizes that follow its wires, and whether it is frozen.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from wiregrad.engine.authoring import layers, repeating, sources
from wiregrad.engine.lowering.kinds.sources import DRAWING
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import COPIES, LAYER, Node, enclosing, scope_of
from wiregrad.graph.training_settings import INHERITED

_Changes = dict[str, tuple[Node | None, Node | None]]
"""Each node before and after, by what follows the copy's path."""


def linked(document: Document, edit: Edit) -> Edit:
    nodes = document.nodes
    around = {outer for scope in {*map(scope_of, edit.nodes)} for outer in enclosing(scope)}
    repeats = [path for path in around if path in nodes and COPIES in nodes[path].settings]
    for path in sorted(repeats, key=lambda path: -path.count("/")):
        shell = edit.nodes.get(path, nodes[path])
        if shell and shell.settings.get(COPIES) == nodes[path].settings[COPIES]:
            edit = _within(document, path, edit)
    return edit


def in_turn(document: Document, changes: Iterable[Callable[[Document], Edit]]) -> Edit:
    """Each sees what those before have done, to every copy of a repeat."""
    draft, edit = document.copy(), Edit()
    for change in changes:
        draft.apply(step := linked(draft, change(draft)))
        edit = edit.then(step)
    return edit


def _within(document: Document, path: str, edit: Edit) -> Edit:
    changes = {copy: _changes(document, edit, copy) for copy in repeating.copies_of(document, path)}
    if not changes:
        return edit
    original = next((found for found in changes.values() if found), {})
    is_rewired = any(
        not (old and new and old.inputs == new.inputs) and not any(node.traits.is_note for node in (old, new) if node)
        for inner, new in edit.nodes.items()
        if scope_of(inner) == path
        for old in [document.nodes.get(inner)]
    )
    if any(edit.nodes.get(copy, True) is None for copy in changes) or (is_rewired and not original.keys() - {""}):
        raise WiregradError(
            "the repeat makes these copies: set its Repeat count in the inspector, or double-click one to edit all"
        )
    for copy in (copy for copy, found in changes.items() if original and not found):
        edit = _mirrored(document, copy, original).then(edit)
    ends = (node for inner, pair in original.items() for node in pair if node and inner.count("/") == 1)
    return repeating.chained(document, path, edit) if any(node.traits.is_boundary for node in ends) else edit


def _changes(document: Document, edit: Edit, copy: str) -> _Changes:
    """Without what is each copy's own, so that a training step has none."""
    found: _Changes = {}
    for path, new in edit.nodes.items():
        if path == copy or path.startswith(f"{copy}/"):
            old = document.nodes.get(path)
            if not (old and new and _shared(old, path == copy) == _shared(new, path == copy)):
                found[path.removeprefix(copy)] = old, new
    return found


def _shared(node: Node, is_the_copy: bool) -> object:
    settings = {name: value for name, value in node.settings.items() if name != "seed"}
    if is_the_copy:
        return node.op, {name: value for name, value in settings.items() if name not in INHERITED}
    value = node.value.shape if node.traits.is_learned and node.value is not None else id(node.value)
    return node.op, node.inputs, settings, value, node.label, node.at


def _mirrored(document: Document, copy: str, changes: _Changes) -> Edit:
    rebuilt = Edit()
    for inner, (old, new) in sorted(changes.items()):
        if inner in changes and old and new and (chosen := _chosen(old, new, document.nodes.get(copy + inner))):
            rebuilt = rebuilt.then(layers.reconfigure(document, copy + inner, **chosen).edit)
            changes = {other: pair for other, pair in changes.items() if not other.startswith(f"{inner}/")}
    # A node that is grouped, ungrouped or renamed goes, and comes back elsewhere with the same record.
    left = {_mark(old): inner for inner, (old, new) in changes.items() if old and (not new or _mark(new) != _mark(old))}
    nodes: dict[str, Node | None] = dict(rebuilt.nodes)
    fresh: dict[str, Node] = {}
    for inner, (_, new) in changes.items():
        origin = left.get(_mark(new), inner) if new else inner
        old, twin = changes[origin][0], rebuilt.nodes.get(copy + origin) or document.nodes.get(copy + origin)
        if new and old is None:
            fresh[copy + inner] = new
        elif twin:
            nodes[copy + inner] = patched = old and new and _patched(twin, old, new, is_the_copy=not inner)
            if patched and "seed" in patched.settings.keys() - twin.settings.keys():
                fresh[copy + inner] = patched
    return Edit(nodes).then(layers.with_new_weights(Edit(fresh), of_layers_only=False))


def _mark(node: Node) -> int:
    return id(node.settings if node.value is None else node.value)


def _chosen(old: Node, new: Node, twin: Node | None) -> dict[str, Any]:
    """The layer's settings that the edit changes, if all three are that layer."""
    layer = layers.layer_of(old)
    if not (layer and twin and layer is layers.layer_of(new) is layers.layer_of(twin)):
        return {}
    before, after = layers.layer_settings(old), layers.layer_settings(new)
    return {each.name: after[each.name] for each in layer.settings if before[each.name] != after[each.name]}


def _patched(twin: Node, old: Node, new: Node, is_the_copy: bool) -> Node:
    own = {LAYER, *(INHERITED if is_the_copy else ()), *["seed"] * ("seed" in twin.settings)}
    shape = None if new.value is None else new.value.shape
    keeps_shape = old.op == new.op and old.value is not None and old.value.shape == shape
    if new.traits.is_learned and keeps_shape and "init" not in new.settings:
        own |= {setting.name for setting in DRAWING}  # Numbers that were typed into one copy stay there.
    settings = _with_differences(twin.settings, old.settings, new.settings, own)
    if is_the_copy:
        return replace(twin, op=new.op, settings=settings)
    node = replace(new, settings=settings)
    if not new.traits.is_learned:
        return replace(node, value=twin.value) if new.value is old.value else node
    if keeps_shape and all(settings.get(each.name) == twin.settings.get(each.name) for each in DRAWING):
        return replace(node, value=twin.value, state=twin.state)
    return sources.at_start(replace(node, state={}))


def _with_differences(
    base: Mapping[str, Any], old: Mapping[str, Any], new: Mapping[str, Any], spared: set[str]
) -> dict[str, Any]:
    changed = {name for name in {*old, *new} - spared if old.get(name) != new.get(name)}
    return {k: v for k, v in base.items() if k not in changed} | {k: v for k, v in new.items() if k in changed}
