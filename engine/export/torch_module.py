"""The PyTorch export: the graph's modules, its loss, and the functions that every export offers."""

from collections.abc import Sequence

import networkx as nx

from wiregrad.engine.export import script
from wiregrad.engine.export.code import INDENT, Module, dict_text, quoted
from wiregrad.engine.export.framework import Scope
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.torch_scope import HELPERS, Found, TorchScope
from wiregrad.engine.export.torch_training import training
from wiregrad.engine.kernels import EXPORT_HELPERS
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.graph.node import OPS_WITH_BODY, TOP, node_of

_IMPORTS = (
    "import numpy as np",
    "import torch",
    "import torch.distributed as dist",
    "import torch.nn.functional as F",
    "from torch import nn",
    "from torch.nn.parallel import DistributedDataParallel",
)
_OWN_NAMES = (
    *("torch", "dist", "F", "nn", "self", "DistributedDataParallel", "DTYPE", "Model"),
    *("build", "by_id", "loss_of", "criterion", "each", "part_of"),
)
_BUILD = '''def build(weights=WEIGHTS):
    model = Model().to(DTYPE)
    with torch.no_grad():
        for name, parameter in by_id(dict(model.named_parameters())).items():
            parameter.copy_(torch.tensor(weights[name]))
    return model


def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
{given}
    model = build(weights).eval().requires_grad_()
    loss = loss_of(model, {{name: torch.tensor(array) for name, array in inputs.items()}})
    if loss.requires_grad:
        loss.backward()
    grads = {{name: torch.zeros_like(p) if p.grad is None else p.grad for name, p in model.named_parameters()}}
    return loss.detach(), by_id(grads)'''
_PREDICT = '''def predict(weights, rows):
    """The network's answer for preprocessed rows."""
    with torch.no_grad():
        return build(weights).eval()(torch.tensor(rows, dtype=DTYPE))'''


def _splits_at_prediction(model: Model, rest: Scope) -> bool:
    """Whether the graph is a network from a dataset's x to a prediction, and then a loss without weights."""
    if not model.head or not model.prediction:
        return False
    document, head = model.document, model.head
    network = nx.ancestors(document.wiring(), node_of(head.source)) | {node_of(head.source)}
    after = rest.plan([str(document.header.loss)], given=[head.source])
    plain = all(
        document.nodes[path].op not in ("weight", "if", *OPS_WITH_BODY, *rest.keyed_ops, "dropout") for path in after
    )
    only_x = all(path == head.dataset or path not in model.given or not model.is_argument(path) for path in network)
    return plain and only_x and after & network <= {head.dataset} and node_of(head.source) != head.dataset


def torch_module(model: Model) -> str:
    module, found = Module([*script.OWN_NAMES, *_OWN_NAMES, *HELPERS, *EXPORT_HELPERS["torch"]]), Found()
    network, rest = (TorchScope(model, module, found) for _ in range(2))
    keyed = network.needs_key(TOP)
    key_param, key = [f"key={EVALUATING}"] * keyed, ["key"] * keyed

    def given(code: Scope) -> list[str]:
        return [path for path in model.given if path in code.read and model.is_argument(path)]

    def passed(sources: Sequence[str]) -> list[str]:
        return [f"inputs[{quoted(source)}]" for source in sources]

    if is_split := _splits_at_prediction(model, rest):
        assert model.head
        network.plan([model.head.source])
        arguments, targets = given(network), given(rest)
        params = network.take(arguments)
        network.compute()
        network.write(f"return {network.texts[model.head.source]}")
        network.define_class("Model", network.method("forward", [*params, *key_param]))
        rest.depth = 1
        rest.beside = rest.texts[model.head.source] = rest.names.fresh("prediction")
        params = [rest.texts[model.head.source], *rest.take(targets)]
        rest.finish_with_loss()
        module.definitions.append(rest.under(f"def criterion({', '.join(params)}):"))
        prediction = f"model({', '.join([*passed(arguments), *key])})"
        loss = f"criterion({', '.join([prediction, *passed(targets)])})"
        arguments += targets
    else:
        network.plan([str(model.document.header.loss)])
        arguments = given(network)
        params = network.take(arguments)
        network.finish_with_loss()
        network.define_class("Model", network.method("forward", [*params, *key_param]))
        loss = f"model({', '.join([*passed(arguments), *key])})"
    model.prediction = model.prediction if is_split else None

    layouts = {path: f"parameters[{quoted(name)}]{layout}" for path, (name, layout) in found.parameters.items()}
    about = '    """The model\'s parameters, or their gradients, under the graph\'s ids and in its layout."""'
    code = [
        *module.definitions,
        f"def loss_of({', '.join(['model', 'inputs', *key_param])}):\n    return {loss}",
        f"def by_id(parameters):\n{about}\n    return {dict_text(layouts, INDENT)}",
        _BUILD.format(given=script.given_arrays(model, "weights", "inputs")),
        *[_PREDICT] * is_split,
        *training(model, {path: name for path, (name, _) in found.parameters.items()}, keyed),
    ]
    inputs = {path: model.given[path] for path in arguments}
    tables = [
        f"DTYPE = torch.{model.lowered.dtype.name}",
        model.table("WEIGHTS", model.weights),
        model.table("INPUTS", inputs),
    ]
    tables += [model.table("CONSTANTS", found.constants)] * bool(found.constants)
    helpers = script.constant_sources(HELPERS | EXPORT_HELPERS["torch"])
    title = "a PyTorch model, and how to train it, alone or under torchrun"
    return script.assemble(
        model, title, _IMPORTS, tables, code, helpers, silent_if='os.environ.get("RANK", "0") != "0"'
    )
