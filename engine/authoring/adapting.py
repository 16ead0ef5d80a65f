"""Edits that reach through a whole model: another activation, other data and a head for it, and freezing the rest."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import networkx as nx

from wiregrad.engine.authoring import foreign, layers
from wiregrad.engine.authoring.chain import Chain
from wiregrad.engine.authoring.flat_wiring import FlatWiring
from wiregrad.engine.authoring.layers import Refit
from wiregrad.engine.authoring.layers.layer import ACTIVATION, ACTIVATIONS
from wiregrad.engine.authoring.linking import in_turn
from wiregrad.engine.authoring.starter import with_validation
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Shape, shape_text
from wiregrad.engine.lowering import lower
from wiregrad.engine.lowering.kinds.sources import KNOWN_AS
from wiregrad.engine.ops.logic import HOLDS, PLACE
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.node import Node, display_name, enclosing, id_of, node_of, scope_of
from wiregrad.graph.training_settings import FROZEN

_KEEPING_THE_SCORES = ("result", "identity", "dropout", "log_softmax", "softmax", "sigmoid")


def hidden_activations(document: Document) -> dict[str, str]:
    """The op of each that more weights follow. One in a loop is a gate, and the last shapes the answer."""
    wiring, nodes = FlatWiring(document), document.nodes
    weights = [path for path in wiring.order if nodes[path].traits.trains]
    readers = {reader for path in weights for reader in wiring.graph.succ[path]}
    readers |= {path for path in wiring.order if nodes[path].traits.repeats and layers.parameter_count(document, path)}
    before = {path for layer in nx.bfs_layers(wiring.graph.reverse(copy=False), [*readers]) for path in layer}
    return {path: nodes[path].op for path in wiring.order if nodes[path].op in ACTIVATIONS and path in before}


def with_activation(document: Document, paths: Collection[str], op: str) -> Edit:
    """Through the outermost layer that has that setting, so that its record stays true."""

    def change(path: str, draft: Document) -> Edit:
        for outer in enclosing(path):
            if (layer := layers.layer_of(draft.nodes[outer])) and any(
                s.name == ACTIVATION.name for s in layer.settings
            ):
                return layers.reconfigure(draft, outer, activation=op).edit
        node = draft.nodes[path]
        name = display_name(path, node).replace(node.op, op)  # A ReLU that is still called sigmoid would mislead.
        return Edit({path: replace(node, op=op, settings={}, label=name * (name != id_of(path)))})

    return in_turn(document, (partial(change, path) for path in paths))


def with_only_trained(document: Document, paths: Collection[str]) -> Edit:
    """Freezes all else, each part at the outermost place that can be."""
    on_the_way = {outer for path in paths for outer in enclosing(path)}
    within, scopes = edits.with_contents(document, paths), {scope_of(path) for path in on_the_way}
    others = (path for scope in scopes for path in document.children(scope) if path not in on_the_way)
    frozen = [path for path in others if layers.parameter_count(document, path)]
    thawed = [path for path in {*on_the_way, *within} if FROZEN in document.nodes[path].settings]
    changes = (
        edits.configure(document, p, frozen=wanted) for own, wanted in ((frozen, True), (thawed, None)) for p in own
    )
    return Edit({path: node for change in changes for path, node in change.nodes.items()})


def waits_for_data(document: Document) -> bool:
    """Whether it is an imported model that still runs on the inputs that it came with."""
    is_given = (KNOWN_AS.name in document.nodes[path].settings for path in foreign.inputs(document))
    return bool(foreign.results(document)) and any(is_given)


def trained_on(document: Document, data: str, dataset: Dataset) -> Refit:
    """The dataset in the place of the model's input, a head of its size, and a loss on the first output."""
    (entry, *others), end = foreign.inputs(document), foreign.results(document)[0]
    if others:
        raise WiregradError(f"the model has {len(others) + 1} inputs, so wire the data to them yourself")
    (draft := document.copy()).apply(edit := with_validation(document, data))

    def make(step: Edit) -> None:
        nonlocal edit
        draft.apply(step)
        edit = edit.then(step)

    make(_fed(draft, entry, data, dataset))
    classes = len(dataset.classes or dataset.labels)
    if not isinstance(scores := (lowered := lower(draft)).values.get(end), Var):
        raise WiregradError(f"the model does not run on this data: {next(iter(lowered.faults.values()), '')}")
    head, note = _head(draft, end), ""
    shape = (*scores.shape, 1) if scores.ndim == 1 and classes in (0, 2) else scores.shape
    if len(shape) != 2 + dataset.is_sequence:
        raise WiregradError(f"the model gives shape {shape_text(scores.shape)}, so add a head and a loss yourself")
    is_binary = len(dataset.classes or ()) == 2 and shape[1:] == (1,)
    fits = is_binary or shape[-1] == max(classes, 1) or (dataset.is_sequence and shape[-1] > classes)
    if head and not fits:
        make(layers.reconfigure(draft, head, units=max(classes, 1)).edit)
        note = f"'{display_name(head, draft.nodes[head])}' has new weights, for {counted(max(classes, 1), 'output')}."
    # The loss squashes the scores itself.
    last = node_of(FlatWiring(draft).origin(end, 0, through=("result", "identity", "reshape")) or end)
    read, op = end, draft.nodes[last].op
    if classes and op in ("softmax", "sigmoid") and not scope_of(last):
        read = str(draft.nodes[last].inputs[0])
    elif classes and op in ("softmax", "sigmoid"):
        make(_without_activation(draft, last))
        note += f" The last {op} was taken out, since the loss has its own."
    chain = Chain(draft, data)
    chain.last = read
    loss = chain.end_in_a_binary_loss() if is_binary else chain.end_in_a_loss(dataset, has_head=bool(head) or fits)
    make(chain.built(draft, edits.update_header(draft, loss=loss, mode="evaluate")))
    return Refit(edit, note.strip())


