"""The PyTorch export: the graph's modules, its loss, and the functions that every export offers."""

from collections.abc import Sequence
from dataclasses import replace

from wiregrad.engine.export import script, torch_training
from wiregrad.engine.export.code import INDENT, Module, quoted
from wiregrad.engine.export.data_code import beside_new_rows, inputs_line, with_rows
from wiregrad.engine.export.framework import Scope
from wiregrad.engine.export.model import Model, Network
from wiregrad.engine.export.torch_modules import Found
from wiregrad.engine.export.torch_scope import TorchScope
from wiregrad.engine.ir.kernels import EXPORT_HELPERS
from wiregrad.engine.lowering.seeds import is_supplied
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.train.predictor import CHUNK_ROWS
from wiregrad.graph.node import TOP, Node, enclosing, node_of

_IMPORTS = (
    "import numpy as np",
    "import torch",
    "import torch.distributed as dist",
    "import torch.nn.functional as F",
    "from torch import nn",
)
_OWN_NAMES = (
    *("torch", "dist", "F", "nn", "self", "DTYPE", "LAYOUT", "SEEDS", "Model"),
    *("build", "by_id", "loss_of", "criterion", "each", "as_tensors"),
)

_BUILD = '''def by_id(tensors):
    """Views of a state_dict, or of its like, under the graph's ids and in its layout."""
    found = {{name: tensors[key].T if turn else tensors[key] for name, (key, turn) in LAYOUT.items() if key in tensors}}
    return {{name: tensor.view(WEIGHTS[name].shape) for name, tensor in found.items()}}


def build(weights=WEIGHTS):
    for name, view in by_id((model := Model()).state_dict()).items():
        view.copy_(torch.tensor(np.asarray(weights[name])))
{seeds}    return model


def as_tensors(arrays, device="cpu"):
    return {{name: torch.tensor(np.asarray(array), dtype=DTYPE, device=device) for name, array in arrays.items()}}


def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
    model, inputs = build(WEIGHTS | (weights or {{}})).eval().requires_grad_(), INPUTS | (inputs or {{}})
{backward}
    return loss.detach(), by_id({{key: {gradient} for key, p in model.named_parameters()}})'''

_SEEDS = """    for module, name, seed in {0}:
        setattr(model.get_submodule(module), name, seed)
"""

_PREDICT = '''def predict(weights, rows):
    """The network's answer for preprocessed rows, which it takes {chunk} at a time, as Wiregrad does."""
    model, rows = build(weights).eval().requires_grad_(False), torch.tensor(np.asarray(rows), dtype=DTYPE)
{others}    return torch.cat([model({arguments}) for chunk in rows.split({chunk})])'''


def torch_module(model: Model) -> script.Export:
    module, found = (
        Module([*script.OWN_NAMES, *_OWN_NAMES, *torch_training.OWN_NAMES, *EXPORT_HELPERS["torch"]]),
        Found(),
    )
    writer = _ModelWriter(model, module, found)
    definitions = writer.write()
    model.tables.listed("LAYOUT", {path: [place.key, place.is_turned] for path, place in found.places.items()})
    backward = [*with_rows(model, writer.loss_reads), "loss = loss_of(model, as_tensors(inputs))"]
    build = _BUILD.format(
        seeds=_SEEDS.format(model.tables.listed("SEEDS", found.seeds)) if found.seeds else "",
        backward="\n".join(INDENT + line for line in (*backward, *torch_training.backward(model))),
        gradient="p.grad" if model.reaches_every_weight else "torch.zeros_like(p) if p.grad is None else p.grad",
    )
    functions, dialect = torch_training.training(model, found.places, writer.keyed)
    answer = f"model({', '.join(map(_passed, writer.answer_reads))})"
    code = [build, *(_predict(model.network, writer.answer_reads) if model.network else []), *functions]

    tables = [torch_training.RANK, f"DTYPE = torch.{model.lowered.dtype.name}"]
    tables += [f"CONSTANTS = {model.table('constants', found.constants)}"] * bool(found.constants)
    tables.append(inputs_line(model, dict.fromkeys([*writer.loss_reads, *writer.answer_reads])))
    helpers = script.constant_sources(EXPORT_HELPERS["torch"])
    title = "a PyTorch model, and how to train it, alone or under torchrun"
    return script.assemble(model, title, _IMPORTS, definitions, tables, code, helpers, replace(dialect, answer=answer))


