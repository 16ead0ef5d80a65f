"""Writes one function as LLVM text. Each value is a vector, or a single number that counts for all lanes."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

KINDS = {np.dtype("float32"): "float", np.dtype("float64"): "double", np.dtype("int64"): "i64", np.dtype(bool): "i1"}
_IN_NAMES = {"float": "f32", "double": "f64"}


class Value(NamedTuple):
    text: str
    kind: str
    lanes: int = 1

    @property
    def type(self) -> str:
        return type_of(self.kind, self.lanes)

    @property
    def is_float(self) -> bool:
        return self.kind in _IN_NAMES

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


Term: TypeAlias = Value | float


def type_of(kind: str, lanes: int) -> str:
    return kind if lanes == 1 else f"<{lanes} x {kind}>"


def number(x: Any, kind: str) -> Value:
    if kind not in _IN_NAMES:
        return Value(str(int(x)), kind)
    exact = float(np.float32(x) if kind == "float" else x)
    return Value(f"0x{struct.pack('>d', exact).hex()}", kind)


class Code:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._variables: list[str] = []
        self._declared: dict[str, None] = {}

    def function(self, parameters: str, result: Value) -> str:
        head = [*self._declared, f"define {result.type} @NAME({parameters}) #0 {{", *self._variables]
        wide = 'attributes #0 = { nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }'
        return "\n".join([*head, *self._lines, f"ret {result}", "}", wide])

    def write(self, line: str) -> None:
        self._lines.append(line)

    def let(self, text: str, kind: str, lanes: int = 1) -> Value:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {text}")
        return Value(name, kind, lanes)

    def variable(self, start: Value) -> Value:
        """One that can be set again. LLVM keeps it in registers."""
        name = f"%s{len(self._variables)}"
        self._variables.append(f"{name} = alloca {start.type}")
        self.set(variable := start._replace(text=name), start)
        return variable

    def get(self, variable: Value) -> Value:
        return self.let(f"load {variable.type}, ptr {variable.text}", variable.kind, variable.lanes)

    def set(self, variable: Value, value: Value) -> None:
        self.write(f"store {value}, ptr {variable.text}")

    @contextmanager
    def loop(self, start: Term, stop: Term) -> Iterator[Value]:
        """It takes at least one turn."""
        counter, label = self.variable(self.alike(start, kind="i64")[0]), f"loop{len(self._lines)}"
        self._lines += [f"br label %{label}", f"{label}:"]
        yield (turn := self.get(counter))
        self.set(counter, following := self.op("add", turn, 1))
        self.write(f"br {self.compare('slt', following, stop)}, label %{label}, label %{label}.end")
        self.write(f"{label}.end:")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        label = f"when{len(self._lines)}"
        self._lines += [f"br {condition}, label %{label}, label %{label}.end", f"{label}:"]
        yield
        self._lines += [f"br label %{label}.end", f"{label}.end:"]

    def spread(self, x: Value, lanes: int) -> Value:
        if x.lanes == lanes:
            return x
        if not x.text.startswith("%"):
            return Value(f"splat ({x})", x.kind, lanes)
        first = self.let(f"insertelement {type_of(x.kind, lanes)} poison, {x}, i32 0", x.kind, lanes)
        return self.let(f"shufflevector {first}, {first.type} poison, <{lanes} x i32> zeroinitializer", x.kind, lanes)

    def resized(self, x: Value, lanes: int, first: int = 0) -> Value:
        """So many of its lanes from the `first` on. Any that it lacks hold anything."""
        if x.lanes in (1, lanes):
            return x
        if lanes == 1:
            return self.let(f"extractelement {x}, i32 {first}", x.kind)
        picks = ", ".join(f"i32 {lane if lane < x.lanes else 'poison'}" for lane in range(first, first + lanes))
        return self.let(f"shufflevector {x}, {x.type} poison, <{lanes} x i32> <{picks}>", x.kind, lanes)

    def alike(self, *terms: Term, kind: str = "", lanes: int = 1) -> list[Value]:
        kind = kind or next(term.kind for term in terms if isinstance(term, Value))
        values = [term if isinstance(term, Value) else number(term, kind) for term in terms]
        return [self.spread(value, max(lanes, *(each.lanes for each in values))) for value in values]

    def op(self, instruction: str, a: Term, b: Term) -> Value:
        left, right = self.alike(a, b)
        return self.let(f"{instruction} {left}, {right.text}", left.kind, left.lanes)

    def compare(self, test: str, a: Term, b: Term) -> Value:
        left, right = self.alike(a, b)
        return self.let(f"{'fcmp' if left.is_float else 'icmp'} {test} {left}, {right.text}", "i1", left.lanes)

    def select(self, condition: Value, a: Term, b: Term) -> Value:
        yes, no = self.alike(a, b, lanes=condition.lanes)
        return self.let(f"select {self.spread(condition, yes.lanes)}, {yes}, {no}", yes.kind, yes.lanes)

    def convert(self, instruction: str, x: Value, kind: str) -> Value:
        return self.let(f"{instruction} {x} to {type_of(kind, x.lanes)}", kind, x.lanes)

    def call(self, name: str, arguments: Sequence[Value], lanes: int) -> Value:
        result = type_of(arguments[0].kind, lanes)
        self._declared[f"declare {result} @{name}({', '.join(each.type for each in arguments)})"] = None
        return self.let(f"call {result} @{name}({', '.join(map(str, arguments))})", arguments[0].kind, lanes)

    def intrinsic(self, name: str, *terms: Term) -> Value:
        _, kind, lanes = (values := self.alike(*terms))[0]
        return self.call(f"llvm.{name}.{f'v{lanes}' * (lanes > 1)}{_IN_NAMES[kind]}", values, lanes)

    def lanes_of(self, x: Value) -> list[Value]:
        return [self.resized(x, 1, lane) for lane in range(x.lanes)]

    def vector_of(self, parts: Sequence[Value]) -> Value:
        vector = Value("poison", parts[0].kind, len(parts))
        for lane, part in enumerate(parts if len(parts) > 1 else ()):
            vector = self.let(f"insertelement {vector}, {part}, i32 {lane}", vector.kind, vector.lanes)
        return vector if len(parts) > 1 else parts[0]

    def at(self, pointer: Value, kind: str, offset: Value | int) -> Value:
        if not offset:
            return pointer
        return self.let(f"getelementptr {_stored(kind)}, {pointer}, {self.alike(offset, kind='i64')[0]}", "ptr")

    def load(self, pointer: Value, kind: str, lanes: int = 1) -> Value:
        value = self.let(f"load {type_of(_stored(kind), lanes)}, {pointer}, align 1", _stored(kind), lanes)
        return self.compare("ne", value, 0) if kind == "i1" else value

    def store(self, value: Value, pointer: Value) -> None:
        self.write(f"store {self.convert('zext', value, 'i8') if value.kind == 'i1' else value}, {pointer}, align 1")


def _stored(kind: str) -> str:
    return "i8" if kind == "i1" else kind
