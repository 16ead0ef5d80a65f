"""Runs a program step by step and keeps every value."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop, Origin, Var
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.run.footprint import require_room
from wiregrad.graph.errors import WiregradError

Times: TypeAlias = tuple[int, ...]
"""The time step of each enclosing loop, outermost first."""
Values: TypeAlias = dict[Var, Any]
Hook: TypeAlias = Callable[[Apply, Times, Callable[..., Any], list[Any]], Any]
"""Stands in for calling a kernel with its arguments, to watch it or to replace its result."""


class Run:
    """One execution. A kernel that fails leaves its value out, and so does every step that needed it."""

    def __init__(self, block: Block, arguments: Mapping[Var, Any], hook: Hook | None = None) -> None:
        require_room(block, next((value.itemsize for value in arguments.values() if hasattr(value, "itemsize")), 8))
        self.values: dict[Times, Values] = {(): dict(arguments)}
        self.failures: dict[Origin, str] = {}
        self._hook = hook
        # inf and NaN are results, which the editor points out.
        with np.errstate(all="ignore"):
            self._run(block, ())
        self.results: list[Any] = [self.values[()].get(var) for var in block.results]

    def require_success(self) -> None:
        """Raise the first failure, if there was any."""
        for origin, cause in self.failures.items():
            raise WiregradError(fault_text(origin.path, cause))

    def _run(self, block: Block, times: Times) -> None:
        values = self.values[times]
        for step, kernel, first, second in block.kernels:
            if kernel:
                assert isinstance(step, Apply)
                try:
                    # Spelled out, because most steps are small and this is all the time that they take.
                    if first and not self._hook:
                        values[step.output] = kernel(values[first], values[second]) if second else kernel(values[first])
                    else:
                        arguments = [values[var] for var in step.inputs]
                        values[step.output] = (
                            self._hook(step, times, kernel, arguments) if self._hook else kernel(*arguments)
                        )
                except Exception as error:
                    self._note_failure(step, error, times)
            elif isinstance(step, Call):
                self._enter(step.body, step.inputs, step.outputs, times)
            elif isinstance(step, Branch):
                if step.inputs[0] in values:
                    arm = step.then if values[step.inputs[0]] else step.otherwise
                    self._enter(arm, step.inputs[1:], step.outputs, times)
            elif isinstance(step, Loop):
                self._loop(step, times)

    def _note_failure(self, step: Apply, error: Exception, times: Times) -> None:
        """A step that lacks an input is not at fault itself."""
        if all(var in self.values[times] for var in step.inputs):
            cause = "there is not enough memory" if isinstance(error, MemoryError) else str(error) or repr(error)
            when = f" (time step {', '.join(map(str, times))})" if times else ""
            self.failures.setdefault(step.origin, cause + when)

    def _enter(self, block: Block, inputs: Iterable[Var], outputs: Iterable[Var], times: Times) -> None:
        values = self.values[times]
        values.update(_passed(values, inputs, block.params))
        self._run(block, times)
        values.update(_passed(values, block.results, outputs))

    def _loop(self, loop: Loop, times: Times) -> None:
        outer, body = self.values[times], loop.body
        carried, tapes, constants = (
            _passed(outer, inputs, params)
            for inputs, params in zip(loop.split(loop.inputs), loop.split(body.params), strict=True)
        )
        if loop.tapes and not tapes:
            return
        order = range(min(map(len, tapes.values()), default=loop.count))
        visited: list[Values] = []
        for t in reversed(order) if loop.reverse else order:
            # The forward and the backward loop share each step's values, which is where the editor reads them.
            values = self.values.setdefault((*times, t), {})
            values |= carried | {frame: tape[t] for frame, tape in tapes.items()} | constants
            self._run(body, (*times, t))
            visited.append(values)
            carried = _passed(values, body.results[: loop.carries], body.params[: loop.carries])
            if loop.until and loop.until not in values:
                return
            if loop.until and values[loop.until]:
                break
        outer.update(_passed(carried, body.params[: loop.carries], loop.outputs[: loop.carries]))
        in_time_order = visited[::-1] if loop.reverse else visited
        for frame, tape in zip(body.results[loop.carries :], loop.outputs[loop.carries :], strict=True):
            if all(frame in values for values in visited):
                outer[tape] = [values[frame] for values in in_time_order]


def _passed(values: Values, origins: Iterable[Var], destinations: Iterable[Var]) -> Values:
    return {to: values[var] for var, to in zip(origins, destinations, strict=True) if var in values}
