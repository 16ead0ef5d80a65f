"""Whether a network still suits the target of its dataset."""

from dataclasses import dataclass

from wiregrad.engine.authoring import layers
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.train.predictor import find_head
from wiregrad.graph.document import Document
from wiregrad.graph.errors import counted
from wiregrad.graph.node import display_name, node_of


@dataclass(frozen=True)
class Misfit:
    advice: str = ""
    layer: str = ""
    """The last Dense layer, if giving it `units` is all that it takes."""
    units: int = 0


def misfit(document: Document, path: str, dataset: Dataset) -> Misfit:
    head, classes = find_head(document), len(dataset.classes or ())
    if head is None or head.dataset != path:
        return Misfit()
    if head.kind == "number" and len(dataset.labels) == 2:
        return Misfit("The target has two classes, but the loss is for a quantity. Build a new network.")
    if not classes and _offset_is_foreign(document, head.source, dataset):
        return Misfit("The network is scaled for another target. Build a new network.")
    if head.kind != "classes":
        # Two classes may well be learned as the numbers 0 and 1.
        return Misfit(f"The loss does not suit {classes} classes. Build a new network." if classes > 2 else "")
    if not classes:
        return Misfit("The target is a quantity, but the loss is for classes. Build a new network.")
    node = document.nodes[last := node_of(head.source)]
    if layers.layer_of(node) is layers.LAYERS["dense"] and (units := layers.layer_settings(node)["units"]) != classes:
        has = counted(classes, "class", "classes")
        return Misfit(
            f"The target has {has}, but '{display_name(last, node)}' has {counted(units, 'unit')}.", last, classes
        )
    return Misfit()


def _offset_is_foreign(document: Document, prediction: str, dataset: Dataset) -> bool:
    """Whether the prediction ends by adding a constant, as a built network does, that is far from the mean target."""
    last = document.nodes[node_of(prediction)]
    offset = document.nodes.get(last.inputs.get(1) or "") if last.op == "add" else None
    if offset is None or offset.op != "const" or offset.value is None or offset.value.ndim:
        return False
    return bool(abs(offset.value - dataset.train_y.mean()) > max(dataset.train_y.std(), 1e-6 * abs(offset.value)))
