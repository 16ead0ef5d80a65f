"""Where the time of a forward and a backward pass goes."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wiregrad.engine.ir.program import Apply
from wiregrad.engine.run.interpret import Run, Times
from wiregrad.engine.run.trace import Plan
from wiregrad.graph.document import Document
from wiregrad.graph.node import scope_of


@dataclass(frozen=True)
class Timing:
    """Seconds spent in a node's kernels. A group's include its contents'."""

    path: str
    forward: float
    backward: float
    calls: int
    """How often it ran forward: once for each time step inside a loop."""


def profile(document: Document) -> list[Timing]:
    """The nodes that ran, slowest first."""
    plan = Plan(document)
    arguments = plan.lowered.arguments(document)
    seconds: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    visits: dict[str, set[Times]] = defaultdict(set)

    def timed(step: Apply, times: Times, kernel: Callable[..., Any], operands: list[Any]) -> Any:
        start = time.perf_counter()
        result = kernel(*operands)
        seconds[step.origin.path][step.origin.backward] += time.perf_counter() - start
        visits[step.origin.path].add(times)
        return result

    Run(plan.block, arguments)  # The first call of a kernel pays for NumPy's start-up.
    Run(plan.block, arguments, timed)
    totals: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for path, (forward, backward) in seconds.items():
        depth = min(map(len, visits[path]))
        visits[path] = {times for times in visits[path] if len(times) == depth}
        while path:
            totals[path] = [totals[path][0] + forward, totals[path][1] + backward]
            path = scope_of(path)
    # An output only hands a value on, and is no node in a file.
    timings = [
        Timing(path, forward, backward, len(visits[path]) or 1)
        for path, (forward, backward) in totals.items()
        if document.nodes[path].op != "output"
    ]
    return sorted(timings, key=lambda timing: -timing.forward - timing.backward)
