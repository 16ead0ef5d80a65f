"""The PyTorch export: an `nn.Module` for the graph and for each group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import networkx as nx

from wiregrad.engine.export import script
from wiregrad.engine.export.code import INDENT, Module, class_name, dict_text, marked, quoted
from wiregrad.engine.export.framework import Scope, leafwise
from wiregrad.engine.export.framework_loops import LoopParts
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.names import Names
from wiregrad.engine.export.torch_layers import StockModule, stock_module
from wiregrad.engine.export.torch_training import HELPERS, training
from wiregrad.engine.kernels import EXPORT_HELPERS
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.program import Var
from wiregrad.graph.node import OPS_WITH_BODY, TOP, id_of, join, node_of

_IMPORTS = (
    "import numpy as np",
    "import torch",
    "import torch.distributed as dist",
    "import torch.nn.functional as F",
    "from torch import nn",
    "from torch.nn.parallel import DistributedDataParallel",
)
_OWN_NAMES = (
    "torch",
    "dist",
    "F",
    "nn",
    "self",
    "DistributedDataParallel",
    "DTYPE",
    "Model",
    "build",
    "by_id",
    "loss_of",
    "criterion",
)
# What an nn.Module has already, and no attribute may hide.
_MODULE_ATTRIBUTES = """add_module apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches
    extra_repr forward get_buffer get_extra_state get_parameter get_submodule half ipu load_state_dict modules mtia
    named_buffers named_children named_modules named_parameters parameters register_backward_hook register_buffer
    register_forward_hook register_forward_pre_hook register_full_backward_hook register_full_backward_pre_hook
    register_load_state_dict_post_hook register_load_state_dict_pre_hook register_module register_parameter
    register_state_dict_post_hook register_state_dict_pre_hook set_extra_state set_submodule share_memory state_dict
    T_destination to to_empty train training xpu zero_grad"""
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


@dataclass
class _Found:
    """What the modules turn out to hold, gathered as they are written."""

    parameters: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each weight: its name in the model, and what turns that layout into ours."""
    constants: dict[str, Var] = field(default_factory=dict)


