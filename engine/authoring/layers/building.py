"""Builds a layer's nodes from its settings, and changes them when the settings change."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.layers.layer import LAYERS, Body, Layer, as_written, count
from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.lowering.kinds.sources import FOREIGN
from wiregrad.engine.lowering.seeds import draws
from wiregrad.engine.ops.tokens import SEED
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import LAYER, TOP, Node, Port, display_name, id_of, join, scope_of
from wiregrad.graph.training_settings import INHERITED

_COMMON = (count("inputs", 1, "The input size, which follows the wire."), SEED)
_MOST_NAMED = 4
_KEPT = (*INHERITED, *(setting.name for setting in FOREIGN))
"""By a node that is made afresh in the place of another."""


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
    """Whether a layer's body still computes what its settings say, whatever its weights and seeds have become."""

    def outline(node: Node) -> object:
        if node.traits.is_learned:
            return node.inputs, node.value is not None and node.value.shape
        settings = layer_settings(node) | {"kind": layer_of(node)} if layer_of(node) else node.settings
        return node.op, node.inputs, {**settings, "seed": 0}, node.value is not None and node.value.tolist()

    layer, children = layer_of(document.nodes[path]), document.children(path)
    try:
        planned = _blueprint(layer, layer_settings(document.nodes[path])) if layer else {}
    except WiregradError:
        return False
    present = {id_of(inner): outline(node) for inner, node in children.items() if not node.traits.is_note}
    return (
        bool(planned)
        and present == {name: outline(node) for name, node in planned.items()}
        and all(is_as_built(document, inner) for inner, node in children.items() if node.traits.has_body)
    )


def parameter_count(document: Document, path: str = TOP) -> int:
    nodes = (document.nodes[inner] for inner in (path, *document.inside(path)) if inner)
    return sum(node.value.size for node in nodes if node.traits.trains and node.value is not None)


def weight_bytes(nodes: Iterable[Node | None]) -> int:
    return sum(node.value.nbytes for node in nodes if node and node.value is not None)


def undrawn(layer: Layer, path: str, settings: Mapping[str, Any]) -> dict[str, Node]:
    """A layer's node and body, with no wire and no weight drawn."""
    return _whole(path, _record(layer, settings))


def ports_of(layer: Layer, settings: Mapping[str, Any]) -> list[str]:
    return [name for name, node in _blueprint(layer, _checked(layer, settings)).items() if node.traits.is_port]


def new_layer(kind: str, name: str = "", /, **settings: Any) -> dict[str, Node]:
    """A layer's node and body, as `edits.insert` takes them."""
    layer, name = LAYERS[kind], name or kind
    nodes = undrawn(layer, name, settings)
    ports: dict[Port, None] = dict.fromkeys(ports_of(layer, settings))
    nodes[name] = replace(nodes[name], inputs=ports, at=(0.0, 0.0))
    return {path: _drawn(node) for path, node in nodes.items()}


def reconfigure(document: Document, path: str, /, **changes: Any) -> Refit:
    """Change only the nodes that the new settings change, so that the user's own changes to the body stay."""
    owner, lost = document.nodes[path], list[str]()
    edit = Edit(_changed_nodes(document, path, changes, lost))
    gone = {
        edits.outer_source(inner, document.nodes[inner])
        for inner, node in edit.nodes.items()
        if node is None and scope_of(inner) == path
    }
    if gone - {None}:
        edit = edits.redirect_readers(document, scope_of(path), lambda s: None if s in gone else s).then(edit)
    names = [inner.removeprefix(f"{path}/") for inner in lost]
    listed = " and ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} weights"
    note = f"'{display_name(path, owner)}' drew {listed} afresh; undo brings back the trained values."
    return Refit(edit, note if lost else "")


