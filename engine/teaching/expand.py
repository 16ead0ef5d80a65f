"""Writes the backward pass out as ordinary nodes, which can be edited and differentiated again."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wiregrad.engine.differentiate import share_of
from wiregrad.engine.lowering.arms import THEN, Place, Placement
from wiregrad.engine.ops.structure import ITS_SETTINGS
from wiregrad.engine.program import Apply, Block, Var, recording
from wiregrad.engine.prune import prune
from wiregrad.engine.trace import Plan, Trace
from wiregrad.engine.trees import leaves, mapped
from wiregrad.engine.unroll import unroll
from wiregrad.graph import grouping
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import OPS_WITH_BODY, TOP, Node, display_name, frozen_array, node_of

_SAME_AS = {"is_less": "less", "is_greater": "greater"}


@dataclass(frozen=True)
class Expansion:
    edit: Edit
    added: list[str]
    """The nodes of the backward pass. They have no place yet."""
    gradients: dict[str, str]
    """For each source that gets a gradient, the source that now computes it."""
    flattened: list[str]
    """The groups and loops that had to be opened up first."""


def expand_backward(document: Document) -> Expansion:
    draft, edit, flattened = document.copy(), Edit(), list[str]()
    while True:
        trace = Trace(Plan(draft), draft)
        trace.lowered.require_loss(draft)
        nested = [path for path, node in draft.children().items() if node.op in OPS_WITH_BODY and _reached(trace, path)]
        if not nested:
            break
        path = min(nested)
        opening, _ = grouping.ungroup(draft, path) if draft.nodes[path].op == "group" else unroll(draft, trace, path)
        draft.apply(opening)
        edit, flattened = edit.then(opening), [*flattened, path]
    writer = _Writer(draft, trace)
    return Expansion(edit.then(Edit(dict(writer.nodes))), list(writer.nodes), writer.gradients, flattened)


def _reached(trace: Trace, path: str) -> bool:
    return any(
        var in trace.ledger.totals for source in trace.outputs(path) for var in leaves(trace.lowered.values[source])
    )


class _Writer:
    """The differentiator's loop again, over nodes. A gradient is a source's name, None, or a tuple of such."""

    def __init__(self, document: Document, trace: Trace) -> None:
        self._document, self._lowered = document, trace.lowered
        self._placement = Placement(document, TOP, 0)
        self._numbers: dict[float, str] = {}
        self.nodes: dict[str, Node] = {}
        self.gradients: dict[str, str] = {}
        self._loss = str(document.header.loss)
        self._shares: dict[str, list[Any]] = defaultdict(list)
        self._shares[self._loss].append(mapped(self._seed, self._lowered.values[self._loss]))
        for path in reversed(document.schedule()):
            totals = [self._total(source) for source in trace.outputs(path)]
            if any(leaves(tuple(totals))):
                self._hand_back(path, totals)

    def _add(self, stem: str, node: Node) -> str:
        name, number = stem, 1
        while name in self.nodes or name in self._document.nodes:
            number += 1
            name = f"{stem}_{number}"
        self.nodes[name] = node
        return name

    def _op(self, op: str, *sources: str, **settings: Any) -> str:
        return self._add(op, Node(op, dict(enumerate(sources)), settings))

    def _number(self, number: float) -> str:
        if number not in self._numbers:
            self._numbers[number] = self._add("number", Node("const", value=frozen_array(number), label=f"{number:g}"))
        return self._numbers[number]

    def _seed(self, loss: Var) -> str:
        return self._add("seed", Node("const", value=frozen_array(np.ones(loss.shape))))

    def _name(self, source: str) -> str:
        return display_name(node_of(source), self._document.nodes[node_of(source)]) + source.removeprefix(
            node_of(source)
        )

    def _total(self, source: str) -> Any:
        """Sum a source's shares, into a node that is named after it."""
        if not self._shares[source]:
            return mapped(lambda _: None, self._lowered.values[source])
        total: Any = mapped(self._sum, *self._shares[source])
        if isinstance(total, str):
            # A share that passed through unchanged is some other gradient's node, and keeps that label.
            # An input's or a weight's gradient is what people look for, so it gets a node of its own.
            is_taken = total not in self.nodes or self.nodes[total].label
            if is_taken and self._document.nodes[node_of(source)].op in ("input", "weight"):
                total = self._op("mul", total, self._number(1))
            if total in self.nodes and not self.nodes[total].label:
                label = f"∂{self._name(self._loss)}/∂{self._name(source)}"
                self.nodes[total] = replace(self.nodes[total], label=label)
            self.gradients[source] = total
        return total

    def _sum(self, *shares: str | None) -> str | None:
        total = None
        for share in filter(None, shares):
            total = self._op("add", total, share) if total else share
        return total

    def _hand_back(self, path: str, totals: list[Any]) -> None:
        node = self._document.nodes[path]
        for port, source in node.wires():
            place = self._placement.places.get(path, ())
            if node.op == "if":
                share, place = totals[0] if port else None, (*place, (path, port))
            elif node.op in ("pack", "unpack"):
                share = totals[0][port] if node.op == "pack" else tuple(totals)
            else:
                share = self._by_rule(path, int(port), totals[0])
            if share and self._document.nodes[node_of(source)].op not in ("const", "dataset"):
                self._shares[source].append(self._if_it_ran(share, path, place, source))

    def _if_it_ran(self, share: Any, reader: str, place: Place, source: str) -> Any:
        """A share that leaves an arm is 0 when the arm is not taken, and the nodes that compute it must not run."""
        placement, owner = self._placement, node_of(source)
        arms = place[len(placement.places.get(owner, ())) :]
        conditions = [
            [(str(self._document.nodes[chooser].inputs[0]), port == THEN)] for chooser, port in reversed(arms)
        ]
        if (guard := placement.guards.get(reader)) and guard != placement.guards.get(owner):
            conditions.append(sorted(guard))

        def guarded(leaf: str | None, like: Var) -> str | None:
            for alternatives in conditions if leaf else ():
                chosen = self._add("zeros", Node("const", value=frozen_array(np.zeros(like.shape)), label="0"))
                for condition, truth in alternatives:
                    chosen = self._op("if", condition, *((str(leaf), chosen) if truth else (chosen, str(leaf))))
                leaf = chosen
            return leaf

        return mapped(guarded, share, self._lowered.values[source])

    def _by_rule(self, path: str, port: int, upstream: str) -> str | None:
        step, node = self._lowered.applications.get(path), self._document.nodes[path]
        if step is None:
            raise WiregradError(f"the backward pass through '{path}' cannot be drawn, though its gradients do show")
        if not step.op.is_differentiable(port) or step.inputs[port].constant:
            return None
        g = step.output.like()
        with recording(self._lowered.dtype.itemsize) as steps:
            _, share = share_of(step, port, g)
        operands = [source for _, source in sorted(node.wires())]
        needed = [inner for inner in prune(Block((), tuple(steps), (share,))).steps if isinstance(inner, Apply)]
        if not all(self._can_be_drawn(inner, node) for inner in needed):
            settings = {"of": node.op, "input": port} | ({ITS_SETTINGS: dict(node.settings)} if node.settings else {})
            return self._op("backward", upstream, *operands, **settings)
        sources = {g: upstream, step.output: path} | dict(zip(step.inputs, operands, strict=False))
        for inner in needed:
            sources[inner.output] = self._drawn(inner, [sources[var] for var in inner.inputs])
        return sources[share]

    def _can_be_drawn(self, step: Apply, node: Node) -> bool:
        if step.op.name == "base_slope":
            exponent = self._document.nodes[node_of(str(node.inputs[1]))]
            return exponent.op == "const" and bool(np.all(exponent.value))
        return (bool(step.op.category) and not step.op.random) or step.op.name in (*_SAME_AS, "identity", "literal")

    def _drawn(self, step: Apply, sources: list[str]) -> str:
        match step.op.name:
            case "identity":
                return sources[0]
            case "literal":
                return self._number(step.settings["number"])
            case "base_slope":
                base, exponent = sources
                return self._op("mul", exponent, self._op("pow", base, self._op("sub", exponent, self._number(1))))
        defaults = {setting.name: setting.default for setting in step.op.settings if not setting.required}
        changed = {key: value for key, value in step.settings.items() if key not in defaults or value != defaults[key]}
        settings = {key: [*map(int, value)] if isinstance(value, tuple) else value for key, value in changed.items()}
        return self._op(_SAME_AS.get(step.op.name, step.op.name), *sources, **settings)
