"""Loops and branches, and the recurrent layers that are loops."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from wiregrad.engine.importing.recording import Tensor, Unsupported, apply, current, inside, record, typed, wired
from wiregrad.engine.importing.tensors import Step
from wiregrad.engine.importing.words.arranging import chunks, cut, reshape, swap
from wiregrad.engine.ir.shapes import axis_of, resized, shape_text
from wiregrad.graph.node import LENGTHS, NEXT

Named: TypeAlias = Mapping[str, Tensor]
Function: TypeAlias = Callable[[Tensor], Tensor]


class Turn(NamedTuple):
    """What a body makes of one time step."""

    memories: Named
    outputs: Named
    until: Tensor | None = None


def loop(
    body: Callable[[Named], Turn],
    sequences: Named,
    starts: Named,
    axis: int = 0,
    reverse: bool = False,
    steps: int | None = None,
    lengths: Tensor | None = None,
) -> dict[str, Tensor]:
    """The outputs over time, and the last memories, by name. The body may read any tensor from outside."""
    recorded = current()
    ports = {
        name: wired(each) for name, each in {**sequences, **starts, **({LENGTHS: lengths} if lengths else {})}.items()
    }
    count = next((each.shape[axis_of(each.shape, axis)] for each in sequences.values()), steps or 0)
    if not count:
        raise Unsupported("no steps")
    outer, recorded.steps = recorded.steps, list[Step]()
    try:
        with inside(()):
            given = {name: _port("step", name, each, resized(each.shape, axis)) for name, each in sequences.items()}
            given |= {name: _port("memory", name, each, each.shape) for name, each in starts.items()}
            turn = body(given)
            for name, following in turn.memories.items():
                if following.shape != given[name].shape or not (memory := given[name].step):
                    raise Unsupported(f"a state that grows, to shape {shape_text(following.shape)}")
                memory.inputs = {NEXT: wired(following)}
            for name, each in turn.outputs.items():
                record("output", {0: each}, {}, name=name)
            if turn.until:
                record("until", {0: turn.until}, {})
        inner = recorded.steps
    finally:
        recorded.steps = outer
    settings = {"axis": axis, "reverse": reverse, "steps": None if sequences else steps}
    step = record("recurrent", ports, {name: value for name, value in settings.items() if value}, body=inner)
    shapes = {name: (*each.shape[:axis], count, *each.shape[axis:]) for name, each in turn.outputs.items()}
    return {
        name: Tensor(shapes.get(name, each.shape), each.dtype, step=step, output=name)
        for name, each in {**turn.outputs, **starts}.items()
    }


def _port(op: str, name: str, outside: Tensor, shape: tuple[int, ...]) -> Tensor:
    return Tensor(shape, outside.dtype, step=record(op, {}, {}, name=name))


def branch(condition: Tensor, then: Sequence[Tensor], otherwise: Sequence[Tensor]) -> list[Tensor]:
    """What only one arm needs runs only if that is taken, wherever it was recorded."""
    if [each.shape for each in then] != [each.shape for each in otherwise]:
        raise Unsupported("arms that give different shapes")
    flag = reshape(condition, ())
    steps = [record("if", dict(enumerate((flag, *pair))), {}) for pair in zip(then, otherwise, strict=True)]
    return [Tensor(each.shape, each.dtype, step=step) for each, step in zip(then, steps, strict=True)]


def _tanh(x: Tensor) -> Tensor:
    return apply("tanh", x)


def _sigmoid(x: Tensor) -> Tensor:
    return apply("sigmoid", x)


class Cell(NamedTuple):
    """With its weights as both formats have them: a row for each gate and unit."""

    kind: str
    gates: str
    """Their order, such as "ifgo" or "rzn"."""
    from_input: Tensor
    from_state: Tensor
    input_bias: Tensor | None = None
    state_bias: Tensor | None = None
    functions: Sequence[Function] = (_sigmoid, _tanh, _tanh)
    """For the gates, for what is new, and for an LSTM's output. A plain cell has only the first."""
    resets_last: bool = True
    peepholes: Mapping[str, Tensor] = {}
    projection: Tensor | None = None

    def stepper(self) -> Callable[[Named], dict[str, Tensor]]:
        """From x and the states to the next states. What does not change with time is prepared once."""
        from_input, from_state = swap(self.from_input), swap(self.from_state)
        projection, size = self.projection and swap(self.projection), self.from_input.shape[0] // len(self.gates)
        gate, new, out = (*self.functions, _tanh, _tanh)[:3]

        def parts(x: Tensor) -> dict[str, Tensor]:
            return dict(zip(self.gates, chunks(x, -1, size), strict=True))

        def named(name: str, x: Tensor) -> Tensor:
            if x.step and x.fixed is None:
                x.step.name = name
            return x

        def step(given: Named) -> dict[str, Tensor]:
            h = given["h"]
            own = apply("matmul", given["x"], from_input) + (self.input_bias or 0)
            recalled = apply("matmul", h, from_state) + (self.state_bias or 0)
            if self.kind == "RNN":
                return {"h": gate(own + recalled)}
            if self.kind == "GRU":
                a, b = parts(own), parts(recalled)
                reset, update = named("reset", gate(a["r"] + b["r"])), named("update", gate(a["z"] + b["z"]))
                if self.resets_last:
                    kept = reset * b["n"]
                else:
                    kept = apply("matmul", reset * h, cut(from_state, 1, -size, None))
                    kept = kept + (cut(self.state_bias, 0, -size, None) if self.state_bias else 0)
                return {"h": (1 - update) * named("candidate", new(a["n"] + kept)) + update * h}
            sums, c = parts(own + recalled), given["c"]

            def opened(letter: str, name: str, cell: Tensor) -> Tensor:
                return named(name, gate(sums[letter] + (self.peepholes[letter] * cell if self.peepholes else 0)))

            c = opened("f", "forget", c) * c + opened("i", "write", c) * named("candidate", new(sums["g"]))
            h = opened("o", "read", c) * out(c)
            return {"h": apply("matmul", h, projection) if projection else h, "c": c}

        return step

    def over(
        self, x: Tensor, starts: Named, axis: int, reverse: bool, lengths: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Gives `states`, and the last of each memory."""
        step = self.stepper()

        def body(given: Named) -> Turn:
            following = step(given)
            return Turn(following, {"states": following["h"]})

        found = loop(body, {"x": x}, starts, axis, reverse, lengths=lengths)
        return {name: typed(each, x.dtype) for name, each in found.items()}
