"""How much memory a pass will take, worked out from its shapes before anything is allocated.

The interpreter keeps every value of every time step, so the footprint is their sum.
"""

import math
from collections import Counter
from weakref import WeakKeyDictionary

from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError

_ALWAYS_ALLOWED = 1024
_BYTES_PER_VALUE = 100
"""Python's own record of a value, which is nearly all that a long loop of scalars takes."""

_totals: WeakKeyDictionary[Block, dict[int, int]] = WeakKeyDictionary()
"""By the size of a number. A check or a plot runs one block thousands of times."""


class PassTooLarge(WiregradError):
    def __init__(self, by_node: Counter[str]) -> None:
        self.path = max(by_node, key=lambda path: (path != "", by_node[path]))
        """The node that takes the most; "" if there are only sources."""
        super().__init__(
            f"the whole pass needs {limits.in_gib(by_node.total())} GiB, over the limit of "
            f"{limits.pass_gib():g} GiB (set {limits.PASS_LIMIT_VARIABLE}, or see the editor's Options)"
        )


def require_room(block: Block, itemsize: int) -> None:
    """Refuse a pass that would take more than the limit."""
    totals = _totals.setdefault(block, {})
    if itemsize not in totals:
        totals[itemsize] = footprint(block, itemsize).total()
    if totals[itemsize] > max(_ALWAYS_ALLOWED, limits.pass_gib() * 2**30):
        raise PassTooLarge(footprint(block, itemsize))


def times_that_fit(block: Block, itemsize: int, room: float) -> int:
    """How many times as many rows a pass may be given than its shapes say, within so many bytes. At least 1."""
    return max(1, int(min(room, min(limits.chosen()) * 2**30) / max(1, _of_steps(block, itemsize).total())))


def footprint(block: Block, itemsize: int) -> Counter[str]:
    """The bytes that each node's steps take, by its path. The parameters come under ""."""
    taken = _of_steps(block, itemsize)
    taken[""] += sum(math.prod(var.shape) for var in block.params) * itemsize
    return taken


def _of_steps(block: Block, itemsize: int) -> Counter[str]:
    taken: Counter[str] = Counter()
    for step in block.steps:
        taken[step.origin.path] += _BYTES_PER_VALUE * len(step.outputs)
        match step:
            case Apply() if step.op.memory != "view":
                taken[step.origin.path] += math.prod(step.output.shape) * itemsize
            case Call():
                taken.update(_of_steps(step.body, itemsize))
            case Branch():
                then, otherwise = _of_steps(step.then, itemsize), _of_steps(step.otherwise, itemsize)
                taken.update(then if then.total() > otherwise.total() else otherwise)
            case Loop():
                # One that may end early counts in full: how early is known only once it has run.
                taken.update({path: size * step.count for path, size in _of_steps(step.body, itemsize).items()})
    return taken