def _changed_nodes(
    document: Document, path: str, changes: Mapping[str, Any], lost: list[str]
) -> dict[str, Node | None]:
    """`lost` gets the paths of the trained weights that are drawn afresh."""
    owner = document.nodes[path]
    layer, old = LAYERS[owner.settings[LAYER]["kind"]], layer_settings(owner)
    new = _checked(layer, {**old, **changes})
    before, after = _blueprint(layer, old), _blueprint(layer, new)
    if _has_a_node_for_each_head(document, path):
        children = {id_of(inner): node for inner, node in document.children(path).items() if not node.traits.is_note}
        before = {name: before.get(name, node) if node.traits.trains else node for name, node in children.items()}
    left = [join(path, name) for name in before if name not in after and join(path, name) in document.nodes]
    nodes: dict[str, Node | None] = dict.fromkeys(edits.with_contents(document, left))
    for name, planned in after.items():
        present = document.nodes.get(inner := join(path, name))
        if name in before and (present is None or _plan(planned) == _plan(before[name])):
            continue
        if (
            present
            and layer_of(planned)
            and layer_of(planned) is layer_of(present) is layer_of(before.get(name, owner))
        ):
            own = layer_settings(planned).items() - layer_settings(before[name]).items()
            nodes |= _changed_nodes(document, inner, dict(own), lost)
            nodes[inner] = replace(nodes[inner] or present, inputs=planned.inputs)
            continue
        replaced = edits.with_contents(document, [inner]) if present else []
        lost += [each for each in replaced if _is_trained(document.nodes[each], before.get(name, planned))]
        nodes |= dict.fromkeys(replaced) | {each: _drawn(node) for each, node in _whole(inner, planned).items()}
        if present and (made := nodes[inner]):
            kept = {key: value for key, value in present.settings.items() if key in _KEPT}
            nodes[inner] = replace(made, settings={**made.settings, **kept}, label=present.label, at=present.at)
    had, has = ({name for name, node in body.items() if node.traits.is_port} for body in (before, after))
    inputs = {port: source for port, source in owner.inputs.items() if port not in had - has}
    record = _record(layer, new).settings
    nodes[path] = replace(
        owner, inputs={**inputs, **dict.fromkeys(sorted(has - had))}, settings={**owner.settings, **record}
    )
    return nodes


def _has_a_node_for_each_head(document: Document, path: str) -> bool:
    """As attention had in files of the first release. Its first change batches the heads, and keeps the weights."""
    return document.nodes[path].settings[LAYER]["kind"] == "attention" and join(path, "attention_2") in document.nodes


def with_new_weights(edit: Edit, of_layers_only: bool = True) -> Edit:
    """An edit that adds copies, with their weights untrained and drawn anew. Changes to a layer's body stay."""
    nodes = {path: node for path, node in edit.nodes.items() if node}
    seeds = {path: _own_seed(layer_settings(node)["seed"], path) for path, node in nodes.items() if layer_of(node)}
    for path, node in nodes.items():
        if path in seeds:
            nodes[path] = replace(
                node, settings={**node.settings, LAYER: {**node.settings[LAYER], "seed": seeds[path]}}
            )
        elif node.traits.is_learned and (scope_of(path) in seeds or not of_layers_only):
            if "init" in node.settings:
                outer = seeds.get(scope_of(path)) or _own_seed(node.settings.get("seed"), path)
                node = replace(node, settings={**node.settings, "seed": _inner_seed(outer, id_of(path))}, state={})
            nodes[path] = sources.at_start(node)
        elif not of_layers_only and draws(node) and "seed" in node.settings:
            nodes[path] = replace(node, settings={**node.settings, "seed": _own_seed(node.settings["seed"], path)})
    return edit.then(Edit({**nodes}))


def _checked(layer: Layer, settings: Mapping[str, Any]) -> dict[str, Any]:
    return check_settings(layer.title, (*layer.settings, *_COMMON, *layer.follows), settings, ["kind"])


def _record(layer: Layer, settings: Mapping[str, Any]) -> Node:
    return Node(layer.op, settings={LAYER: {"kind": layer.name, **as_written(_checked(layer, settings))}})


def _blueprint(layer: Layer, settings: Mapping[str, Any]) -> Body:
    """The body, in which each weight, each random op and each inner layer has a seed of its own."""
    body = layer.body(**{name: value for name, value in settings.items() if name != "seed"})
    for name, node in body.items():
        seed = {"seed": _inner_seed(settings["seed"], name)}
        if record := node.settings.get(LAYER):
            body[name] = replace(node, settings=_record(LAYERS[record["kind"]], record | seed).settings)
        elif "init" in node.settings or "seed" in node.settings:
            body[name] = replace(node, settings={**node.settings, **seed})
    return body


def _whole(path: str, planned: Node) -> dict[str, Node]:
    """A node and, if it is a layer, all that is to be inside it. No weight is drawn yet."""
    nodes = {path: planned}
    if layer := layer_of(planned):
        for name, inner in _blueprint(layer, layer_settings(planned)).items():
            nodes |= _whole(join(path, name), inner)
    return nodes


def _own_seed(seed: object, path: str) -> int:
    return zlib.crc32(f"{seed} {path}".encode())


def _inner_seed(seed: int, name: str) -> int:
    return _own_seed(seed, name) % 1_000_000


def _drawn(node: Node) -> Node:
    return replace(node, value=sources.initial_value(node)) if "init" in node.settings else node


def _is_trained(node: Node, planned: Node) -> bool:
    if not node.traits.is_learned or (planned.value is None and not node.traits.trains):
        return False
    start = sources.initial_value(node) if node.traits.trains else planned.value
    return start is None or node.value is None or not np.array_equal(node.value, start)


def _plan(node: Node) -> object:
    return node.op, node.inputs, node.settings, None if node.value is None else (node.value.shape, node.value.flat[0])
