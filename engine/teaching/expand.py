"""Writes the backward pass out as ordinary nodes, which can be edited and differentiated again."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wiregrad.engine.authoring.step_names import names_in, step_names
from wiregrad.engine.authoring.unroll import unroll
from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.autodiff.reverse import share_of
from wiregrad.engine.ir.program import Apply, Block, Var, recording
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ir.tuples import leaves, mapped
from wiregrad.engine.lowering.arms import THEN, Place, Placement
from wiregrad.engine.lowering.seeds import ITS_SETTINGS, op_settings
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.names import gradient_symbol
from wiregrad.graph import grouping
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP, Node, node_of

_SAME_AS = {"is_less": "less", "is_greater": "greater"}


@dataclass(frozen=True)
class Expansion:
    edit: Edit
    added: list[str]
    """The nodes of the backward pass. They have no place yet."""
    gradients: dict[str, str]
    """The node that now computes a source's gradient. Every input and weight that gets one is here."""
    flattened: list[str]
    """The groups and loops that had to be opened up first."""


def expand_backward(document: Document) -> Expansion:
    draft, edit, flattened = document.copy(), Edit(), list[str]()
    while True:
        trace = Trace(Plan(draft), draft)
        trace.lowered.require_loss(draft)
        nested = [path for path, node in draft.children().items() if node.traits.has_body and _reached(trace, path)]
        if not nested:
            break
        if (path := min(nested)) in trace.lowered.own_rules:
            raise WiregradError(f"'{path}' has a backward rule of its own, which would be lost; clear that first")
        opening, _ = grouping.ungroup(draft, path) if draft.nodes[path].op == "group" else unroll(draft, trace, path)
        draft.apply(opening)
        edit, flattened = edit.then(opening), [*flattened, path]
    writer = _Writer(draft, trace)
    nodes = writer.finished_nodes()
    gradients = {source: total for source, total in writer.gradients.items() if total in nodes}
    return Expansion(edit.then(Edit({**writer.seeded, **nodes})), list(nodes), gradients, flattened)


def _reached(trace: Trace, path: str) -> bool:
    return any(
        var in trace.ledger.totals for source in trace.outputs(path) for var in leaves(trace.lowered.values[source])
    )


