"""Cuts a network into stages, whether it is made of layers or of plain ops: weights, biases, and an activation."""

from collections import Counter
from dataclasses import dataclass, replace

from wiregrad.engine.authoring import layers
from wiregrad.engine.authoring.flat_wiring import FlatWiring
from wiregrad.engine.lowering import Lowered
from wiregrad.graph.document import Document
from wiregrad.graph.node import Node, id_of, join, node_of, scope_of

RECTIFIERS = ("relu", "leaky_relu", "elu", "gelu", "exact_gelu", "silu", "softplus")
SQUASHERS = ("tanh", "sigmoid")
PRODUCTS = ("matmul", "einsum", "mul", "take", "conv1d", "conv2d", "conv_transpose2d")
RESHAPING = ("reshape", "transpose", "matrix_transpose", "new_axis")
_ON_THE_WAY = ("add", "sub", "dropout", *RESHAPING)


@dataclass(frozen=True)
class Stage:
    path: str
    """The layer, or else the node that tells it from the others."""
    output: str
    weights: tuple[str, ...] = ()
    biases: tuple[str, ...] = ()
    """With the gains of its norms."""
    activation: str = ""
    """The op that gives its output, if that is an activation function."""
    product: str = ""
    """The node at which it begins."""


def is_norm(node: Node) -> bool:
    return bool((layer := layers.layer_of(node)) and layer.name.endswith("_norm"))


def stages_of(document: Document, lowered: Lowered, wiring: FlatWiring) -> list[Stage]:
    """From first to last. A loop is one stage, and so is an activation that no product leads straight into."""
    nodes, found, is_learned = document.nodes, dict[str, Stage](), set[str]()
    for path in wiring.order:
        node, given = nodes[path], _weights_given(document, wiring, path)
        if _weights_within(document, path) or not is_learned.isdisjoint(wiring.graph.pred[path]):
            is_learned.add(path)
        if node.traits.repeats and path in is_learned and lowered.outputs.get(path):
            weights = [*given, *_weights_within(document, path)]
            matrices = [each for each in weights if lowered.feeds[each].ndim > 1] or weights
            biases = (each for each in weights if each not in matrices)
            stage = Stage(path, _main_output(document, lowered, path), tuple(matrices), tuple(biases), product=path)
        elif node.op in PRODUCTS and given:
            stage = _followed(document, lowered, wiring, Stage(path, path, tuple(given), product=path))
        elif node.op in RECTIFIERS + SQUASHERS and path in is_learned and path not in found:
            stage = Stage(path, path, activation=node.op, product=path)
        else:
            continue
        if twin := found.pop(stage.output, None):  # Two products that are added up, as in w₁x₁ + w₂x₂.
            stage = replace(twin, weights=(*twin.weights, *stage.weights))
        found[stage.output] = stage
    shared = {path for path, count in Counter(stage.path for stage in found.values()).items() if count > 1}
    return [replace(stage, path=stage.weights[0]) if stage.path in shared else stage for stage in found.values()]


def _followed(document: Document, lowered: Lowered, wiring: FlatWiring, stage: Stage) -> Stage:
    """From its product to its activation, for as long as the way does not fork."""
    while not stage.activation and len(readers := wiring.graph.succ[node_of(stage.output)]) == 1:
        (path,) = readers
        node = document.nodes[path]
        if is_norm(node):
            biases = (*stage.biases, *_weights_within(document, path))
            stage = replace(stage, output=_main_output(document, lowered, path), biases=biases)
        elif node.op in _ON_THE_WAY:
            stage = replace(stage, output=path, biases=(*stage.biases, *_weights_given(document, wiring, path)))
        elif node.op in RECTIFIERS + SQUASHERS:
            stage = replace(stage, output=path, activation=node.op)
        else:
            break
    scope = scope_of(stage.product)
    return replace(stage, path=scope if scope and layers.layer_of(document.nodes[scope]) else node_of(stage.output))


def _main_output(document: Document, lowered: Lowered, path: str) -> str:
    """The first that is wired on."""
    scope, names = scope_of(path), [f"{id_of(path)}.{output.partition('.')[2]}" for output in lowered.outputs[path]]
    readers = (document.nodes[join(scope, reader)] for reader in document.wiring(scope).succ[id_of(path)])
    read = {document.header.loss, *(source for reader in readers for _, source in reader.wires())}
    return join(scope, next((name for name in names if name in read), names[0]))


def _weights_given(document: Document, wiring: FlatWiring, path: str) -> list[str]:
    return [source for source in wiring.origins(path, RESHAPING) if document.nodes[node_of(source)].traits.trains]


def _weights_within(document: Document, path: str) -> list[str]:
    return [inner for inner in (path, *document.inside(path)) if document.nodes[inner].traits.trains]
