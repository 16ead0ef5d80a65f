"""Follows the rows of a batch through a program, to find the steps in which one row's result depends on another row."""

from collections.abc import Iterable, Mapping, Sequence

from wiregrad.engine.ir.lanes import level_with, regrouped
from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop, Step, Var


class Rows:
    """Errs on the safe side: a step that is not known to keep the rows apart counts as mixing them."""

    def __init__(self, steps: Sequence[Step], given: Mapping[Var, int]) -> None:
        """`given` has the axis that counts rows, for each value that comes with rows."""
        self.axes = dict(given)
        """The same for every value, at any depth. What is computed from mixed rows alone has no entry."""
        self.mixing: dict[Step, None] = {}
        """In the order in which they run."""
        self._count = next((var.shape[axis] for var, axis in given.items()), 1) or 1
        self._follow(steps)

    def _follow(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if any(var in self.axes for var in step.inputs):
                match step:
                    case Apply():
                        self._apply(step)
                    case Call():
                        self._enter(step, step.body, step.inputs)
                    case Branch():
                        self._enter(step, step.then, step.inputs[1:])
                        self._enter(step, step.otherwise, step.inputs[1:])
                    case Loop():
                        self._loop(step)

    def _apply(self, step: Apply) -> None:
        places = {
            self._regrouped(var, step.output) if step.op.lanes is regrouped else lanes[self.axes[var]]
            for var, lanes in zip(step.inputs, step.lanes, strict=True)
            if var in self.axes and lanes is not None
        }
        match list(places):
            case [int(axis)]:
                self.axes[step.output] = axis
            case [_, *_]:
                self.mixing[step] = None

    def _regrouped(self, x: Var, out: Var) -> int | None:
        """The rows may share an axis with what follows them, each row then being a run of positions."""
        level = level_with(out.shape, x.shape, self.axes[x])
        return next((axis for axis in level if out.shape[axis] % self._count == 0), None)

    def _enter(self, step: Step, block: Block, inputs: Sequence[Var]) -> None:
        self._pass(step, inputs, block.params)
        self._follow(block.steps)
        self._pass(step, block.results, step.outputs)

    def _loop(self, loop: Loop) -> None:
        body = loop.body
        for inputs, params, shift in zip(loop.split(loop.inputs), loop.split(body.params), (0, -1, 0), strict=True):
            self._pass(loop, inputs, params, shift)
        carries, known = body.params[: loop.carries], -1
        while known != (known := sum(carry in self.axes for carry in carries)):
            self._follow(body.steps)
            self._pass(loop, body.results[: loop.carries], carries)
        self._pass(loop, carries, loop.outputs[: loop.carries])
        self._pass(loop, body.results[loop.carries :], loop.outputs[loop.carries :], shift=1)

    def _pass(self, step: Step, origins: Sequence[Var], destinations: Sequence[Var], shift: int = 0) -> None:
        """`shift` is -1 from a tape to its frames, which mixes the rows if they are its time steps, and 1 back."""
        for origin, destination in zip(origins, destinations, strict=True):
            if origin in self.axes:
                axis = self.axes[origin] + shift
                if axis < 0 or self.axes.setdefault(destination, axis) != axis:
                    self.mixing[step] = None