class _Writer:
    """The differentiator's loop again, over nodes. A gradient is a source's name, None, or a tuple of such."""

    def __init__(self, document: Document, trace: Trace) -> None:
        self._document, self._lowered = document, trace.lowered
        self._placement = Placement(document, TOP, 0)
        self._made: dict[str, str] = {}
        """The id of each op and constant by what it computes, so that none is drawn twice."""
        self._nodes: dict[str, Node] = {}
        self._named: set[str] = set()
        self._guarded = trace.ledger.guarded
        self._arrives: dict[str, str] = {}
        """For a gradient that comes only through arms, a node that is 1 if any of those is taken."""
        self.gradients: dict[str, str] = {}
        self.seeded: dict[str, Node] = {}
        self._loss = str(document.header.loss)
        self._shares: dict[str, list[Any]] = defaultdict(list)
        seed = mapped(lambda var: self._number(1, var.shape), self._lowered.values[self._loss])
        self._shares[self._loss].append(seed)
        for path in reversed(document.schedule()):
            totals = [self._total(source) for source in trace.outputs(path)]
            if any(leaves(tuple(totals))):
                self._hand_back(path, totals)

    def finished_nodes(self) -> dict[str, Node]:
        """The named gradients and what they read; with no gradient at all, the seed alone."""
        needed = set(self._named or list(self._nodes)[:1])
        for name, node in reversed(self._nodes.items()):
            if name in needed:
                needed.update(source for _, source in node.wires())
        labels = step_names("t", names_in(self._document))
        return {
            name: replace(node, label=node.label or next(labels))
            for name, node in self._nodes.items()
            if name in needed
        }

    def _add(self, stem: str, node: Node) -> str:
        name, number = stem, 1
        while name in self._nodes or name in self._document.nodes:
            number += 1
            name = f"{stem}_{number}"
        self._nodes[name] = node
        return name

    def _once(self, key: str, stem: str, node: Node) -> str:
        if key not in self._made:
            self._made[key] = self._add(stem, node)
        return self._made[key]

    def _number(self, number: float, shape: Shape = ()) -> str:
        node = Node("const", value=frozen_array(np.full(shape, number)), label=f"{number:g}")
        return self._once(repr((float(number), shape)), "number", node)

    def _op(self, op: str, *sources: str, **settings: Any) -> str:
        """The node for an op; but none is made for multiplying or dividing by 1."""
        one = self._number(1)
        match op, sources:
            case "mul" | "div", (a, b) if b == one:
                return a
            case "mul", (a, b) if a == one:
                return b
            case "mul", (a, b) if a == b:
                op, sources = "square", (a,)
            case "neg", (a,) if a == one:
                return self._number(-1)
        return self._once(repr((op, sources, settings)), op, Node(op, dict(enumerate(sources)), settings))

    def _total(self, source: str) -> Any:
        """Sum a source's shares, into a node that is named after it."""
        if not self._shares[source]:
            return mapped(lambda _: None, self._lowered.values[source])
        total: Any = mapped(self._sum, *self._shares[source])
        if isinstance(total, str):
            # A share that passed through unchanged is a node that has a name already, and keeps it. But an input's
            # or a weight's gradient is what people look for, and no forward node should have to stand for one.
            is_sought = self._document.nodes[node_of(source)].traits.is_variable
            if total not in self._nodes or (self._nodes[total].label and is_sought):
                total = self._arriving_like(total, self._add("mul", Node("mul", {0: total, 1: self._number(1)})))
            if not self._nodes[total].label:
                label = gradient_symbol(self._document, source).text
                self._nodes[total] = replace(self._nodes[total], label=label)
                self._named.add(total)
            self.gradients[source] = total
        return total

    def _sum(self, *shares: str | None) -> str | None:
        total = None
        for share in filter(None, shares):
            earlier, total = total, self._op("add", total, share) if total else share
            if earlier in self._arrives and share in self._arrives:
                self._arrives[total] = self._op("maximum", self._arrives[str(earlier)], self._arrives[share])
        return total

    def _arriving_like(self, upstream: str, gradient: str) -> str:
        if upstream in self._arrives:
            self._arrives[gradient] = self._arrives[upstream]
        return gradient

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
                if share and totals[0] in self._arrives and path in self._guarded:
                    # The zeros that stand for no gradient must not meet this node's slope, which may be infinite.
                    zeros = self._number(0, self._lowered.applications[path].inputs[int(port)].shape)
                    share = self._op("if", self._arrives[totals[0]], share, zeros)
                share = share and self._arriving_like(totals[0], share)
            if share and not self._document.nodes[node_of(source)].traits.is_constant:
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

        def chosen(gradient: str, shape: Shape) -> str:
            for alternatives in conditions:
                result = self._number(0, shape)
                for condition, truth in alternatives:
                    result = self._op("if", condition, *((gradient, result) if truth else (result, gradient)))
                gradient = result
            return gradient

        def guarded(leaf: str | None, like: Var) -> str | None:
            if not leaf or not conditions:
                return leaf
            result = chosen(leaf, like.shape)
            self._arrives[result] = chosen(self._arrives.get(leaf) or self._number(1), ())
            return result

        return mapped(guarded, share, self._lowered.values[source])

    def _by_rule(self, path: str, port: int, upstream: str) -> str | None:
        step, node = self._lowered.applications.get(path), self._document.nodes[path]
        if step is None:
            raise WiregradError(f"the backward pass through '{path}' cannot be drawn, though its gradients do show")
        if not step.op.is_differentiable(port) or step.inputs[port].constant:
            return None
        g = Var(step.output.shape)
        with recording(self._lowered.dtype.itemsize) as steps:
            _, share = share_of(step, port, g)
        operands = [source for _, source in sorted(node.wires())]
        needed = [inner for inner in prune(Block((), tuple(steps), (share,))).steps if isinstance(inner, Apply)]
        if not all(self._can_be_drawn(inner, node) for inner in needed):
            its = dict(op_settings(self._document, path, self._lowered.seeds))
            if step.op.random:
                # Written into both, because a seed that comes from the path would change with a new name.
                self.seeded[path] = replace(node, settings=its)
            settings = {"of": node.op, "input": port} | ({ITS_SETTINGS: its} if its else {})
            return self._op("backward", upstream, *operands, **settings)
        sources = {g: upstream, step.output: path} | dict(zip(step.inputs, operands, strict=False))
        for inner in needed:
            sources[inner.output] = self._drawn(inner, [sources[var] for var in inner.inputs])
        return sources[share]

    def _can_be_drawn(self, step: Apply, node: Node) -> bool:
        if step.op.name == "base_slope":
            exponent = self._document.nodes[node_of(str(node.inputs[1]))]
            return exponent.op == "const" and bool(np.all(exponent.value))
        if step.op.name == "count":
            return not step.inputs[0].ndim
        return (bool(step.op.category) and not step.op.supplied) or step.op.name in (*_SAME_AS, "identity", "literal")

    def _drawn(self, step: Apply, sources: list[str]) -> str:
        match step.op.name:
            case "identity":
                return sources[0]
            case "literal":
                return self._number(step.settings["number"])
            case "count":
                return self._number(1)
            case "base_slope":
                base, exponent = sources
                return self._op("mul", exponent, self._op("pow", base, self._op("sub", exponent, self._number(1))))
        defaults = {setting.name: setting.default for setting in step.op.settings if not setting.required}
        changed = {key: value for key, value in step.settings.items() if key not in defaults or value != defaults[key]}
        settings = {key: [*map(int, value)] if isinstance(value, tuple) else value for key, value in changed.items()}
        return self._op(_SAME_AS.get(step.op.name, step.op.name), *sources, **settings)
