"""Writes the top level, a group or a loop as an `nn.Module`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from wiregrad.engine.export.code import INDENT, Module, class_name, marked, quoted
from wiregrad.engine.export.framework import Scope, leafwise
from wiregrad.engine.export.framework_loops import LoopParts
from wiregrad.engine.export.model import Part
from wiregrad.engine.export.names import Names
from wiregrad.engine.export.torch_layers import StockModule, stock_module
from wiregrad.engine.ir.program import Var
from wiregrad.graph.node import TOP, id_of, join

# What an nn.Module has already, and no attribute may hide.
_MODULE_ATTRIBUTES = """add_module apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches
    extra_repr forward get_buffer get_extra_state get_parameter get_submodule half ipu load_state_dict modules mtia
    named_buffers named_children named_modules named_parameters parameters register_backward_hook register_buffer
    register_forward_hook register_forward_pre_hook register_full_backward_hook register_full_backward_pre_hook
    register_load_state_dict_post_hook register_load_state_dict_pre_hook register_module register_parameter
    register_state_dict_post_hook register_state_dict_pre_hook set_extra_state set_submodule share_memory state_dict
    T_destination to to_empty train training xpu zero_grad"""


@dataclass
class Found:
    """What the modules turn out to hold, gathered as they are written."""

    parameters: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each weight: its name in the model, and what turns that layout into ours."""
    states: dict[str, str] = field(default_factory=dict)
    """The name of each state's buffer in the model."""
    constants: dict[str, Var] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    """What each node is called in its module."""
    classes: dict[str, str] = field(default_factory=dict)


class TorchScope(Scope):
    target = library = "torch"
    training = "self.training"

    def __init__(self, model: Part, module: Module, found: Found, scope: str = TOP, prefix: str = "") -> None:
        super().__init__(model, module, scope, depth=2)
        self._found, self._prefix = found, prefix
        self._attributes = Names({*_MODULE_ATTRIBUTES.split(), "loss"})
        self.setup: dict[str, None] = {}
        self.beside = ""
        """In a function that is no method: a tensor whose device the constants share."""

    def another_method(self, model: Part) -> "TorchScope":
        """One that shares this method's attributes."""
        other = TorchScope(model, self.module, self._found, self.scope, self._prefix)
        other._attributes, other.setup = self._attributes, self.setup
        return other

    def _attribute(self, path: str) -> str:
        if path not in self._found.attributes:
            self._found.attributes[path] = self._attributes.fresh(self.label(path))
        return self._found.attributes[path]

    def _hold(self, path: str, line: str) -> None:
        self.setup[marked(f"{INDENT * 2}{line}", path)] = None

    def _freeze(self, path: str, parameter: str) -> None:
        if self.nodes[path].settings.get("frozen"):
            self._hold(path, f"self.{parameter}.requires_grad_(False)")

    def held_value(self, path: str) -> str:
        name = self._attribute(path)
        if path in self._found.states:
            return f"self.{name}"
        if path in self.model.weights:
            self._found.parameters[path] = self._prefix + name, ""
            self._hold(path, f"self.{name} = nn.Parameter(torch.zeros({tuple(self.model.weights[path].shape)}))")
            self._freeze(path, name)
            return f"self.{name}"
        if path in self.model.states:
            self._found.states[path] = self._prefix + name
            self._hold(path, f'self.register_buffer("{name}", torch.zeros({tuple(self.model.states[path].shape)}))')
            return f"self.{name}"
        self._found.constants[path] = self.model.given[path]
        if self.beside:
            return self.assign(path, f"{self.beside}.new_tensor(CONSTANTS[{quoted(path)}])")
        self._hold(path, f'self.register_buffer("{name}", torch.tensor(CONSTANTS[{quoted(path)}]))')
        return f"self.{name}"

    def update(self, following: Mapping[str, str]) -> None:
        with self.indented("if self.training:"):
            values = (f"{text}.detach().clone()" for text in following.values())
            self.write(f"{', '.join(self.texts[path] for path in following)} = {', '.join(values)}")

    def call(self, path: str, outputs: dict[str, str]) -> None:
        name = self._attribute(path)
        if stock := stock_module(self.model, path):
            self._call_stock(path, name, stock, {source.rpartition(".")[2]: text for source, text in outputs.items()})
            return
        if path not in self._found.classes:
            inner = TorchScope(self.model, self.module, self._found, path, f"{self._prefix}{name}.")
            kind = self._found.classes[path] = self.module.global_name(class_name(self.label(path)))
            inner.define_class(kind, inner.method("forward", inner.write_body()))
            self._hold(path, f"self.{name} = {kind}()")
        self.write(f"{', '.join(outputs.values()) or '_'} = self.{name}({', '.join(self.arguments(path))})")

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
            changes = {name: text for name, text in zip(parts.carried, following, strict=True) if name != text}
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

    def method(self, name: str, params: Sequence[str]) -> str:
        return self.under(f"    def {name}({', '.join(['self', *params])}):")

    def define_class(self, name: str, *methods: str) -> None:
        # A weight that the loss does not read is a parameter all the same, and gets a gradient of zero.
        for path in self.model.document.inside(self.scope):
            if path in self.model.weights and path not in self._found.parameters:
                self.held_value(path)
        setup = ["    def __init__(self):", "        super().__init__()", *self.setup, ""] * bool(self.setup)
        head = marked(f"class {name}(nn.Module):", self.scope)
        self.module.definitions.append("\n".join([head, *setup, "\n\n".join(methods)]))

    def take(self, sources: Sequence[str]) -> list[str]:
        """Make parameters of top-level sources."""
        for source in sources:
            self.texts[source] = self.names.fresh(source.partition(".")[2] or self.label(source))
        return [self.texts[source] for source in sources]

    def finish_with_loss(self) -> None:
        self.compute()
        self.write(f"return {self.loss_text()}")
