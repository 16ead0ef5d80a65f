"""What every export starts from: the graph's arrays, sorted into weights, inputs and constants."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import networkx as nx

from wiregrad.engine.authoring.layers import layer_of
from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.autodiff.reverse import differentiate
from wiregrad.engine.export.tables import MOST_NUMBERS_INLINE, Tables
from wiregrad.engine.ir.program import LOSS, Var, free_variables
from wiregrad.engine.lowering import lower
from wiregrad.engine.lowering.seeds import own_seeds
from wiregrad.engine.ops.optimizers import trained_chains
from wiregrad.engine.train.objectives import followers
from wiregrad.engine.train.predictor import Head, find_head
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import node_of, scope_of
from wiregrad.graph.training_settings import LOSS as OWN_LOSS


class Part:
    """A graph as far as its loss."""

    def __init__(self, document: Document, is_trained: bool = False) -> None:
        self.document, self.lowered = document, lower(document)
        lowered = self.lowered
        lowered.require_loss(document)
        self.dtype = f"np.{lowered.dtype.name}"
        self.weights, self.states = lowered.weights(document), lowered.states(document)
        self.learned = self.weights | self.states
        """What a script's WEIGHTS holds."""
        self.forward = prune(lowered.program.block(LOSS, updating=True))
        self.chains = trained_chains(document, self.weights) if is_trained else {}
        self.followers = followers(document, lowered, self.chains)
        self.losses = [str(document.header.loss), *list(self.followers)[1:]]
        """The file's, and then those that only some weights follow."""
        everything = prune(lowered.program.block(*self.followers, updating=True))
        read = set(free_variables(everything.steps, everything.results))
        self.is_keyed = lowered.program.key in read or lowered.program.training in read
        """Whether it draws random numbers or depends on the mode. In a script, the key tells both."""
        self.given = {
            path: var for path, var in (lowered.feeds | lowered.data_feeds).items() if path not in self.learned
        }
        self.inputs = {path: var for path, var in self.given.items() if var in read}
        self.row_sources = [source for source in lowered.data_feeds if source in self.inputs]
        """The outputs of datasets that it depends on."""

    def is_argument(self, path: str) -> bool:
        """Whether a framework's forward pass takes it as an argument, rather than holding it as a constant."""
        var = self.given[path]
        return not scope_of(path) and (bool(var.ndim) or not var.constant)


class Network(Part):
    """The nodes that lead to the prediction. Without the others, it lies in no arm of an `if`."""

    def __init__(self, whole: Document, head: Head) -> None:
        needed = {node_of(head.source), *nx.ancestors(whole.wiring(), node_of(head.source))}
        nodes = {path: node for path, node in whole.nodes.items() if path.partition("/")[0] in needed}
        for path, seed in own_seeds(whole).items():
            if path in nodes and nodes[path].op != "backward":
                nodes[path] = replace(nodes[path], settings={**nodes[path].settings, "seed": seed})
        # Answering updates no state, so what only its `next` needs is left out.
        for path in needed:
            if nodes[path].traits.has_next:
                nodes[path] = replace(nodes[path], op="weight", inputs={})
        # Nor does it train, so no node needs a loss of its own.
        nodes = {
            p: replace(n, settings={k: v for k, v in n.settings.items() if k != OWN_LOSS})
            if OWN_LOSS in n.settings
            else n
            for p, n in nodes.items()
        }
        document = Document(nodes, replace(whole.header, loss=head.source))
        document.folder = whole.folder
        super().__init__(document)
        self.head, self.x = head, f"{head.dataset}.x"
        answer, rows = self.lowered.values[head.source], self.inputs.get(self.x)
        if not (isinstance(answer, Var) and rows and answer.shape[:1] == rows.shape[:1]):
            raise WiregradError("it does not give one answer for each row")
        self.predicts = all(f"{head.dataset}.y" not in node.inputs.values() for node in document.children().values())
        """Whether it can answer for new rows, which have no target. If not, it is only scored."""
        self.answer = prune(self.lowered.program.block(head.source))


class Model(Part):
    def __init__(self, document: Document) -> None:
        super().__init__(document, is_trained=True)
        head = find_head(document)
        self.network = _network(document, head) if head else None
        read = {node_of(source) for part in (self, self.network) if part for source in part.row_sources}
        self.datasets = {path: feed.dataset for path, feed in self.lowered.datasets.items() if path in read}
        self.main_dataset = head.dataset if head and head.dataset in read else next(iter(self.datasets), None)
        """The one whose rows are scored, preprocessed and predicted for."""
        sizes = (getattr(document.nodes[path].value, "size", 0) for path in self.lowered.feeds)
        self.tables = Tables(self.lowered.dtype, not self.datasets and max(sizes, default=0) <= MOST_NUMBERS_INLINE)

    def table(self, kind: str, paths: Iterable[str]) -> str:
        """An expression for the nodes' values. A dataset's rows are not among them."""
        nodes = self.document.nodes
        return self.tables.of_arrays(kind, {path: nodes[path].value for path in paths if path in nodes})

    @cached_property
    def reaches_every_weight(self) -> bool:
        """Whether a backward pass from the loss is sure to give each weight a gradient, and one of them is trained."""
        is_straight = not any(
            node.op == "if" or (node.traits.repeats and not layer_of(node)) for node in self.document.nodes.values()
        )
        totals = differentiate(self.forward, [], self.lowered.dtype.itemsize)[1].totals
        is_reached = all(var in totals for var in self.weights.values())
        return is_straight and is_reached and bool(self.chains) and len(self.losses) == 1


def _network(document: Document, head: Head) -> Network | None:
    try:
        return Network(document, head)
    except WiregradError:
        return None  # The graph gives no answers, but its loss can be exported.
