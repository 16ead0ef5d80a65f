"""Writes a short loop out as plain nodes, one copy of its body for each time step."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ir.tuples import leaves
from wiregrad.engine.lowering.kinds.group import RECORDS
from wiregrad.engine.lowering.seeds import draws
from wiregrad.engine.ops import OPS
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Trace
from wiregrad.graph import edits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, capitalised
from wiregrad.graph.kinds import kinds_that
from wiregrad.graph.node import LENGTHS, NEXT, OUTPUT_PREFIX, Node, id_of, join, node_of, scope_of
from wiregrad.graph.training_settings import handed_down

MOST_STEPS = 64
_SHARED = kinds_that(lambda kind: kind.holds_value or kind.is_note)


def unroll(document: Document, trace: Trace, path: str, times: Times = ()) -> tuple[Edit, list[str]]:
    """The edit, and the paths of the new nodes. They keep the loop's present sizes."""
    _require_unrollable(document, trace, path, times)
    unrolling = _Unrolling(document, trace, path, times)
    name, scope = id_of(path), scope_of(path)
    readers = edits.redirect_readers(document, scope, lambda s: unrolling.results.get(s) if node_of(s) == name else s)
    removal = Edit(dict.fromkeys(edits.with_contents(document, [path])))
    added = {join(scope, inner): node for inner, node in unrolling.nodes.items()}
    return readers.then(removal).then(Edit(added)), [new for new in added if scope_of(new) == scope]


def _require_unrollable(document: Document, trace: Trace, path: str, times: Times) -> None:
    if not document.nodes[path].traits.repeats:
        raise WiregradError("only a recurrent group can be unrolled")
    if path in trace.faults or trace.fault_within(path) or not trace.step_count(path, times):
        raise WiregradError("the loop must run, with no fault, before it can be unrolled")
    if trace.step_count(path, times) > MOST_STEPS:
        raise WiregradError(f"{trace.step_count(path, times):,} steps are too many to unroll; the most is {MOST_STEPS}")
    # The copies take their shapes from these values, which a fault before the loop or an arm not taken leaves out.
    given = [(join(scope_of(path), source), times) for _, source in document.nodes[path].wires()]
    ends = [inner for inner, node in document.children(path).items() if node.traits.is_boundary]
    for source, at in (*given, *((end, (*times, t)) for t in range(trace.step_count(path, times)) for end in ends)):
        if (reading := trace.node(source, at)).value is None:
            raise WiregradError(f"the loop must run first, but '{source}' has no value. {capitalised(reading.note)}")
    for inner in document.inside(path):
        node = document.nodes[inner]
        if draws(node) or (node.op == "until" and scope_of(inner) == path):
            raise WiregradError(f"unrolled, '{inner}' would give other results: it depends on the loop's own steps")
        if node.traits.trains and scope_of(inner) != path:
            raise WiregradError(
                f"each step would get its own copy of '{inner}'; move it out of '{scope_of(inner)}' first"
            )


