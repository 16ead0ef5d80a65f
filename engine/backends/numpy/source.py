"""Prints an optimised program as one Python function. Its names are all our own, and its only text is the ops'."""

import ast
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from wiregrad.engine.ir.kernels import kernel_source
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Apply, Block, Branch, Loop, Var
from wiregrad.engine.ir.shapes import same_shape

_SMALL_PRODUCT = 1 << 16
_LARGE = 1 << 12


class Printer:
    def __init__(self, dtype: np.dtype[Any], constants: Mapping[Var, Any]) -> None:
        self.globals: dict[str, Any] = {}
        self._dtype, self._constants = dtype, constants
        self._lines: list[str] = []
        self._depth = 1
        self._numbers = count()
        self._arrays: dict[Var, str] = {}

    def function(
        self, block: Block, arguments: Sequence[Var], weights: Mapping[Var, Any], buffers: Sequence[Any]
    ) -> str:
        """`step(*arguments)` returns the first result, and writes the others into the buffers."""
        self._arrays |= {var: self._global(array) for var, array in weights.items()}
        names = [self._name(var, []) for var in arguments]
        into: dict[Var, str] = {}
        targets = [self._global(buffer) for buffer in buffers]
        for var, target in zip(block.results[1:], targets, strict=True):
            into.setdefault(var, target)
        self._steps(block, into)
        for var, target in zip(block.results[1:], targets, strict=True):
            if self._arrays.get(var) != target:
                self._write(f"{target}[...] = {self._array(var)}")
        self._write(f"return {self._array(block.results[0])}")
        return "\n".join([f"def step({', '.join(names)}):", *self._lines])

    def _write(self, line: str) -> None:
        self._lines.append(" " * self._depth + line)

    def _global(self, value: Any) -> str:
        name = f"k{len(self.globals)}"
        self.globals[name] = value
        return name

    def _fresh(self, spare: list[str]) -> str:
        return spare.pop() if spare else f"v{next(self._numbers)}"

    def _name(self, var: Var, spare: list[str]) -> str:
        self._arrays[var] = self._fresh(spare)
        return self._arrays[var]

    def _array(self, var: Var) -> str:
        if var in self._arrays:
            return self._arrays[var]
        value = self._constants[var]
        # NumPy would convert a Python number anew at each call.
        self._arrays[var] = self._global(np.array(value, self._dtype) if type(value) is float else value)
        return self._arrays[var]

    def _steps(self, block: Block, into: Mapping[Var, str], also_read: Sequence[Var] = ()) -> None:
        """A variable is used again once its value has been read for the last time, and so is an array that we own."""
        last = {var: step for step in block.steps for var in step.inputs}
        kept = {*block.params, *block.results, *also_read}
        owned = {step.output for step in block.steps if isinstance(step, Apply) and _makes_floats(step)} - kept
        for step in block.steps:
            if not isinstance(step, Apply) or step.op.memory != "new":
                owned.difference_update(step.inputs)
        spare: list[str] = []
        for step in block.steps:
            dying = [var for var in dict.fromkeys(step.inputs) if last[var] is step and var not in kept]
            match step:
                case Apply():
                    self._apply(step, into.get(step.output), [var for var in dying if var in owned], spare)
                case Branch():
                    self._branch(step)
                case Loop():
                    self._loop(step)
            for var in dying:
                if (name := self._arrays.pop(var, "")).startswith("v"):
                    if math.prod(var.shape) >= _LARGE:
                        self._write(f"{name} = None")
                    spare.append(name)

    def _apply(self, step: Apply, target: str | None, reusable: Sequence[Var], spare: list[str]) -> None:
        op, output = step.op, step.output
        if target and op.ufunc and output.ndim:
            self._write(self._expression(step, target))
            self._arrays[output] = target
        else:
            fitting = (
                var for var in reusable if output.ndim and op.elementwise and same_shape(var.shape, output.shape)
            )
            text = self._expression(step, next(map(self._array, fitting), None))
            self._write(f"{self._name(output, spare)} = {text}")

    def _expression(self, step: Apply, target: str | None) -> str:
        operands, name = [self._array(var) for var in step.inputs], step.op.name
        if name == "matmul" and all(var.ndim <= 2 and math.prod(var.shape) <= _SMALL_PRODUCT for var in step.inputs):
            return f"{operands[0]}.dot({operands[1]}{f', {target}' if target else ''})"
        if target and (ufunc := step.op.ufunc):
            self.globals[f"np_{ufunc}"] = getattr(np, ufunc)
            return f"np_{ufunc}({', '.join(operands)}, {target})"
        if name == "relu" and step.output.ndim:
            return f"np.maximum({operands[0]}, {self._global(np.zeros((), self._dtype))}, out={target})"
        return _template(step.op, tuple(step.settings.items()), len(operands)).format(*operands)

    def _nested(self, block: Block, also_read: Sequence[Var] = ()) -> list[str]:
        """Write a block one level in, and give its results."""
        self._steps(block, {}, also_read)
        return [self._array(var) for var in (*block.results, *also_read)]

    def _assign(self, names: Sequence[str], values: Sequence[str]) -> None:
        self._write(f"{', '.join(names)} = {', '.join(values)}" if names else "pass")

    def _branch(self, branch: Branch) -> None:
        outputs = [self._name(var, []) for var in branch.outputs]
        for head, arm in ((f"if {self._array(branch.inputs[0])}:", branch.then), ("else:", branch.otherwise)):
            self._write(head)
            self._depth += 1
            self._assign(outputs, self._nested(arm))
            self._depth -= 1

    def _loop(self, loop: Loop) -> None:
        (firsts, tapes, _), (carries, frames, _) = loop.split(loop.inputs), loop.split(loop.body.params)
        starts, sources = [*map(self._array, firsts)], [self._array(tape) + "[::-1]" * loop.reverse for tape in tapes]
        carried = [self._name(var, []) for var in carries]
        filled = [self._name(var, []) for var in loop.outputs[loop.carries :]]
        self._assign([*carried, *filled], [*starts, *["[]"] * len(filled)])
        names = "".join(f"{self._name(var, [])}, " for var in frames)
        self._write(f"for {names}in zip({', '.join(sources)}):" if tapes else f"for _ in range({int(loop.count)}):")
        self._depth += 1
        results = self._nested(loop.body, [loop.until] if loop.until else [])
        stop = [self._fresh([])] if loop.until else []
        for tape, frame in zip(filled, results[loop.carries :], strict=False):
            self._write(f"{tape}.append({frame})")
        self._assign([*carried, *stop], [*results[: loop.carries], *results[len(results) - len(stop) :]])
        if stop:
            self._write(f"if {stop[0]}: break")
        self._depth -= 1
        for tape in filled if loop.reverse else ():
            self._write(f"{tape}.reverse()")
        self._arrays.update(zip(loop.outputs, carried, strict=False))


def _makes_floats(step: Apply) -> bool:
    return step.op.memory == "new" and step.output.dtype == "float"


@lru_cache(maxsize=4096)
def _template(op: Op, settings: tuple[tuple[str, Any], ...], inputs: int) -> str:
    return ast.unparse(kernel_source(op, dict(settings), [ast.Name(f"{{{index}}}") for index in range(inputs)]))
