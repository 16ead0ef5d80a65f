"""Lowers nodes one by one, in schedule order."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from wiregrad.engine import optimizers, sources
from wiregrad.engine.lowering.lowered import Lowered, Slot
from wiregrad.engine.ops import OPS, Op
from wiregrad.engine.ops.reductions import total
from wiregrad.engine.program import Origin, Var, current, emit
from wiregrad.engine.settings import check_settings
from wiregrad.engine.shapes import with_free_batch
from wiregrad.engine.trees import Tree, leaves
from wiregrad.graph import limits
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted, quote, suggestion
from wiregrad.graph.node import Node, Port, display_name, join, node_of, scope_of


class Blocked(Exception):
    """A node reads one that has no value."""

    def __init__(self, culprit: str) -> None:
        self.culprit = culprit


class Lowering:
    def __init__(self, document: Document, dtype: np.dtype[Any]) -> None:
        self.document = document
        self.lowered = Lowered(dtype)

    def scope(self, scope: str) -> None:
        for name in self.document.schedule(scope):
            self.attempt(join(scope, name), self.node)

    def attempt(self, path: str, lower: Callable[[str], None]) -> None:
        """Lower one node, and record rather than raise what is wrong with it."""
        current().origin = Origin(path)
        try:
            lower(path)
        except Blocked as blocked:
            self.lowered.blocked[path] = blocked.culprit
        except WiregradError as error:
            self.lowered.faults[path] = str(error)

    def node(self, path: str) -> None:
        node = self.document.nodes[path]
        op = OPS.get(node.op)
        if op is None or not op.category:
            known = [name for name, op in OPS.items() if op.category]
            raise WiregradError(f"unknown op {quote(node.op)}{suggestion(node.op, known)}")
        if node.op in sources.SOURCE_OPS:
            self._source(path, node, op)
        else:
            self._primitive(path, node, op)

    def loss(self) -> Var | None:
        """The loss as one number. One that is not a scalar counts as its sum."""
        source = self.document.header.loss
        if source is None:
            return None
        current().origin = Origin(node_of(source))
        try:
            parts = [total(leaf) if leaf.ndim else leaf for leaf in leaves(self.read(source))]
            if not parts:
                raise WiregradError("it is an empty tuple")
        except Blocked:
            return None
        except WiregradError as error:
            self.lowered.file_faults.append(f"the loss: {error}")
            return None
        loss: Var = reduce(add, parts)
        loss.name = loss.name or "loss"
        return loss

    def read(self, source: str) -> Tree[Var]:
        """The value of a source, given with its scope."""
        lowered, owner = self.lowered, node_of(source)
        if source in lowered.values:
            return lowered.values[source]
        if owner in lowered.faults or owner in lowered.blocked:
            raise Blocked(lowered.blocked.get(owner, owner))
        raise WiregradError(f"there is no output {quote(source)}; read '{owner}' instead")

    def _source(self, path: str, node: Node, op: Op) -> None:
        check_settings(
            op.title, (*op.settings, *sources.SETTINGS), node.settings, ["optimizer"] * (op.name == "weight")
        )
        self.wired(path, op)
        if node.value is None:
            raise WiregradError("it has no 'value'")
        if node.settings.get("optimizer") is not None:
            optimizers.check_chain(node.settings["optimizer"])
        limits.check_tensor(node.value.shape, self.lowered.dtype.itemsize)
        shape = node.value.shape if op.name == "weight" else with_free_batch(node.value.shape)
        var = Var(shape, display_name(path, node), constant=op.name == "const")
        self.lowered.values[path] = self.lowered.feeds[path] = var

    def _primitive(self, path: str, node: Node, op: Op) -> None:
        settings = check_settings(op.title, op.settings, node.settings)
        if node.value is not None:
            raise WiregradError(f"{op.title} computes its value, so it cannot hold a 'value'")
        operands = {port: self.read(source) for port, source in self.wired(path, op).items()}
        output = emit(op, *(tensor for tensor in operands.values() if isinstance(tensor, Var)), **settings)
        output.name = display_name(path, node)
        self.lowered.values[path] = output
        self.lowered.wires |= {(path, port): Slot(output, index) for index, port in enumerate(operands)}

    def wired(self, path: str, op: Op) -> Mapping[Port, str]:
        """The source on each port of a node whose ports go by position. All must be wired."""
        inputs = self.document.nodes[path].inputs
        if any(isinstance(port, str) for port in inputs):
            raise WiregradError("its 'in' must be a list")
        ports = [str(number) for number in range(1, len(inputs) + 1)] if op.variadic else op.wired_ports
        if len(inputs) > len(ports):
            raise WiregradError(f"{op.title} takes {counted(len(ports), 'input')}, not {len(inputs)}")
        if missing := [name for index, name in enumerate(ports) if inputs.get(index) is None]:
            names = " and ".join(missing[:3])
            raise WiregradError(f"input {names} is not wired" if len(missing) == 1 else f"inputs {names} are not wired")
        return {index: join(scope_of(path), str(inputs[index])) for index in range(len(ports))}