def _predict(network: Network, sources: Sequence[str]) -> list[str]:
    """`sources` are what the model's forward pass takes."""
    others = f"    inputs = as_tensors({beside_new_rows(network)})\n" * (len(sources) > 1)
    arguments = ", ".join("chunk" if source == network.x else _passed(source) for source in sources)
    return [_PREDICT.format(chunk=CHUNK_ROWS, others=others, arguments=arguments)] * network.predicts


class _ModelWriter:
    """Writes `Model`, whose forward pass gives the prediction if the graph makes one, and otherwise the loss."""

    def __init__(self, model: Model, module: Module, found: Found) -> None:
        self._model, self._module = model, module
        self._whole, self._rest = (TorchScope(model, module, found) for _ in range(2))
        self.keyed = self._whole.needs_key(TOP)
        self.key_param = [f"key={EVALUATING}"] * self.keyed
        self.loss_reads: list[str] = []
        self.answer_reads: list[str] = []

    def write(self) -> list[str]:
        """The model, then the classes that it is made of, from the outside in, and then the loss."""
        whole, network = self._whole, self._model.network
        if network and self._ends_in_plain_loss(network):
            methods = [self._forward(whole, network)]
            functions = self._criterion(network)
        else:
            whole.plan(self._model.losses, updating=True)
            self.loss_reads = self._given(whole)
            params = whole.take(self.loss_reads)
            whole.finish_with_losses()
            methods = [whole.method("loss" if network else "forward", [*params, *self.key_param])]
            if network:
                methods.insert(0, self._forward(whole.another_method(network), network))
            functions = self._loss_of(self._call("model.loss" if network else "model", self.loss_reads))
        model = "\n".join(["class Model(nn.Module):", whole.class_body(*methods)])
        return [model, *reversed(self._module.definitions), *functions]

    def _loss_of(self, call: str) -> list[str]:
        params = ", ".join(["model", "inputs", *self.key_param])
        if len(self._model.losses) == 1:
            return [f"def loss_of({params}):\n    return {call}"]
        first = f"losses_of(model, inputs{', key' * self.keyed})[0]"
        return [f"def losses_of({params}):\n    return {call}", f"def loss_of({params}):\n    return {first}"]

    def _ends_in_plain_loss(self, network: Network) -> bool:
        """Whether the loss is a function of the prediction and the inputs, with no weight or module of its own."""
        nodes, head = self._model.document.nodes, network.head
        after = self._rest.plan(self._model.losses, given=[head.source])
        plain = len(self._model.losses) == 1 and not any(_needs_a_module(nodes[path]) for path in after)
        apart = after & network.document.nodes.keys() <= {head.dataset} and node_of(head.source) != head.dataset
        # A state within one of the network's groups is updated by that group's own forward pass.
        is_updated = all(state != enclosing(state)[0] in network.document.nodes for state in self._model.states)
        return plain and apart and is_updated and head.source in self._rest.read

    def _criterion(self, network: Network) -> list[str]:
        rest, targets = self._rest, self._given(self._rest)
        rest.depth = 1
        rest.beside = rest.texts[network.head.source] = rest.names.fresh("prediction")
        params = [rest.beside, *rest.take(targets)]
        rest.finish_with_losses()
        self.loss_reads = [*self.answer_reads, *targets]
        call = f"criterion({', '.join([self._call('model', self.answer_reads), *map(_passed, targets)])})"
        return [rest.under(f"def criterion({', '.join(params)}):"), *self._loss_of(call)]

    def _forward(self, scope: TorchScope, network: Network) -> str:
        scope.plan([network.head.source])
        self.answer_reads = sorted(self._given(scope), key=lambda source: source != network.x)
        params = scope.take(self.answer_reads)
        scope.compute()
        scope.finish(scope.texts[network.head.source])
        return scope.method("forward", [*params, *self.key_param])

    def _given(self, scope: Scope) -> list[str]:
        return [path for path in self._model.given if path in scope.read and self._model.is_argument(path)]

    def _call(self, function: str, sources: Sequence[str]) -> str:
        return f"{function}({', '.join([*map(_passed, sources), *['key'] * self.keyed])})"


def _needs_a_module(node: Node) -> bool:
    return node.traits.is_learned or node.traits.has_body or node.op == "if" or is_supplied(node)


def _passed(source: str) -> str:
    return f"inputs[{quoted(source)}]"