class _Unrolling:
    def __init__(self, document: Document, trace: Trace, path: str, times: Times) -> None:
        self._document, self._trace, self._path, self._times = document, trace, path, times
        self._taken = set(document.wiring(scope_of(path)))
        self._unpacked: dict[str, str] = {}
        self.nodes: dict[str, Node] = {}
        loop = document.nodes[path]
        settings = check_settings("", OPS["recurrent"].settings, loop.settings, RECORDS)
        self._axis: int = settings["axis"]
        self._outer = {str(port): source for port, source in loop.wires()}
        self._body = {name: handed_down(loop, document.nodes[join(path, name)]) for name in document.schedule(path)}
        self._lengths = None if LENGTHS in self._body else self._outer.get(LENGTHS)
        self._running = self._donors = self._any_running = ""
        self._reverse: bool = settings["reverse"]
        self._count = trace.step_count(path, times)
        self._stand_ins: dict[tuple[str, Shape | None], str] = {}
        self._zero = self._constant("zero", 0) if self._lengths else ""

        shared = {name: self._add(name, replace(node, at=None)) for name, node in self._having(*_SHARED).items()}
        shared |= {name: self._outer[name] for name in self._having("port")}
        if self._lengths:
            clock = [self._constant(f"t[{t}]", t) for t in range(self._count)]
            self._runs = [self._op(f"running[{t}]", "less", time, self._lengths) for t, time in enumerate(clock)]
            own = self._constant("row numbers", np.arange(len(self._outer_value(self._lengths))))
            longest = self._op("longest row", "argmax", self._lengths, axis=0)
            self._donors = self._op("stand-in rows", "where", self._lengths, own, longest)
            self._any_running = self._op("greatest length", "max", self._lengths)
            shared |= {name: self._spared(name, shared[name]) for name in shared if not self._body[name].traits.is_note}
        steps = list(range(self._count))[:: -1 if self._reverse else 1]
        held = {name: self._start(name, node, steps[0]) for name, node in self._having("memory").items()}
        self._starts = held
        frames: dict[int, dict[str, str]] = {}
        for t in steps:
            held, frames[t] = self._step(t, shared, held)
        results = held | {
            name.removeprefix(OUTPUT_PREFIX): self._stacked(name, [frames[t][name] for t in sorted(steps)])
            for name in self._having("output")
        }
        self.results = {f"{id_of(path)}.{name}": source for name, source in results.items()}

    def _having(self, *ops: str) -> dict[str, Node]:
        return {name: node for name, node in self._body.items() if node.op in ops}

    def _value(self, name: str, t: int = 0) -> Any:
        return self._trace.node(join(self._path, name), (*self._times, t)).value

    def _outer_value(self, source: str) -> Any:
        return self._trace.node(join(scope_of(self._path), source), self._times).value

    def _add(self, stem: str, node: Node) -> str:
        name = stem
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self.nodes[name] = node
        return name

    def _titled(self, title: str, node: Node) -> str:
        """The title `x[2] time` is the label of the node `x_2_time`."""
        stem = "_".join(re.findall(r"\w+", title))
        return self._add(stem, replace(node, label="" if stem == title else title))

    def _op(self, stem: str, op: str, *sources: str, **settings: Any) -> str:
        return self._titled(stem, Node(op, dict(enumerate(sources)), settings))

    def _constant(self, stem: str, value: Any) -> str:
        return self._titled(stem, Node("const", value=frozen_array(value)))

    def _leafwise(self, stem: str, like: Any, make: Any, *sources: str) -> str:
        """Call `make(stem, shape, *sources)` for a tensor, or for each leaf of tuples, which are packed again."""
        if not isinstance(like, tuple):
            return str(make(stem, like.shape, *sources))
        for source in sources if like else ():
            if source not in self._unpacked:
                self._unpacked[source] = self._op(f"{node_of(source)} members", "unpack", source)
        members = [
            self._leafwise(f"{stem} {i}", member, make, *(f"{self._unpacked[source]}.{i}" for source in sources))
            for i, member in enumerate(like)
        ]
        return self._op(stem, "pack", *members)

    def _start(self, name: str, node: Node, first: int) -> str:
        value = self._value(name, first)
        if name not in self._outer:
            return self._constant(f"{name} start", value)
        given = self._outer_value(self._outer[name])
        if not isinstance(value, tuple) and given.shape == value.shape:
            return self._outer[name]

        def widened(stem: str, shape: Shape, source: str) -> str:
            return self._op(stem, "add", source, self._constant(f"{stem} shape", np.zeros(shape)))

        return self._leafwise(f"{name} start", value, widened, self._outer[name])

    def _step(
        self, t: int, shared: Mapping[str, str], held: Mapping[str, str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        """One copy of the body. Returns the memories after it, and its outputs."""
        if self._lengths:
            self._running = self._runs[t]

        def frame(stem: str, shape: Shape, sequence: str) -> str:
            taken = self._op(stem, "take", sequence, self._constant(f"{stem} time", t), axis=self._axis)
            if not self._lengths:
                return taken
            return self._masked(f"{stem} clean", shape, taken, self._stand_in(sequence, frame=shape))

        def memory(stem: str, shape: Shape, now: str, start: str) -> str:
            return self._masked(stem, shape, now, self._stand_in(start))

        here = {**shared, **held}
        if self._lengths:
            here |= {
                n: self._leafwise(f"{n} clean[{t}]", self._value(n, t), memory, now, self._starts[n])
                for n, now in held.items()
            }
        here |= {n: self._leafwise(f"{n}[{t}]", self._value(n, t), frame, self._outer[n]) for n in self._having("step")}

        def local(source: str) -> str:
            return here[node_of(source)] + source.removeprefix(node_of(source))

        for name, node in self._body.items():
            if node.op not in _SHARED and not node.traits.is_boundary:
                label = f"{node.label or name}[{t}]"
                here[name] = self._add(f"{name}_{t}", replace(edits.redirected(node, local), at=None, label=label))
                inner = join(self._path, name)
                self.nodes |= {
                    here[name] + p.removeprefix(inner): self._document.nodes[p] for p in self._document.inside(inner)
                }
        following = {name: local(str(node.inputs[NEXT])) for name, node in self._having("memory").items()}
        outputs = {name: local(str(node.inputs[0])) for name, node in self._having("output").items()}
        if self._lengths:
            following = {
                n: self._leafwise(f"{n} after[{t}]", self._value(n, t), self._masked, s, held[n])
                for n, s in following.items()
            }
            outputs = {
                n: self._leafwise(f"masked[{t}]", self._value(n, t), self._masked, s) for n, s in outputs.items()
            }
        return following, outputs

    def _spared(self, name: str, source: str) -> str:
        """What all steps share, kept from the empty rows as `lowering/lengths.py` does it."""
        lowered, path = self._trace.lowered, join(self._path, name)
        variables = iter(leaves(lowered.feeds.get(path) or lowered.values[path]))

        def spared(stem: str, shape: Shape, leaf: str) -> str:
            if (var := next(variables)) in lowered.loops[self._path].by_row:
                return self._masked(stem, shape, leaf, self._stand_in(leaf), self._runs[0])
            if var.constant:
                return leaf
            return self._op(stem, "where", self._any_running, leaf, self._op(f"{stem} held", "stop_gradient", leaf))

        return self._leafwise(f"{name} shared", self._value(name), spared, source)

    def _stand_in(self, source: str, frame: Shape | None = None) -> str:
        """What a row computes on past its length: its first real frame or its start; an empty row, the longest's."""
        if (source, frame) not in self._stand_ins:
            stem, first = f"{source} stand-in", source
            for t in range(self._count if self._reverse else 1) if frame is not None else ():
                taken = self._op(f"{stem}[{t}]", "take", source, self._constant(f"{stem} time", t), axis=self._axis)
                first = self._masked(f"{stem} last", frame or (), taken, first, self._runs[t]) if t else taken
            rows = self._op(f"{stem} rows", "take", first, self._donors, axis=0)
            real = self._op(f"{stem} real", "where", self._any_running, rows, self._zero)
            self._stand_ins[source, frame] = self._op(stem, "stop_gradient", real)
        return self._stand_ins[source, frame]

    def _masked(self, stem: str, shape: Shape, source: str, after: str = "", running: str = "") -> str:
        rows = self._op(f"{stem} rows", "reshape", running or self._running, shape=[-1] + [1] * (len(shape) - 1))
        return self._op(stem, "where", rows, source, after or self._zero)

    def _stacked(self, name: str, frames: list[str]) -> str:
        def stack(stem: str, shape: Shape, *sources: str) -> str:
            axis = self._axis % (len(shape) + 1)
            thin = [*shape[:axis], 1, *shape[axis:]]
            parts = [self._op(f"{stem}[{t}]", "reshape", source, shape=thin) for t, source in enumerate(sources)]
            return self._op(stem, "concat", *parts, axis=axis)

        return self._leafwise(name.removeprefix(OUTPUT_PREFIX), self._value(name), stack, *frames)
