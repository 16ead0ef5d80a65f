"""The PyTorch export: the graph's modules, its loss, and the functions that every export offers."""

from collections.abc import Sequence

from wiregrad.engine.export import script
from wiregrad.engine.export.code import INDENT, Module, dict_text, quoted
from wiregrad.engine.export.data_code import beside_new_rows, given_arrays
from wiregrad.engine.export.framework import Scope
from wiregrad.engine.export.model import Model, Network
from wiregrad.engine.export.torch_scope import Found, TorchScope
from wiregrad.engine.export.torch_training import OWN_NAMES, training
from wiregrad.engine.ir.kernels import EXPORT_HELPERS
from wiregrad.engine.lowering.seeds import is_supplied
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.train.predictor import CHUNK_ROWS
from wiregrad.graph.node import TOP, Node, node_of

_IMPORTS = (
    "import numpy as np",
    "import torch",
    "import torch.distributed as dist",
    "import torch.nn.functional as F",
    "from torch import nn",
)
_OWN_NAMES = (
    *("torch", "dist", "F", "nn", "self", "DTYPE", "Model"),
    *("build", "by_id", "state_of", "loss_of", "criterion", "each", "as_tensors"),
)
_BUILD = '''def build(weights=WEIGHTS):
    model = Model().to(DTYPE)
    with torch.no_grad():
        for name, parameter in {held}.items():
            parameter.copy_(torch.tensor(weights[name]))
    return model


def as_tensors(arrays, device="cpu"):
    return {{name: torch.tensor(array, device=device) for name, array in arrays.items()}}


def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
{given}
    model = build(weights).eval().requires_grad_()
    loss = loss_of(model, as_tensors(inputs))
    if loss.requires_grad:
        loss.backward()
    grads = {{name: torch.zeros_like(p) if p.grad is None else p.grad for name, p in model.named_parameters()}}
    return loss.detach(), by_id(grads)'''
_PREDICT = '''def predict(weights, rows):
    """The network's answer for preprocessed rows, which it takes {chunk} at a time, as Wiregrad does."""
    model, chunks = build(weights).eval(), torch.tensor(np.asarray(rows), dtype=DTYPE).split({chunk})
{others}    with torch.no_grad():
        return torch.cat([model({arguments}) for chunk in chunks])'''


def torch_module(model: Model) -> script.Export:
    names = [*script.OWN_NAMES, *_OWN_NAMES, *OWN_NAMES, *EXPORT_HELPERS["torch"]]
    module, found = Module(names), Found()
    writer = _ModelWriter(model, module, found)
    loss = writer.write()
    layouts = {path: f"parameters[{quoted(name)}]{layout}" for path, (name, layout) in found.parameters.items()}
    about = '    """The model\'s parameters, or their gradients, under the graph\'s ids and in its layout."""'
    functions, settings, dialect = training(
        model, {path: name for path, (name, _) in found.parameters.items()}, writer.keyed
    )
    buffers = dict_text({path: f"model.{name}" for path, name in found.states.items()}, INDENT)
    state_of, held = f"def state_of(model):\n    return {buffers}", "by_id(dict(model.named_parameters()))"
    code = [
        *module.definitions,
        f"def loss_of({', '.join(['model', 'inputs', *writer.key_param])}):\n    return {loss}",
        f"def by_id(parameters):\n{about}\n    return {dict_text(layouts, INDENT)}",
        *[state_of] * bool(model.states),
        _BUILD.format(
            held=f"({held} | state_of(model))" if model.states else held, given=given_arrays(model, writer.loss_reads)
        ),
        *(_answering(model.network, writer.answer_reads) if model.network else []),
        *functions,
    ]
    tables = [
        *settings,
        f"DTYPE = torch.{model.lowered.dtype.name}",
        model.table("WEIGHTS", model.learned),
        model.inputs_table(dict.fromkeys([*writer.loss_reads, *writer.answer_reads])),
    ]
    tables += [model.table("CONSTANTS", found.constants)] * bool(found.constants)
    helpers = script.constant_sources(EXPORT_HELPERS["torch"])
    title = "a PyTorch model, and how to train it, alone or under torchrun"
    return script.assemble(model, title, _IMPORTS, tables, code, helpers, dialect)


