"""Recurrent groups, for the frameworks that have their own autodiff."""

from collections.abc import Callable
from typing import Any

from wiregrad.engine.export.code import tuple_text
from wiregrad.engine.export.framework import Scope, leaf_texts, leafwise
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ir.tuples import leaves, mapped
from wiregrad.engine.lowering.kinds.group import RECORDS
from wiregrad.engine.lowering.memories import signature, where_to_measure
from wiregrad.engine.ops import OPS
from wiregrad.graph.node import LENGTHS, NEXT, id_of, join


class LoopParts:
    """What both frameworks need to know of a loop, and the lines of a time step that they write alike."""

    def __init__(self, code: Scope, params: dict[str, str]) -> None:
        self.code, self.params, path = code, params, code.scope
        settings = check_settings("", OPS["recurrent"].settings, code.nodes[path].settings, RECORDS)
        self.axis, self.reverse = settings["axis"], settings["reverse"]
        self.lengths = code.lengths = "" if join(path, LENGTHS) in code.nodes else params.get(LENGTHS, "")
        self.memories, self.untils = code.inner(path, "memory"), code.inner(path, "until")
        self.outputs = [inner for inner in code.results() if inner not in self.memories]
        self._given = dict(pair for port, name in params.items() for pair in leaf_texts(self._outside(port), name))
        sequences = code.inner(path, "step")
        timed = [
            text for inner in sequences for _, text in leaf_texts(self._outside(id_of(inner)), params[id_of(inner)])
        ]
        self.count = f"{timed[0]}.shape[{self.axis}]" if timed else str(settings["steps"])
        needed = code.plan([*self.outputs, *self.untils, *(code.source(inner, NEXT) for inner in self.memories)])
        self.sequences = [inner for inner in sequences if inner in needed]
        self._read = [inner for inner in self.memories if inner in needed]
        self._ports = [inner for inner in code.inner(path, "port") if inner in needed]
        code.texts |= {inner: params[id_of(inner)] for inner in self._ports}
        self.stand_ins: dict[str, str] = {}
        """What a row that has ended computes on, for each sequence and memory."""
        self._kept: dict[str, str] = {}
        self.running = code.names.fresh("running") if self.lengths else ""

    def _outside(self, port: str) -> Any:
        return self.code.values[self.code.source(self.code.scope, port)]

    def sizes(self, shape: Shape) -> str:
        places = [where_to_measure(size, self._given) for size in shape]
        pairs = zip(shape, places, strict=True)
        return tuple_text(f"{self._given[place[0]]}.shape[{place[1]}]" if place else str(size) for size, place in pairs)

    def start(self, full: Callable[[str, float], str]) -> None:
        """Write the first values of the memories, and the stand-ins for padding."""
        code = self.code
        for inner in self.memories:
            code.path, memory = inner, code.values[inner]
            if (given := self.params.get(id_of(inner))) is None:
                assert isinstance(memory, Var)
                code.assign(inner, full(self.sizes(memory.shape), float(code.nodes[inner].settings["start"])))
                continue
            pairs = mapped(lambda start, held: [start, held], self._outside(id_of(inner)), memory)
            code.texts[inner] = given
            if any(_must_grow(*pair) for pair in leaves(pairs)):
                # Under a new name, because the next memory's sizes may be read from the old one.
                code.assign(inner, leafwise(memory, self._broadcast, given))
        self._kept = {inner: code.texts[inner] for inner in self.memories}
        if self.lengths:
            self._prepare_stand_ins()
        code.path = code.scope

    def _prepare_stand_ins(self) -> None:
        code, by_row = self.code, self.code.model.lowered.loops[self.code.scope].by_row
        for inner in (*self.sequences, *self._read):
            code.path, name = inner, self._kept.get(inner) or self.params[id_of(inner)]
            self.stand_ins[inner] = code.names.fresh(f"{name}_stand_in")
            spell = self._start if inner in self._kept else self._first_frames
            code.write(f"{self.stand_ins[inner]} = {leafwise(code.values[inner], spell, name)}")
        for inner in self._ports:
            code.path, port = inner, code.values[inner]
            if not by_row.isdisjoint(leaves(port)):
                text = leafwise(port, lambda var, x: self._filled(var, x) if var in by_row else x, code.texts[inner])
                code.assign(inner, text)

    def _filled(self, _: Var, x: str) -> str:
        return f"filled({x}, {self.lengths})"

    def _start(self, memory: Var, start: str) -> str:
        return self.code.spelled("stop_gradient", {}, [self._filled(memory, start)])

    def _first_frames(self, _: Var, sequence: str) -> str:
        return f"stand_in({sequence}, {self.lengths}, {self.axis}{', reverse=True' * self.reverse})"

    @property
    def plain_ports(self) -> list[str]:
        return [self.code.texts[inner] for inner in self._ports]

    @property
    def carried(self) -> list[str]:
        """The variables that go from step to step."""
        return list(self._kept.values())

    def _broadcast(self, memory: Var, start: str) -> str:
        library = self.code.library
        return f"{library}.broadcast_to({start}, {library}.broadcast_shapes({start}.shape, {self.sizes(memory.shape)}))"

    def step(self, time: str, frame_of: Callable[[str], str]) -> tuple[list[str], list[str]]:
        """Write one time step. Gives the expressions for its outputs, and for what is `carried` after it."""
        code = self.code
        if self.lengths:
            code.write(f"{self.running} = {time} < {self.lengths}")
        for inner in self.sequences:
            code.path, frame = inner, frame_of(inner)
            code.texts[inner] = frame
            if self.lengths or not frame.isidentifier():
                code.assign(inner, self.masked(inner, frame, self.stand_ins.get(inner)))
        for inner in self._read if self.lengths else ():
            code.path = inner
            code.assign(inner, self.masked(inner, self._kept[inner], self.stand_ins[inner]))
        if code.needs_key(code.scope):
            code.key = f"(*key, {f'{self.count} - 1 - {time}' if self.reverse else time})"
        code.compute()
        code.path = code.scope
        outputs = [self.masked(inner, code.texts[inner], None) for inner in self.outputs]
        following = [self.masked(m, code.texts[code.source(m, NEXT)], self._kept[m]) for m in self.memories]
        code.texts |= self._kept
        return outputs, following

    def masked(self, inner: str, value: str, after: str | None) -> str:
        if not self.running:
            return value
        form = self.code.values[inner]
        if after is None:
            return leafwise(form, lambda _, x: f"while_running({self.running}, {x}, 0)", value)
        return leafwise(form, lambda _, x, y: f"while_running({self.running}, {x}, {y})", value, after)

    @property
    def reads_time(self) -> bool:
        return bool(self.lengths) or self.code.needs_key(self.code.scope)


def _must_grow(start: Var, memory: Var) -> bool:
    return signature(start) != signature(memory)
