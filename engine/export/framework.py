"""Prints a graph's forward pass for a framework that has its own autodiff.

It works from the nodes rather than from the program, so that tuples, groups and loops stay what the user drew.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from wiregrad.engine.export.code import Lines, Module, tuple_text
from wiregrad.engine.export.model import Part
from wiregrad.engine.export.names import identifier
from wiregrad.engine.export.own_rules import write_rule
from wiregrad.engine.ir.kernels import kernel_source, parsed
from wiregrad.engine.ir.program import Apply, Var
from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.lowering.arms import ELSE, THEN, Arm, Placement
from wiregrad.engine.lowering.seeds import is_supplied, op_settings
from wiregrad.engine.ops import OPS
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import LAYER, LENGTHS, NEXT, display_name, id_of, join, node_of, scope_of


class Scope(Lines, ABC):
    """The function that computes the top level, or one body."""

    target: str
    library: str
    training: str
    """The expression for the mode."""

    def __init__(self, model: Part, module: Module, scope: str, depth: int) -> None:
        super().__init__(module, depth)
        self.model, self.scope = model, scope
        self.nodes, self.values = model.document.nodes, model.lowered.values
        self.texts: dict[str, str] = {}
        """The expression for each source so far, by path."""
        self.key = "key"
        self.lengths = ""
        """In a loop that has lengths, their variable."""
        self.read: set[str] = set()
        self._placement = Placement(model.document, scope, 0)
        self._needed: set[str] = set()
        self._states: list[str] = []

    @abstractmethod
    def held_value(self, path: str) -> str:
        """The expression for a weight or a constant."""

    @abstractmethod
    def call(self, path: str, outputs: dict[str, str]) -> None:
        """Write the call of a group or a loop. `outputs` has the variable for each of its sources."""

    @abstractmethod
    def choose(self, name: str, condition: str, arms: Sequence[Callable[[], str]]) -> None:
        """Write an `if`. Each arm writes its own lines, and gives its value."""

    @abstractmethod
    def guard(self, path: str, condition: str, write: Callable[[], None]) -> None:
        """Write a node that runs only under a condition."""

    @abstractmethod
    def update(self, following: Mapping[str, str]) -> None:
        """Write what each state holds after a training step."""

    @abstractmethod
    def pull_back(self, function: str, at: str, gradient: str) -> str: ...

    def label(self, path: str) -> str:
        return identifier(display_name(path, self.nodes[path])) or identifier(id_of(path))

    def source(self, path: str, port: int | str) -> str:
        return join(scope_of(path), str(self.nodes[path].inputs[port]))

    def inner(self, path: str, *ops: str) -> list[str]:
        return sorted(inner for inner, node in self.model.document.children(path).items() if node.op in ops)

    def needs_key(self, path: str) -> bool:
        return any(is_supplied(self.nodes[inner]) for inner in self.model.document.inside(path))

    def holds_state(self, path: str) -> bool:
        return any(state == path or state.startswith(f"{path}/") for state in self.model.states)

    def plan(self, wanted: Iterable[str], given: Collection[str] = (), updating: bool = False) -> set[str]:
        """Settle which nodes the `wanted` sources need, short of the `given` ones. Returns their paths."""
        holders = [path for path in self.model.document.children(self.scope) if updating and self.holds_state(path)]
        self._states = [path for path in holders if path in self.model.states]
        self.read, self._needed = {*wanted, *(self.source(path, NEXT) for path in self._states)}, set()
        pending = [*self.read, *holders]
        while pending:
            source = pending.pop()
            path = node_of(source)
            if path not in self._needed and source not in given:
                self._needed.add(path)
                sources = [
                    self.source(path, port)
                    for port, _ in self.nodes[path].wires()
                    if not self.nodes[path].is_delayed(port)
                ]
                self.read.update(sources)
                pending += sources
        for path in self._needed:
            if cause := self.model.lowered.faults.get(self.model.lowered.blocked.get(path, path)):
                raise WiregradError(f"node '{self.model.lowered.blocked.get(path, path)}': {cause}")
        return self._needed

    def compute(self, arm: Arm | None = None) -> None:
        """Write the planned nodes."""
        for name in self._placement.members.get(arm, ()):
            path = join(self.scope, name)
            if path in self._needed and path not in self.texts and not self.nodes[path].traits.is_port:
                self.path, guard = path, self._placement.guards.get(name, ())
                tests = [(self.texts.get(join(self.scope, source)), truth) for source, truth in sorted(guard)]
                # A condition that is not planned belongs to an `if` that the export leaves out.
                terms = [f"({text} {'!=' if truth else '=='} 0)" for text, truth in tests if text]
                if terms:
                    self.guard(path, " | ".join(terms), partial(self._node, path))
                else:
                    self._node(path)
        if arm is None and self._states:
            self.update({path: self.texts[self.source(path, NEXT)] for path in self._states})

    def _node(self, path: str) -> None:
        node = self.nodes[path]
        operands = [
            self.texts.get(self.source(path, port), "") for port, _ in sorted(node.wires()) if isinstance(port, int)
        ]
        match node.op:
            case "dataset" if self.scope:
                raise WiregradError(f"node '{path}': for this export, a dataset must stand at the top level")
            case "dataset":
                pass
            case _ if node.traits.holds_value:
                self.texts[path] = self.held_value(path)
                if self.lengths and self.model.lowered.feeds[path] in self.model.lowered.loops[self.scope].by_row:
                    self.texts[path] = f"filled({self.texts[path]}, {self.lengths})"
            case "output" | "until":
                self.texts[path] = operands[0]
            case "pack":
                self.assign(path, tuple_text(operands))
            case "unpack":
                self.write(f"{tuple_text(self._variables(path).values())[1:-1]} = {operands[0]}")
            case "if":
                arms = [partial(self._arm, path, port) for port in (THEN, ELSE)]
                name = self.names.fresh(self.label(path))
                self.choose(name, f"{operands[0]} != 0", arms)
                self.texts[path] = name
            case "backward":
                self.assign(path, self.applied(path, operands, partial(self._rule, path)))
            case _ if node.traits.has_body:
                self.call(path, self._variables(path))
            case _ if path not in self.model.lowered.applications:
                self._step_by_step(path)
            case _:
                settings = self._settings(path)
                self.assign(path, self.applied(path, operands, partial(self.spelled, node.op, settings, path=path)))

    def _step_by_step(self, path: str) -> None:
        """A kind of node with no form of its own here is written as the ops that it was lowered to."""
        lowered, known = self.model.lowered, dict[Var, str]()
        for port, _ in self.nodes[path].wires():
            slots = leaf_texts(lowered.wires[path, port], self.texts[self.source(path, port)])
            known |= {slot.reader: text for slot, text in slots}
        for step in lowered.steps[path]:
            if not known.keys().isdisjoint(step.outputs):
                continue
            if not (isinstance(step, Apply) and known.keys() >= {*step.inputs} and step.op.is_spelled(self.target)):
                raise WiregradError(f"node '{path}': this export cannot write a {OPS[self.nodes[path].op].title}")
            text = ast.unparse(step.expression([parsed(known[var]) for var in step.inputs], self.target))
            known[step.output] = self.names.fresh(step.output.name or self.label(path))
            self.write(f"{known[step.output]} = {text}")
        for source in lowered.outputs[path]:
            self.texts[source] = leafwise(self.values[source], partial(self._as_float, known))

    def _as_float(self, known: Mapping[Var, str], var: Var) -> str:
        if var.dtype == "float":
            return known[var]
        return ast.unparse(kernel_source(OPS["as_float"], {}, [parsed(known[var])], self.target))

    def _settings(self, path: str) -> Mapping[str, Any]:
        return op_settings(self.model.document, path, self.model.lowered.seeds)

    def applied(self, path: str, operands: Sequence[str], spell: Callable[[Sequence[str]], str]) -> str:
        """The expression for a node that is one op."""
        return spell(operands)

    def assign(self, path: str, text: str) -> str:
        self.texts[path] = self.names.fresh(self.label(path))
        self.write(f"{self.texts[path]} = {text}")
        return self.texts[path]

    def _variables(self, path: str) -> dict[str, str]:
        sources = self.model.lowered.outputs.get(path, [])
        for source in sources:
            is_main = len(sources) == 1 or (source.endswith(".y") and LAYER in self.nodes[path].settings)
            wish = self.label(path) if is_main else f"{self.label(path)}_{source.rpartition('.')[2]}"
            self.texts[source] = self.names.fresh(wish) if source in self.read else "_"
        return {source: self.texts[source] for source in sources}

    def _arm(self, path: str, port: int) -> str:
        self.compute((id_of(path), port))
        self.path = path
        return self.texts[self.source(path, port)]

    def spelled(self, name: str, given: Any, operands: Sequence[str], path: str = "") -> str:
        op, supplies = OPS[name], {"key": self.key, "training": self.training}
        arguments = [parsed(text) for text in (*operands, *map(supplies.__getitem__, op.supplied))]
        if step := self.model.lowered.applications.get(path) or self.model.lowered.undone.get(path):
            return ast.unparse(step.expression(arguments, self.target))
        return ast.unparse(kernel_source(op, check_settings(op.title, op.settings, given), arguments, self.target))

    def _rule(self, path: str, wired: Sequence[str]) -> str:
        (gradient, *operands), settings, moved = wired, self.nodes[path].settings, self.names.fresh("operand")
        index = int(settings.get("input") or 0)
        varied = [moved if position == index else operand for position, operand in enumerate(operands)]
        function = f"lambda {moved}: {self.spelled(settings['of'], self._settings(path), varied, path)}"
        return self.pull_back(function, operands[index], gradient)

    @contextmanager
    def indented(self, head: str) -> Iterator[None]:
        self.write(head)
        self.depth += 1
        yield
        self.depth -= 1

    def finish(self, result: str) -> None:
        self.write(f"return {result}")

    def loss_text(self, source: str) -> str:
        """A loss as one number. One that is not a scalar counts as its sum."""
        self.path = node_of(source)
        parts = leaf_texts(self.values[source], self.texts[source])
        return " + ".join(f"{text}.sum()" if var.ndim else text for var, text in parts)

    def wired_ports(self, path: str) -> list[str]:
        """The names of the inputs that a group or a loop is called with."""
        ports = [id_of(inner) for op in ("step", "port", "memory") for inner in self.inner(path, op)]
        return [port for port in dict.fromkeys([*ports, LENGTHS]) if self.nodes[path].inputs.get(port)]

    def arguments(self, path: str) -> list[str]:
        return [
            *(self.texts[self.source(path, port)] for port in self.wired_ports(path)),
            *[self.key] * self.needs_key(path),
        ]

    def results(self) -> list[str]:
        """The body's nodes that give its owner's outputs, in the order in which the owner has them."""
        memories = {id_of(inner): inner for inner in self.inner(self.scope, "memory")}
        outputs = {id_of(inner).partition("-")[2]: inner for inner in self.inner(self.scope, "output")}
        return [
            (outputs | memories)[source.rpartition(".")[2]] for source in self.model.lowered.outputs.get(self.scope, ())
        ]

    def write_body(self) -> list[str]:
        """Write a group's or a loop's function. Returns its parameters."""
        self.path = self.scope
        sequences = [id_of(inner) for inner in self.inner(self.scope, "step")]
        params = {port: self.names.fresh(port + "s" * (port in sequences)) for port in self.wired_ports(self.scope)}
        if self.nodes[self.scope].op == "group":
            self.texts |= {join(self.scope, port): name for port, name in params.items()}
            results = self._group(params)
        else:
            results = self.loop(params)
        self.path = self.scope
        self.finish(", ".join(results))
        return [*params.values(), *["key"] * self.needs_key(self.scope)]

    def _group(self, params: Mapping[str, str]) -> list[str]:
        rule = self.model.lowered.own_rules.get(self.scope)
        reads = [path if path in self.nodes else self.results()[0] for path in self._within(rule.reads if rule else ())]
        for port in rule.ports if rule else ():
            self.assign(join(self.scope, port), self.spelled("stop_gradient", {}, [params[port]]))
        self.plan([*self.results(), *reads], updating=True)
        self.compute()
        results = [self.texts[inner] for inner in self.results()]
        if rule is None:
            return results
        self.path = self.scope
        ruled, kept = [params[port] for port in rule.ports], [self.texts[path] for path in reads]
        return [
            f"with_rule({write_rule(self, rule, self.target)}, {results[0]}, {tuple_text(ruled)}, {tuple_text(kept)})"
        ]

    def _within(self, names: Iterable[str]) -> list[str]:
        return [join(self.scope, name) for name in names]

    @abstractmethod
    def loop(self, params: dict[str, str]) -> list[str]:
        """Write the loop, and give the expressions for `results()`."""


def leafwise(form: Any, spell: Callable[..., str], *texts: str) -> str:
    """An expression that applies `spell(leaf of form, *leaves of texts)` throughout a tuple, or to a tensor."""
    if not isinstance(form, tuple):
        return spell(form, *texts)
    return tuple_text(leafwise(member, spell, *(f"{text}[{i}]" for text in texts)) for i, member in enumerate(form))


def leaf_texts(form: Any, text: str) -> Iterator[tuple[Any, str]]:
    if isinstance(form, tuple):
        for index, member in enumerate(form):
            yield from leaf_texts(member, f"{text}[{index}]")
    else:
        yield form, text