def _answering(network: Network, sources: Sequence[str]) -> list[str]:
    """`sources` are what the model's forward pass takes."""
    answer_of = f"def answer_of(model, inputs):\n    return model({', '.join(map(_passed, sources))})"
    others = f"    inputs = as_tensors({beside_new_rows(network)})\n" * (len(sources) > 1)
    arguments = ", ".join("chunk" if source == network.x else _passed(source) for source in sources)
    predict = _PREDICT.format(chunk=CHUNK_ROWS, others=others, arguments=arguments)
    return [answer_of] * (network.head.kind != "number") + [predict] * network.predicts


class _ModelWriter:
    """Writes `Model`, whose forward pass gives the prediction if the graph makes one, and otherwise the loss."""

    def __init__(self, model: Model, module: Module, found: Found) -> None:
        self._model, self._module = model, module
        self._whole, self._rest = (TorchScope(model, module, found) for _ in range(2))
        self.keyed = self._whole.needs_key(TOP)
        self.key_param = [f"key={EVALUATING}"] * self.keyed
        self.loss_reads: list[str] = []
        self.answer_reads: list[str] = []

    def write(self) -> str:
        """Returns the expression for the loss of `model` on `inputs`."""
        whole, network = self._whole, self._model.network
        if network and not self._model.states and self._ends_in_plain_loss(network):
            return self._with_criterion(network)
        whole.plan([str(self._model.document.header.loss)], updating=True)
        self.loss_reads = self._given(whole)
        params = whole.take(self.loss_reads)
        whole.finish_with_loss()
        methods = [whole.method("loss" if network else "forward", [*params, *self.key_param])]
        if network:
            methods.insert(0, self._forward(whole.another_method(network), network))
        whole.define_class("Model", *methods)
        return self._call("model.loss" if network else "model", self.loss_reads)

    def _ends_in_plain_loss(self, network: Network) -> bool:
        """Whether the loss is a function of the prediction and the inputs, with no weight or module of its own."""
        nodes, head = self._model.document.nodes, network.head
        after = self._rest.plan([str(self._model.document.header.loss)], given=[head.source])
        plain = not any(_needs_a_module(nodes[path]) for path in after)
        apart = after & network.document.nodes.keys() <= {head.dataset} and node_of(head.source) != head.dataset
        return plain and apart and head.source in self._rest.read

    def _with_criterion(self, network: Network) -> str:
        self._whole.define_class("Model", self._forward(self._whole, network))
        rest, targets = self._rest, self._given(self._rest)
        rest.depth = 1
        rest.beside = rest.texts[network.head.source] = rest.names.fresh("prediction")
        params = [rest.beside, *rest.take(targets)]
        rest.finish_with_loss()
        self._module.definitions.append(rest.under(f"def criterion({', '.join(params)}):"))
        self.loss_reads = [*self.answer_reads, *targets]
        return f"criterion({', '.join([self._call('model', self.answer_reads), *map(_passed, targets)])})"

    def _forward(self, scope: TorchScope, network: Network) -> str:
        scope.plan([network.head.source])
        self.answer_reads = sorted(self._given(scope), key=lambda source: source != network.x)
        params = scope.take(self.answer_reads)
        scope.compute()
        scope.write(f"return {scope.texts[network.head.source]}")
        return scope.method("forward", [*params, *self.key_param])

    def _given(self, scope: Scope) -> list[str]:
        return [path for path in self._model.given if path in scope.read and self._model.is_argument(path)]

    def _call(self, function: str, sources: Sequence[str]) -> str:
        return f"{function}({', '.join([*map(_passed, sources), *['key'] * self.keyed])})"


def _needs_a_module(node: Node) -> bool:
    return node.traits.trains or node.traits.has_body or node.op == "if" or is_supplied(node)


def _passed(source: str) -> str:
    return f"inputs[{quoted(source)}]"
