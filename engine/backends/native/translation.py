"""Writes a program's steps as statements, for the shapes that its inputs have. What cannot be traced calls NumPy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.backends.native import convolution
from wiregrad.engine.backends.native.listing import Jump, Label, Statement, current
from wiregrad.engine.backends.native.tensors import Tensor, Untraceable, shape_of, tensor
from wiregrad.engine.backends.native.tracing import NP, in_numpy, tensors_in, traced_kernel, with_tensors
from wiregrad.engine.ir.program import Apply, Block, Branch, Loop, Var
from wiregrad.graph.errors import WiregradError

_KERNELS: dict[str, Callable[..., Any]] = {
    "as_float": tensor,
    "either": lambda a, b: (a != 0) | (b != 0),
    "conv1d": convolution.convolve,
    "conv2d": convolution.convolve,
    "kernel_gradient": convolution.kernel_gradient,
    "image_gradient": convolution.image_gradient,
    "conv_transpose2d": convolution.transposed,
}
CANNOT_TRACE = (TypeError, AttributeError, ValueError, LookupError, ArithmeticError, NotImplementedError, WiregradError)
"""Each is what NumPy would raise too, or else what a stand-in lacks."""


class _Cut(NamedTuple):
    """The tape of a loop that may end early. Only another loop can read it."""

    frames: Any
    length: Tensor


def frame_of(tape: Any, turn: Tensor) -> Any:
    def frame(whole: Tensor) -> Tensor:
        shift = turn * whole.view.strides[0]
        return Tensor(
            whole[0].view._replace(shift=(shift + Tensor(whole.view.shift) if whole.view.shift else shift).view)
        )

    return with_tensors(tape, frame)


def variable(start: Tensor) -> Tensor:
    """One that the next loop changes."""
    (twin := start.copy()).view.buffer.depth += 1
    return twin


@contextmanager
def repeated(count: Any) -> Iterator[tuple[Tensor, Label, Callable[[], None]]]:
    """Gives the number of turns begun before this one, the label past the loop, and what places the loop."""
    listing, top, end = current(), Label(), Label()
    turns = variable(tensor(0, np.int64))
    with listing.nested() as body:
        listing.add(Jump(end, unless=(turns < count).view))
        yield turns, end, lambda: listing.add(top, *body, Jump(top), end)


class Translator:
    def __init__(self, dtype: np.dtype[Any], go_on: Callable[[], None]) -> None:
        self._dtypes: dict[str, Any] = {"float": dtype, "int": np.int64, "bool": bool}
        self._go_on = go_on

    def block(self, block: Block, arguments: Sequence[Any], also: Sequence[Var] = ()) -> list[Any]:
        values = dict(zip(block.params, arguments, strict=True))
        for step in block.steps:
            self._go_on()
            inputs = [values[var] for var in step.inputs]
            match step:
                case Apply():
                    values[step.output] = self._apply(step, inputs)
                case Branch():
                    values.update(zip(step.outputs, self._branch(step, inputs), strict=True))
                case Loop():
                    values.update(zip(step.outputs, self._loop(step, inputs), strict=True))
        return [values[var] for var in (*block.results, *also)]

    def _apply(self, step: Apply, inputs: list[Any]) -> Any:
        op, settings = step.op, step.settings
        if any(isinstance(value, _Cut) for value in inputs):
            raise Untraceable("its shape depends on when a loop ends")
        with suppress(*CANNOT_TRACE):
            if op.name in _KERNELS and tensors_in(inputs):
                return _KERNELS[op.name](*inputs, **settings)
            return traced_kernel(op, settings, len(inputs))(*inputs)
        if step.output.dtype == "other":
            raise Untraceable("it gives no array")
        shapes = [
            var.shape if var.dtype == "other" else shape_of(x) for var, x in zip(step.inputs, inputs, strict=True)
        ]
        shape = tuple(map(int, op.shape(*shapes, **settings)))
        return in_numpy(step.kernel, inputs, shape, self._dtypes[step.output.dtype])

    def _held(self, var: Var, value: Any) -> Any:
        """As stand-ins, so that it can be put somewhere. A tape is an array, and a key a tuple of whole numbers."""
        if isinstance(value, _Cut):
            raise Untraceable("its shape depends on when a loop ends")
        if isinstance(value, tuple):
            return tuple(self._held(var, member) for member in value)
        return None if value is None else tensor(value, self._dtypes.get(var.dtype))

    def _branch(self, branch: Branch, inputs: list[Any]) -> list[Any]:
        listing, (condition, *arguments), arms = current(), inputs, []
        if not isinstance(condition, Tensor):
            return self.block(branch.then if condition else branch.otherwise, arguments)
        truth = condition.reshape(()).astype(bool).copy()
        for arm in (branch.then, branch.otherwise):
            with listing.nested() as statements:
                arms.append((statements, [*map(self._held, branch.outputs, self.block(arm, arguments))]))
        either = [second if first is None else first for first, second in zip(arms[0][1], arms[1][1], strict=True)]
        outputs = with_tensors(either, lambda like: Tensor(listing.new(like.shape, like.dtype)))
        otherwise, end = Label(), Label()
        heads: list[list[Statement]] = [[Jump(otherwise, truth.view)], [Jump(end), otherwise]]
        for head, (statements, results) in zip(heads, arms, strict=True):
            listing.add(*head, *statements)
            for output, result in zip(outputs, results, strict=True):
                _assign(output, result)
        listing.add(end)
        return [*outputs]

    def _loop(self, loop: Loop, inputs: list[Any]) -> list[Any]:
        listing, (firsts, given, constants) = current(), loop.split(inputs)
        carries = with_tensors([*map(self._held, loop.inputs, firsts)], variable)
        cuts = [tape for tape in given if isinstance(tape, _Cut)]
        tapes = [*map(self._held, loop.inputs[loop.carries :], (getattr(tape, "frames", tape) for tape in given))]
        most = min((len(tape) for tape in tensors_in(tapes)), default=int(loop.count))
        count, outer = reduce(NP.minimum, (cut.length for cut in cuts), most), listing.depth
        if not most or (loop.until and loop.reverse):
            raise Untraceable("it has no steps, or ends early on its way back")
        with repeated(count) as (turns, end, place):
            turn = count - 1 - turns if loop.reverse else turns
            frames = [frame_of(tape, turn) for tape in tapes]
            results = self.block(loop.body, [*carries, *frames, *constants], [loop.until] if loop.until else [])
            goes_on = (tensor(results.pop()).reshape(()) == 0).copy() if loop.until else None
            results = [*map(self._held, loop.outputs, results)]
            with listing.at_depth(outer):
                filled = with_tensors(results[loop.carries :], lambda x: Tensor(listing.new((most, *x.shape), x.dtype)))
            for tape, frame in zip(filled, results[loop.carries :], strict=True):
                _assign(frame_of(tape, turn), frame)
            own = {each.view.buffer for each in tensors_in(carries)}
            following = with_tensors(results[: loop.carries], lambda x: x.copy() if x.view.buffer in own else x)
            for carry, value in zip(carries, following, strict=True):
                _assign(carry, value)
            turns[...] = turns + 1
            if goes_on is not None:
                listing.add(Jump(end, unless=goes_on.view))
        place()
        for each in (*tensors_in(carries), turns):
            each.view.buffer.depth = outer
        return [*carries, *(_Cut(tape, turns) if cuts or loop.until else tape for tape in filled)]


def _assign(target: Any, value: Any) -> None:
    if value is not None:
        for place, part in zip(tensors_in(target), tensors_in(value), strict=True):
            if place.shape != part.shape:
                raise Untraceable("its shape is not always the same")
            place[...] = part