class _TorchScope(Scope):
    target = library = "torch"
    keyed_ops = ("sample",)

    def __init__(self, model: Model, module: Module, found: _Found, scope: str = TOP, prefix: str = "") -> None:
        super().__init__(model, module, scope, depth=2)
        self._found, self._prefix = found, prefix
        self._attributes = Names(set(_MODULE_ATTRIBUTES.split()))
        self.setup: list[str] = []
        self.is_method = True

    def _hold(self, path: str, line: str) -> None:
        self.setup.append(marked(f"{INDENT * 2}{line}", path))

    def _freeze(self, path: str, parameter: str) -> None:
        if self.nodes[path].settings.get("frozen"):
            self._hold(path, f"self.{parameter}.requires_grad_(False)")

    def held_value(self, path: str) -> str:
        name = self._attributes.fresh(self.label(path))
        if path in self.model.weights:
            self._found.parameters[path] = self._prefix + name, ""
            self._hold(path, f"self.{name} = nn.Parameter(torch.zeros({tuple(self.model.weights[path].shape)}))")
            self._freeze(path, name)
            return f"self.{name}"
        self._found.constants[path] = self.model.given[path]
        tensor = f"torch.tensor(CONSTANTS[{quoted(path)}])"
        if not self.is_method:
            return self.assign(path, tensor)
        self._hold(path, f'self.register_buffer("{name}", {tensor})')
        return f"self.{name}"

    def call(self, path: str, outputs: dict[str, str]) -> None:
        name = self._attributes.fresh(self.label(path))
        if stock := stock_module(self.model, path):
            self._call_stock(path, name, stock, {source.rpartition(".")[2]: text for source, text in outputs.items()})
            return
        inner = _TorchScope(self.model, self.module, self._found, path, f"{self._prefix}{name}.")
        kind = self.module.global_name(class_name(self.label(path)))
        inner.define_class(kind, inner.write_body())
        self._hold(path, f"self.{name} = {kind}()")
        self.write(f"{', '.join(outputs.values())} = self.{name}({', '.join(self.arguments(path))})")

    def _call_stock(self, path: str, name: str, stock: StockModule, outputs: dict[str, str]) -> None:
        self._hold(path, f"self.{name} = {stock.construction}")
        for ours, (theirs, layout) in stock.weights.items():
            self._found.parameters[join(path, ours)] = f"{self._prefix}{name}.{theirs}", layout
            self._freeze(join(path, ours), f"{name}.{theirs}")
        if stock.unused:
            self._hold(path, f"nn.init.zeros_(self.{name}.{stock.unused}).requires_grad_(False)  # one bias is enough")
        call = stock.call.format(module=f"self.{name}", x=self.arguments(path)[0])
        if "y" in outputs:
            self.write(
                f"{outputs['y']} = {call if stock.activation == 'none' else self.spelled(stock.activation, {}, [call])}"
            )
            return
        last = [outputs[memory] for memory in "hc" if memory in outputs]
        self.write(f"{outputs['states']}, {last[0] if len(last) == 1 else f'({last[0]}, {last[1]})'} = {call}")
        for variable in last:
            if variable != "_":
                self.write(f"{variable} = {variable}[0]  # of the only layer")

    def choose(self, name: str, condition: str, arms: Sequence[Callable[[], str]]) -> None:
        path, start = self.path, len(self.lines)
        values = []
        for head, arm in zip((f"if {condition}:", "else:"), arms, strict=True):
            self.path = path
            with self.indented(head):
                values.append(arm())
                self.write(f"{name} = {values[-1]}")
        if len(self.lines) == start + 4:
            del self.lines[start:]
            self.write(f"{name} = {values[0]}" + f" if {condition} else {values[1]}" * (values[0] != values[1]))

    def guard(self, path: str, condition: str, write: Callable[[], None]) -> None:
        with self.indented(f"if {condition}:"):
            write()

    def pull_back(self, function: str, at: str, gradient: str) -> str:
        return f"torch.func.vjp({function}, {at})[1]({gradient})[0]"

    def loop(self, params: dict[str, str]) -> list[str]:
        parts = LoopParts(self, params)

        def full(sizes: str, number: float) -> str:
            name = self._attributes.fresh(f"{self.label(self.path)}_start")
            self._hold(self.path, f'self.register_buffer("{name}", torch.tensor({number!r}, dtype=DTYPE))')
            return f"self.{name}.expand({sizes})"

        parts.start(full)
        frames = {inner: self.names.fresh(f"{id_of(inner)}_by_step") for inner in parts.sequences}
        for inner, name in frames.items():
            unbound = leafwise(self.values[inner], lambda _, x: f"{x}.unbind({parts.axis})", parts.params[id_of(inner)])
            self.write(f"{name} = {unbound}")
        kept = [self.names.fresh(self.label(inner)) for inner in parts.outputs]
        for name in kept:
            self.write(f"{name} = []")
        time = self.names.fresh("t") if frames or parts.reads_time else "_"
        with self.indented(
            f"for {time} in {f'reversed(range({parts.count}))' if parts.reverse else f'range({parts.count})'}:"
        ):
            written = len(self.lines)
            outputs, following = parts.step(
                time, lambda inner: leafwise(self.values[inner], lambda _, x: f"{x}[{time}]", frames[inner])
            )
            for name, output in zip(kept, outputs, strict=True):
                self.write(f"{name}.append({output})")
            if parts.untils:
                done = self.names.fresh("stop")
                self.write(f"{done} = {' or '.join(f'{self.texts[inner]}.all()' for inner in parts.untils)}")
            changes = {
                self.texts[m]: text for m, text in zip(parts.memories, following, strict=True) if self.texts[m] != text
            }
            if changes:
                self.write(f"{', '.join(changes)} = {', '.join(changes.values())}")
            if parts.untils:
                with self.indented(f"if {done}:"):
                    self.write("break")
            if len(self.lines) == written:
                self.write("pass")
        for inner, name in zip(parts.outputs, kept, strict=True):
            ordered = name + "[::-1]" * parts.reverse

            def stacked(_: Var, leaf: str, ordered: str = ordered) -> str:
                return (
                    f"torch.stack({ordered if leaf == 'each' else f'[{leaf} for each in {ordered}]'}, dim={parts.axis})"
                )

            self.texts[inner] = leafwise(self.values[inner], stacked, "each")
        return [self.texts[inner] for inner in self.results()]

    def define_class(self, name: str, params: Sequence[str]) -> None:
        # A weight that the loss does not read is a parameter all the same, and gets a gradient of zero.
        for path in self.model.document.inside(self.scope):
            if path in self.model.weights and path not in self._found.parameters:
                self.held_value(path)
        setup = ["    def __init__(self):", "        super().__init__()", *self.setup, ""] * bool(self.setup)
        head = marked(f"class {name}(nn.Module):", self.scope)
        self.module.definitions.append(self.under(head, *setup, f"    def forward({', '.join(['self', *params])}):"))

    def take(self, sources: Sequence[str]) -> list[str]:
        """Make parameters of top-level sources."""
        for source in sources:
            self.texts[source] = self.names.fresh(source.partition(".")[2] or self.label(source))
        return [self.texts[source] for source in sources]

    def finish_with_loss(self) -> None:
        self.compute()
        self.write(f"return {self.loss_text()}")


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
    module, found = (
        Module([*script.OWN_NAMES, *_OWN_NAMES, *HELPERS, *EXPORT_HELPERS["torch"], "each", "part_of"]),
        _Found(),
    )
    network, rest = (_TorchScope(model, module, found) for _ in range(2))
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
        network.define_class("Model", [*params, *key_param])
        rest.depth, rest.is_method = 1, False
        rest.texts[model.head.source] = rest.names.fresh("prediction")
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
        network.define_class("Model", [*params, *key_param])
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
