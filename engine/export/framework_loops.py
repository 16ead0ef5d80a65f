"""Recurrent groups, for the frameworks that have their own autodiff."""

from collections.abc import Callable
from typing import Any

from wiregrad.engine.export.code import tuple_text
from wiregrad.engine.export.framework import Scope, leaf_texts, leafwise
from wiregrad.engine.lowering.memories import where_to_measure
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.structure import LAYER
from wiregrad.engine.program import Var
from wiregrad.engine.settings import check_settings
from wiregrad.engine.shapes import Shape
from wiregrad.engine.trees import leaves, mapped
from wiregrad.graph.node import LENGTHS, NEXT, id_of, join


class LoopParts:
    """What both frameworks need to know of a loop, and the lines of a time step that they write alike."""

    def __init__(self, code: Scope, params: dict[str, str]) -> None:
        self.code, self.params, path = code, params, code.scope
        settings = check_settings("", OPS["recurrent"].settings, code.nodes[path].settings, [LAYER])
        self.axis, self.reverse = settings["axis"], settings["reverse"]
        self.lengths = None if join(path, LENGTHS) in code.nodes else params.get(LENGTHS)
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
        code.texts |= {inner: params[id_of(inner)] for inner in code.inner(path, "port")}
        self.stand_ins: dict[str, str] = {}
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
                code.write(f"{given} = {leafwise(memory, self._broadcast, given)}")
        for inner in self.sequences if self.lengths else ():
            code.path, sequence = inner, self.params[id_of(inner)]
            self.stand_ins[inner] = code.names.fresh(f"{sequence}_stand_in")
            spelled = leafwise(code.values[inner], lambda _, x: f"stand_in({x}, {self.lengths}, {self.axis})", sequence)
            code.write(f"{self.stand_ins[inner]} = {spelled}")
        code.path = code.scope

    def _broadcast(self, memory: Var, start: str) -> str:
        return f"{self.code.library}.broadcast_to({start}, {self.sizes(memory.shape)})"

    def step(self, time: str, frame_of: Callable[[str], str]) -> tuple[list[str], list[str]]:
        """Write one time step. Gives the expressions for its outputs, and for the memories after it."""
        code = self.code
        if self.lengths:
            code.write(f"{self.running} = {time} < {self.lengths}")
        for inner in self.sequences:
            code.path, frame = inner, frame_of(inner)
            code.texts[inner] = frame
            if self.lengths or not frame.isidentifier():
                code.assign(inner, self.masked(inner, frame, self.stand_ins.get(inner)))
        if code.needs_key(code.scope):
            code.key = f"(*key, {f'{self.count} - 1 - {time}' if self.reverse else time})"
        code.compute()
        code.path = code.scope
        outputs = [self.masked(inner, code.texts[inner], None) for inner in self.outputs]
        return outputs, [self.masked(m, code.texts[code.source(m, NEXT)], code.texts[m]) for m in self.memories]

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
    return start.shape != memory.shape or 1 in start.shape
