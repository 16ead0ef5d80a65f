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
    for step, times in applications(block):
        calls += times
        numbers += times * math.prod(step.output.shape) * (step.op.memory != "view")
        products += times * bool(own := multiply_adds_of(step))
        multiply_adds += times * own
    return Work(calls, numbers, products, multiply_adds)


def multiply_adds_of(step: Apply) -> int:
    """Of a product or a convolution. Other steps count as none."""
    cost = None if step.op.elementwise else step.op.cost
    return int(cost(step.output.shape, *(var.shape for var in step.inputs))) if cost else 0


def applications(block: Block, times: int = 1) -> Iterator[tuple[Apply, int]]:
    """Each with how often it runs."""
    for step in block.steps:
        match step:
            case Apply():
                yield step, times
            case Call():
                yield from applications(step.body, times)
            case Branch():
                yield from applications(step.then, times)
                yield from applications(step.otherwise, times)
            case Loop():
                yield from applications(step.body, times * step.count)
