"""Writes the top level, a group or a loop as an `nn.Module`."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from wiregrad.engine.authoring import layers, repeating
from wiregrad.engine.export.code import INDENT, Module, marked, unmarked
from wiregrad.engine.export.framework import Scope, leafwise
from wiregrad.engine.export.framework_loops import LoopParts
from wiregrad.engine.export.model import Part
from wiregrad.engine.export.torch_layers import StockModule, stock_module
from wiregrad.engine.export.torch_modules import Found, Holdings
from wiregrad.engine.ir.kernels import parsed
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ops import OPS
from wiregrad.graph.node import COPIES, TOP, enclosing, id_of, join, node_of, scope_of

_LONGEST_FOLDED = 72


class TorchScope(Scope):
    target = library = "torch"
    training = "self.training"

    def __init__(self, model: Part, module: Module, found: Found, scope: str = TOP, prefix: str = "") -> None:
        super().__init__(model, module, scope, depth=2)
        self._found, self._holdings = found, Holdings(model, found, prefix)
        self._modules: dict[str, StockModule] = {}
        self._is_layer = bool(scope) and layers.is_as_built(model.document, scope)
        self.beside = ""
        """In a function that is no method: a tensor whose device the constants share."""

    def another_method(self, model: Part) -> "TorchScope":
        """One that shares this method's attributes."""
        other = TorchScope(model, self.module, self._found, self.scope)
        other._holdings, other._modules = self._holdings, self._modules
        return other

    def held_value(self, path: str) -> str:
        if self.beside:
            return self.assign(path, self._holdings.constant(path, f"{self.beside}.new_tensor"))
        return self._holdings.value(path)

    def assign(self, path: str, text: str) -> str:
        if not self._folds(path, text):
            return super().assign(path, text)
        self.texts[path] = text
        return text

    def _folds(self, path: str, text: str) -> bool:
        """Within a layer nobody has chosen the names, so what is read once needs none."""
        is_inner = self._is_layer and self.nodes[self.scope].op == "group"
        return (
            is_inner
            and self.model.document.wiring(self.scope).out_degree(id_of(path)) == 1
            and len(text) <= _LONGEST_FOLDED
        )

    def _is_read_once(self, source: str) -> bool:
        """Of what a node of this scope has just computed, so that its variable is free after that."""
        nodes = self.model.document.children(self.scope)
        readers = [
            port for path, node in nodes.items() for port, _ in node.wires() if self.source(path, port) == source
        ]
        return len(readers) == 1 and self.nodes[node_of(source)].traits.has_body and source not in self.model.losses

    def spelled(self, name: str, given: Any, operands: Sequence[str], path: str = "") -> str:
        text = super().spelled(name, given, operands, path)
        if OPS[name].random and any(COPIES in self.nodes[outer].settings for outer in enclosing(self.scope)):
            head, _, tail = text.rpartition(f"seed={given['seed']}")
            return f"{head}seed={self._holdings.seed(path, given['seed'])}{tail}"
        return text

    def update(self, following: Mapping[str, str]) -> None:
        with self.indented("if self.training:"):
            values = (f"{_atom(text)}.detach().clone()" for text in following.values())
            self.write(f"{', '.join(self.texts[path] for path in following)} = {', '.join(values)}")

    def call(self, path: str, outputs: dict[str, str]) -> None:
        inputs = {port: self.texts[self.source(path, port)] for port in self.wired_ports(path)}
        if repeating.is_row(self.model.document, path):
            self._call_copies(path, inputs, outputs)
            return
        name = self._holdings.attribute(path)
        if path not in self._modules:
            self._modules[path] = self._module_for(path, name, stock_module(self.model, path))
        made = self._modules[path]
        held = self._holdings.adopt(path, made, name)
        for line in [f"{{m}} = {made.construction}"] * bool(made.construction) + [*made.setup]:
            self._holdings.hold(path, line.format(**held))
        self._holdings.freeze_within(path, made, held)
        self._write_call(path, made, held, inputs, outputs)

    def _module_for(self, path: str, key: str, stock: StockModule | None) -> StockModule:
        """The stock module, or else a class that is written for the node's body."""
        layer = layers.layer_of(self.nodes[path])
        is_copy = scope_of(path) != self.scope
        title = layer.title if layer and (stock or is_copy) else "Block" if is_copy else self.label(path)
        if stock and not stock.definition:
            return stock
        if stock:
            return replace(stock, construction=f"{self._found.class_for(self.module, title, stock.definition, path)}()")
        inner = TorchScope(self.model, self.module, self._found, path, f"{self._holdings.prefix}{key}.")
        kind = self._found.class_for(
            self.module, title, inner.class_body(inner.method("forward", inner.write_body())), path
        )
        return StockModule(f"{kind}()", is_written=True)

    def _write_call(
        self, path: str, made: StockModule, held: dict[str, str], inputs: dict[str, str], outputs: dict[str, str]
    ) -> None:
        """`outputs` has the variable for each source, in the order in which a written class returns them."""
        if made.is_written:
            arguments = [*(inputs[port] for port in self.wired_ports(path)), *[self.key] * self.needs_key(path)]
            call = f"{held['m']}({', '.join(arguments)})"
        else:
            call = made.call.format(**held, **{port: self._operand(made, port, text) for port, text in inputs.items()})
        call = call if made.activation == "none" else self.spelled(made.activation, {}, [call])
        names = {source.rpartition(".")[2]: name for source, name in outputs.items()}
        if not made.is_written and "W" in names:
            self.texts[f"{path}.W"] = made.lent.format(**held, **inputs)
            del names["W"]
        if len(outputs) == 1 and scope_of(path) == self.scope and self._folds(path, call):
            self.texts[next(iter(outputs))] = call
        elif made.is_written or "y" in names:
            self.write(f"{', '.join(names.values()) or '_'} = {call}")
        else:
            last = [names[memory] for memory in "hc" if memory in names]
            self.write(f"{names['states']}, {last[0] if len(last) == 1 else f'({last[0]}, {last[1]})'} = {call}")
            for variable in last:
                if variable != "_":
                    self.write(f"{variable} = {variable}[0]  # of the only layer")

    def _operand(self, made: StockModule, slot: str, text: str) -> str:
        if made.call.count(f"{{{slot}}}") > 1 and "(" in text:
            self.write(f"{(name := self.names.fresh(slot))} = {text}")
            return name
        return text if made.call == "{m}({x})" else _atom(text)

    def _call_copies(self, path: str, inputs: dict[str, str], outputs: dict[str, str]) -> None:
        copies, name = repeating.copies_of(self.model.document, path), self._holdings.attribute(path)
        if copies[0] not in self._modules:
            stocks = [stock_module(self.model, copy) for copy in copies]
            is_stock = all(stock and stock.is_one_module for stock in stocks) and "W" not in self._outputs(path)
            is_stock = is_stock and len({(stock.call, stock.activation) for stock in stocks if stock}) == 1
            for index, (copy, stock) in enumerate(zip(copies, stocks, strict=True)):
                self._modules[copy] = self._module_for(copy, f"{name}.{index}", stock if is_stock else None)
        made = [self._modules[copy] for copy in copies]
        constructions = [each.construction for each in made]
        members = f"[{', '.join(constructions)}]"
        members = f"{constructions[0]} for _ in range({len(made)})" if len({*constructions}) == 1 else members
        self._holdings.hold(path, f"self.{name} = nn.ModuleList({members})")
        for index, (copy, each) in enumerate(zip(copies, made, strict=True)):
            held = self._holdings.adopt(copy, each, f"{name}.{index}")
            for line in each.setup:
                self._holdings.hold(copy, line.format(**held))
            self._holdings.freeze_within(copy, each, held)
        self._holdings.freeze(path, f"self.{name}")

        results = {f"{copies[0]}.{output}": outputs[f"{path}.{output}"] for output in self._outputs(copies[0])}
        for port, source in self.nodes[copies[1]].wires():
            if node_of(source) == id_of(copies[0]):
                carried = join(path, source)
                outer, name_before = f"{path}.{source.partition('.')[2]}", inputs[str(port)]
                if name_before.isidentifier() and self._is_read_once(self.source(path, port)):
                    results[carried] = self.texts[outer] = name_before
                else:
                    results[carried] = self.names.fresh(str(port)) if results[carried] == "_" else results[carried]
                    self.write(f"{results[carried]} = {name_before}")
                inputs[str(port)] = results[carried]
        with self.indented(f"for {(block := self.names.fresh('block'))} in self.{name}:"):
            self._write_call(copies[0], made[0], {"m": block}, inputs, results)

    def _outputs(self, path: str) -> list[str]:
        return [source.rpartition(".")[2] for source in self.model.lowered.outputs.get(path, ())]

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
        parts, starts = LoopParts(self, params), list[str]()

        def full(sizes: str, number: float) -> str:
            name = self._holdings.attribute(self.path, f"start{len(starts) or ''}")
            starts.append(name)
            start = f"torch.tensor({number!r}, dtype=DTYPE)"
            self._holdings.hold(self.path, f'self.register_buffer("{name}", {start}, persistent=False)')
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

    def finish(self, result: str) -> None:
        """A name that is only given to be returned is spared."""
        line, paths = unmarked(self.lines[-1] if self.lines else "")
        if line.startswith(start := f"{INDENT * self.depth}{result} = ") and "#" not in line:
            self.lines[-1] = marked(f"{INDENT * self.depth}return {line.removeprefix(start)}", next(iter(paths), ""))
        else:
            super().finish(result)

    def method(self, name: str, params: Sequence[str]) -> str:
        return self.under(f"    def {name}({', '.join(['self', *params])}):")

    def class_body(self, *methods: str) -> str:
        # A weight that the loss does not read is a parameter all the same, and gets a gradient of zero.
        for path in self.model.document.inside(self.scope):
            if path in self.model.learned and path not in self._found.places:
                self._holdings.value(path)
        is_double = not self.scope and self.model.dtype == "np.float64"
        return "\n".join([*self._holdings.constructor(*["self.double()"] * is_double), "\n\n".join(methods)])

    def take(self, sources: Sequence[str]) -> list[str]:
        """Make parameters of top-level sources."""
        for source in sources:
            self.texts[source] = self.names.fresh(source.partition(".")[2] or self.label(source))
        return [self.texts[source] for source in sources]

    def finish_with_losses(self) -> None:
        self.compute()
        self.finish(", ".join(map(self.loss_text, self.model.losses)))


def _atom(text: str) -> str:
    """So that an attribute or an index can follow."""
    is_atom = isinstance(parsed(text), ast.Name | ast.Attribute | ast.Call | ast.Subscript)
    return text if is_atom else f"({text})"