def _without_activation(document: Document, path: str) -> Edit:
    scope, given = scope_of(path), document.nodes[path].inputs[0]
    if (layer := layers.layer_of(document.nodes[scope])) and any(s.name == ACTIVATION.name for s in layer.settings):
        return layers.reconfigure(document, scope, activation="none").edit
    rewired = edits.redirect_readers(document, scope, lambda source: given if source == id_of(path) else source)
    return rewired.then(Edit({path: None}))


def _fed(document: Document, entry: str, data: str, dataset: Dataset) -> Edit:
    """The input becomes an Argument, so that an export still begins there."""
    given, chain = document.nodes[entry], Chain(document, data)
    wanted: Shape = getattr(given.value, "shape", ())[1:]
    width, settings = dataset.x.shape[1], {}
    if len(wanted) == 3 and dataset.image_shape:
        chain.add("as_images", "images")
        if wanted[0] > 1 == math.prod(dataset.image_shape[:-2]):
            chain.add("concat", "as_colour", *[chain.last] * (wanted[0] - 1), axis=1)
    elif dataset.preprocessing.is_text and len(wanted) == 1:
        settings = {"length": wanted[0]}
    elif len(wanted) == 2 and dataset.preprocessing.recipe.window:
        chain.add("as_sequence", "steps")
    elif wanted != (width,) and not dataset.is_sequence:
        if math.prod(wanted) != width:
            raise WiregradError(
                f"the model takes rows of shape {shape_text(wanted)}, but the data's have {width:,} numbers"
            )
        chain.add("reshape", "folded", shape=[-1, *wanted])
    marks = {each.name: given.settings[each.name] for each in (PLACE, HOLDS) if each.name in given.settings}
    name = foreign.name_of(document, entry)
    chain.nodes[entry] = Node("argument", {0: chain.last}, marks, label=name * (name != entry), at=given.at)
    return chain.built(document, edits.configure(document, data, **settings))


def _head(document: Document, end: str) -> str | None:
    """The Dense layer that gives the model's answer, if it has weights of its own."""
    wiring = FlatWiring(document, lambda node: layers.layer_of(node) is not None)
    path = node_of(wiring.origin(end, 0, through=_KEEPING_THE_SCORES) or end)
    is_dense = layers.layer_of(document.nodes[path]) is layers.LAYERS["dense"]
    return path if is_dense and layers.layer_settings(document.nodes[path])["tied"] == "no" else None
