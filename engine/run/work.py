"""How much work a block is, from its shapes alone. Unlike a clock, that says the same in every run."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop

_SECONDS_A_CALL, _SECONDS_A_NUMBER, _SECONDS_A_MULTIPLY_ADD = 3e-6, 2e-9, 5e-11


class Work(NamedTuple):
    calls: int
    numbers: int
    """That the steps give."""
    products: int
    multiply_adds: int
    """Of the products."""

    def seconds(self, times_the_rows: float = 1, passes: float = 1) -> float:
        """Roughly, on one core, for so many times its rows in so many passes."""
        arithmetic = self.numbers * _SECONDS_A_NUMBER + self.multiply_adds * _SECONDS_A_MULTIPLY_ADD
        return passes * self.calls * _SECONDS_A_CALL + times_the_rows * arithmetic


def work_of(block: Block) -> Work:
    calls = numbers = products = multiply_adds = 0
    for step, times in _applications(block, 1):
        calls += times
        numbers += times * math.prod(step.output.shape) * (step.op.memory != "view")
        if step.op.cost and not step.op.elementwise:
            products += times
            multiply_adds += times * step.op.cost(step.output.shape, *(var.shape for var in step.inputs))
    return Work(calls, numbers, products, multiply_adds)


def _applications(block: Block, times: int) -> Iterator[tuple[Apply, int]]:
    for step in block.steps:
        match step:
            case Apply():
                yield step, times
            case Call():
                yield from _applications(step.body, times)
            case Branch():
                yield from _applications(step.then, times)
                yield from _applications(step.otherwise, times)
            case Loop():
                yield from _applications(step.body, times * step.count)
