"""A loop whose rows end at different times.

A step computes on all rows, and what it gives for one that has ended is thrown away. The zero gradient that such a row
hands back must stay zero, so it must not meet an infinite slope. Hence the row repeats its first real step, and a row
with no steps at all repeats those of the longest.
"""

from collections.abc import Iterable, Mapping, Sequence

from wiregrad.engine.ir.program import Step, Var
from wiregrad.engine.ir.rows import Rows
from wiregrad.engine.ir.tuples import Tree
from wiregrad.engine.lowering.context import described
from wiregrad.engine.ops.lengths import fill_empty_rows, first_frames, gradient_if_any, time_mask
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.shape import expand
from wiregrad.engine.ops.tapes import unstack
from wiregrad.graph.errors import WiregradError, counted

MIXES_ROWS = (
    "it mixes rows that have ended with rows that go on. In a loop with 'lengths', each row must keep to itself: "
    "work along another axis, or do this after the loop"
)


class Lengths:
    def __init__(self, lengths: Tree[Var], steps: Var, count: int) -> None:
        if not isinstance(lengths, Var) or lengths.ndim != 1:
            raise WiregradError(f"'lengths' must be a vector with one entry for each row, not {described(lengths)}")
        self._lengths = lengths
        self.running = Var(lengths.shape, "running", constant=True, dtype="bool")
        """For each row, whether it has not yet reached its length."""
        self.tape = unstack(time_mask(lengths, steps, count=count), 0)
        self.tape.name = "running_by_step"
        self._by_rank: dict[int, Var] = {}
        self._stand_ins: dict[Var, Var] = {}
        self.starts: dict[Var, Var] = {}
        """For each memory, the parameter that holds its start."""

    def has_rows(self, value: Var) -> bool:
        return value.shape[:1] == self.running.shape

    def require_rows(self, value: Var, what: str) -> None:
        if not self.has_rows(value):
            rows = counted(self.running.shape[0], "row")
            raise WiregradError(f"'lengths' counts {rows}, but {what} has shape {described(value)}")

    def add_sequence(self, name: str, sequence: Var, frame: Var, axis: int, reverse: bool) -> None:
        self.require_rows(frame, f"a frame of '{name}'")
        self._stand_ins[frame] = stand_in = first_frames(sequence, self._lengths, axis=axis, reverse=reverse)
        stand_in.constant, stand_in.name = True, f"{name}_stand_in"

    def begin_body(self) -> None:
        self._by_rank, self.starts = {1: self.running}, {}

    def while_running(self, value: Var, after: Var | float) -> Var:
        """`value` in the rows that are still running, and `after` in those past their length."""
        if value.ndim not in self._by_rank:
            self._by_rank[value.ndim] = expand(self.running, axes=tuple(range(1, value.ndim)))
            self._by_rank[value.ndim].name = "running_rows"
        return where(self._by_rank[value.ndim], value, after)

    def frame(self, frame: Var) -> Var:
        return self.while_running(frame, self._stand_ins[frame])

    def memory(self, name: str, memory: Var) -> Var:
        if not self.has_rows(memory):
            return memory
        self.starts[memory] = Var(memory.shape, f"{name}_stand_in", constant=True)
        return self.while_running(memory, self.starts[memory])

    def filled(self, value: Var) -> Var:
        return fill_empty_rows(value, self._lengths)

    def gated(self, value: Var) -> Var:
        """If every row is empty there is no real step to repeat, and no gradient either."""
        return value if value.constant else gradient_if_any(value, self._lengths)

    def mixers(self, steps: Sequence[Step], rows: Iterable[Var], results: Mapping[Var, str]) -> list[str]:
        """The nodes at which the `rows` stop being apart. `results` has the node that takes each result of a step."""
        if self.running.shape[0] < 2:
            return []
        found = Rows(steps, {var: 0 for var in rows if self.has_rows(var)})
        turned = [path for var, path in results.items() if found.axes.get(var)]
        return [*(step.origin.path for step in found.mixing), *turned]
