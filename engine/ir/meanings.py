"""Works out what each axis of each value means. A meaning chooses defaults and words, and changes no number."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from wiregrad.engine.ir.op import Meaning
from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop, Step, Var

Axes: TypeAlias = tuple[Meaning | None, ...]


class Meanings:
    """They flow from the data along the ops' lanes. The first that reaches an axis stays, but any axis
    may turn out to hold classes."""

    def __init__(self, steps: Iterable[Step], given: Mapping[Var, Axes]) -> None:
        self._known = dict(given)
        self._follow(steps)

    def __getitem__(self, var: Var) -> Axes:
        return self._known.get(var) or (None,) * var.ndim

    def _learn(self, var: Var, last: Axes) -> None:
        offered = ((None,) * var.ndim + last)[len(last) :]
        self._known[var] = tuple(
            new if new == "class" else known or new for known, new in zip(self[var], offered, strict=True)
        )

    def _follow(self, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case Apply():
                    self._apply(step)
                case Call():
                    self._enter(step.body, step.inputs, step.outputs)
                case Branch():
                    self._enter(step.then, step.inputs[1:], step.outputs)
                    self._enter(step.otherwise, step.inputs[1:], step.outputs)
                case Loop():
                    self._enter(step.body, step.inputs, step.outputs)
                    # A memory that starts as one number gets its axes from its `next`.
                    self._pass(step.body.results[: step.carries], step.body.params[: step.carries])

    def _apply(self, step: Apply) -> None:
        out = step.output
        for var, declared in zip((out, *step.inputs), step.op.meanings, strict=False):
            self._learn(var, declared)
        lanes = step.lanes
        for var, own in zip(step.inputs, lanes, strict=True):
            arriving = dict(zip(own or (), self[var], strict=False))
            self._learn(out, tuple(arriving.get(axis) for axis in range(out.ndim)))
        # An axis that is worked along but stays in its place, as in a softmax, still means the same.
        if lanes and lanes[0] and len(lanes[0]) == out.ndim:
            mixed = zip(self[step.inputs[0]], lanes[0], strict=True)
            self._learn(out, tuple(meaning if lane is None else None for meaning, lane in mixed))

    def _enter(self, block: Block, inputs: Sequence[Var], outputs: Sequence[Var]) -> None:
        self._pass(inputs, block.params)
        self._follow(block.steps)
        self._pass(block.results, outputs)

    def _pass(self, origins: Sequence[Var], destinations: Sequence[Var]) -> None:
        """A tape has the axes of its frames, after one of time."""
        for origin, destination in zip(origins, destinations, strict=True):
            self._learn(destination, ("time", *self[origin]))
