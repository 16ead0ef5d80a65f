"""Makes the nodes of a document from grouped steps. A wire that crosses a group's edge gets a port or an output."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wiregrad.engine.authoring.layers.building import undrawn
from wiregrad.engine.authoring.layers.layer import LAYERS
from wiregrad.engine.authoring.sources import number_label
from wiregrad.engine.importing.tensors import SOURCES, Step, Value
from wiregrad.graph.arrays import Array, freeze, is_large
from wiregrad.graph.node import LENGTHS, OUTPUT_PREFIX, TOP, Node, Port, enclosing, id_of, join, scope_of

_LONGEST_ID, _LONGEST_LABEL = 40, 200
_NAMED_BY_THEIR_LOOP = ("step", "memory", "output")


class Assembly:
    def __init__(self, steps: Sequence[Step], inputs: Sequence[Step], dtype: str) -> None:
        self._dtype = dtype
        self.paths: dict[Step, str] = {}
        self._taken: defaultdict[str, dict[str, int]] = defaultdict(dict)
        """In each scope, each id with the number that the next of its kind gets."""
        self._wires: defaultdict[str, dict[Port, str | None]] = defaultdict(dict)
        self._crossings: dict[tuple[str, Step, str], str] = {}
        self.nodes: dict[str, Node] = {}
        for step in inputs:
            self._place(step, TOP)
        self._place_all(steps, TOP)
        self._place_sources()
        for step, path in [*self.paths.items()]:
            self._wires[path] |= {port: self._source(value, scope_of(path)) for port, value in step.inputs.items()}
        for step, path in self.paths.items():
            self.nodes |= self._nodes(step, path)

    def source_of(self, value: Value) -> str | None:
        """With its scope. None if nothing needs it."""
        path = self.paths.get(value.step) if value.step else None
        return path and path + f".{value.output}" * bool(value.output)

    def _place_all(self, steps: Sequence[Step], scope: str) -> None:
        for step in sorted(steps, key=lambda step: step.op not in (*_NAMED_BY_THEIR_LOOP, "result")):
            self._place_all(step.body, self._place(step, scope))

    def _place(self, step: Step, scope: str, name: str = "") -> str:
        if step.op == "recurrent":
            self._taken[join(scope, own := self._new_id(scope, step.name or "loop"))][LENGTHS] = 2
        else:
            own = self._new_id(scope, name or step.name or step.op)
        self.paths[step] = path = join(scope, OUTPUT_PREFIX * (step.op == "output") + own)
        return path

    def _new_id(self, scope: str, name: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")[-_LONGEST_ID:] or "n"
        own = stem = f"n{stem}" if stem[0].isdigit() else stem
        taken = self._taken[scope]
        while own in taken:
            own, taken[stem] = f"{stem}_{taken[stem]}", taken[stem] + 1
        taken[own] = 2
        return own

    def _place_sources(self) -> None:
        """Each in the innermost group that has all its readers. A state also stays with what updates it."""
        scopes: defaultdict[Step, list[str]] = defaultdict(list)
        for step, path in self.paths.items():
            for value in step.inputs.values():
                if value.step and value.step.op in SOURCES and value.step not in self.paths:
                    scopes[value.step].append(scope_of(path))
        for step, own in scopes.items():
            own += [scope_of(self.paths[read]) for read in step.reads()]
            common = [outer for outer in enclosing(own[0]) if all(f"{each}/".startswith(f"{outer}/") for each in own)]
            self._place(step, common[-1] if common else TOP, _short(step.name) or "c")

    def _source(self, value: Value, scope: str) -> str:
        """What a node in that scope reads for the value."""
        assert value.step
        home = scope_of(path := self.paths[value.step])
        if home == scope:
            output = value.output or "y" * (value.step.held is not None)  # It may have become a layer since.
            return id_of(path) + f".{output}" * bool(output)
        is_deeper = scope == TOP or home.startswith(f"{scope}/")
        owner = enclosing(home)[len(enclosing(scope))] if is_deeper else scope
        if (key := (owner, value.step, value.output)) not in self._crossings:
            if is_deeper:
                name = self._crossings[key] = self._new_id(f"{owner} outputs", value.output or "y")
                self.nodes[join(owner, OUTPUT_PREFIX + name)] = Node("output", {0: self._source(value, owner)})
            else:
                name = self._crossings[key] = self._new_id(owner, self._port_name(value))
                self.nodes[join(owner, name)] = Node("port")
                self._wires[owner][name] = self._source(value, scope_of(owner))
        return f"{id_of(owner)}.{self._crossings[key]}" if is_deeper else self._crossings[key]

    def _port_name(self, value: Value) -> str:
        assert value.step
        if value.step.op in SOURCES:
            return id_of(self.paths[value.step])
        return value.output if value.output not in ("", "y") else "mask" if value.dtype == bool else "x"

    def _nodes(self, step: Step, path: str) -> dict[str, Node]:
        name = _short(step.name) if step.op in SOURCES and step.op != "input" else step.name
        label = "" if name == id_of(path).removeprefix(OUTPUT_PREFIX) else name[:_LONGEST_LABEL]
        if step.held is None:
            value = None if step.value is None else self._array(step.value)
            label = label or number_label(value) * (step.op == "const")
            op = "const" if step.op == "input" and "holds" in step.settings else step.op  # Tokens have no gradient.
            return {path: Node(op, self._wires[path], step.settings, value, label)}
        nodes = undrawn(LAYERS[step.op], path, step.settings)
        nodes[path] = replace(nodes[path], inputs=self._wires[path], label=label)
        for inner, weight in step.held.items():
            assert weight.value is not None
            planned = nodes[join(path, inner)]
            nodes[join(path, inner)] = replace(planned, settings=weight.settings, value=self._array(weight.value))
        return nodes

    def _array(self, array: Array) -> Array:
        """One that is read-only and laid out right is shared with the importer, since weights can be huge."""
        dtype = self._dtype if is_large(array) else "float64"
        is_ready = array.dtype == dtype and array.flags.c_contiguous and not array.flags.writeable
        return array if is_ready else freeze(np.array(array, dtype, order="C"))


def _short(name: str) -> str:
    """The end of a weight's name. The groups around it say the rest."""
    return ".".join(name.split(".")[-2 if name.endswith((".weight", ".bias")) else -1 :])
