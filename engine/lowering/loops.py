"""Lowers a recurrent group to a call around a loop."""

from collections.abc import Mapping
from functools import partial, reduce

from wiregrad.engine.ir.program import (
    Block,
    Loop,
    Origin,
    Step,
    Var,
    as_float,
    current,
    free_variables,
    recording,
    tape_of,
)
from wiregrad.engine.ir.shapes import Free, axis_of, resized
from wiregrad.engine.ir.tuples import Tree, leaves, mapped, refilled
from wiregrad.engine.lowering import memories
from wiregrad.engine.lowering.context import Context, described, named
from wiregrad.engine.lowering.kinds.group import called, outputs_of
from wiregrad.engine.lowering.lengths import MIXES_ROWS, Lengths
from wiregrad.engine.lowering.lowered import LoopFacts
from wiregrad.engine.lowering.seeds import draws
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.control import either, integer, number, size_of
from wiregrad.engine.ops.tapes import stack, unstack
from wiregrad.engine.ops.tokens import first_key, next_key
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.node import LENGTHS, NEXT, id_of, join


def lower_loop(context: Context, path: str, axis: int, reverse: bool, steps: int | None) -> None:
    with called(context, path) as (given, results):
        loop = _LoopLowering(context, path, given, axis, steps, reverse)
        outer = context.supplies["key"], context.repeats
        try:
            results |= loop.lower()
        finally:
            context.supplies["key"], context.repeats = outer


class _LoopLowering:
    """An unfinished loop still runs as far as it can, so that its inside shows values, but it gives no outputs."""

    def __init__(
        self, context: Context, path: str, given: Mapping[str, Tree[Var]], axis: int, steps: int | None, reverse: bool
    ) -> None:
        self.context, self.path, self.given, self.axis, self.reverse = context, path, given, axis, reverse
        self.sequences = {name: named(given[name], f"{name}s") for name in self._inner("step") if name in given}
        self.starts = {name: start for name in self._inner("memory") if (start := self._start(name)) is not None}
        self.count = self._count(steps)
        # The body's parameters, each with what it is given.
        self.carries: dict[Var, Var] = {}
        self.tapes: dict[Var, Var] = {}
        self.constants: dict[Var, Var] = {}
        self.frames = {name: mapped(self._frame, sequence) for name, sequence in self.sequences.items()}
        self.ports = {name: mapped(self._constant, given[name]) for name in self._inner("port") if name in given}
        self.lengths: Lengths | None = None
        self.by_row: set[Var] = set()
        if LENGTHS in given and LENGTHS not in context.document.wiring(path):
            self._mask(given[LENGTHS])

    def lower(self) -> dict[str, Tree[Var]]:
        context, lowered = self.context, self.context.lowered
        context.repeats *= self.count
        if context.repeats > limits.TIME_STEPS:
            raise WiregradError(f"{context.repeats:,} time steps are over the limit of {limits.TIME_STEPS:,}")
        is_random = any(draws(context.document.nodes[inner]) for inner in context.document.inside(self.path))
        if is_random:
            key = Var((), "key", constant=True, dtype="other")
            self.carries[key], context.supplies["key"] = first_key(context.supplies["key"]), key
        held, steps = self._settled_body()
        if mixers := self._mixers(steps, held):
            context.refused |= dict.fromkeys(mixers, MIXES_ROWS)
            held, steps = self._settled_body()
        with recording() as ending:
            following = [next_key(context.supplies["key"])] if is_random else []
            following += leaves(tuple(self._following(name, memory) for name, memory in held.items()))
            current().origin = Origin(self.path)
            outputs = {name: self._output(name, value) for name, value in outputs_of(context, self.path).items()}
            until = self._until()
        known = list(leaves(tuple(self.given.values())))
        for memory, start in zip(leaves(tuple(held.values())), leaves(tuple(self.starts.values())), strict=True):
            self.carries[memory] = memories.started(start, memory.shape, known)
        if self.lengths:
            self.constants |= {start: self.carries[memory] for memory, start in self.lengths.starts.items()}

        count = Free(self.count) if until else self.count
        frames = list(leaves(tuple(outputs.values())))
        known = [*self.carries, *self.tapes, *self.constants]
        self.constants |= {var: var for var in free_variables([*steps, *ending], [*following, *frames], known)}
        inputs = self.carries | self.tapes | self._given_constants(steps, held)
        body = Block(tuple(inputs), (*steps, *ending), (*following, *frames))
        lasts, tapes = [carry.like(carry.name) for carry in self.carries], [tape_of(frame, count) for frame in frames]
        sizes = len(self.carries), len(self.tapes), count
        current().steps.append(
            Loop(Origin(self.path), tuple(inputs.values()), (*lasts, *tapes), body, *sizes, self.reverse, until)
        )
        lowered.loops[self.path] = LoopFacts(self.count, until, frozenset(self.by_row))

        stacked = refilled(tuple(outputs.values()), (stack(tape, axis=self.axis) for tape in tapes))
        results = dict(
            zip([*outputs, *held], [*stacked, *refilled(tuple(held.values()), lasts[is_random:])], strict=True)
        )
        needed = [self.path, *(join(self.path, name) for name in (*self._inner("memory"), *self._inner("until")))]
        if faulty := next((path for path in needed if path in lowered.faults or path in lowered.blocked), None):
            lowered.blocked[self.path] = lowered.blocked.get(faulty, faulty)
            return {}
        return results

    def _inner(self, op: str) -> list[str]:
        return sorted(id_of(path) for path, node in self.context.document.children(self.path).items() if node.op == op)

    def _start(self, name: str) -> Tree[Var] | None:
        if name in self.given:
            return named(mapped(as_float, self.given[name]), f"{name}0")
        nodes = self.context.document.nodes
        start = nodes[join(self.path, name)].settings.get("start")
        if start is None or nodes[self.path].inputs.get(name):
            return None
        return number(number=OPS["memory"].settings[0].check(start), dtype=self.context.lowered.dtype.name)

    def _count(self, steps: int | None) -> int:
        counts = {}
        for name, sequence in self.sequences.items():
            for leaf in leaves(sequence):
                try:
                    counts[leaf.shape[axis_of(leaf.shape, self.axis)]] = name
                except WiregradError as error:
                    raise WiregradError(f"step input '{name}': {error}") from None
        if len(counts) > 1:
            sizes = " but ".join(f"'{name}' has {counted(count, 'step')}" for count, name in list(counts.items())[:2])
            raise WiregradError(f"{sizes}; step inputs must be equally long")
        if 0 in counts:
            raise WiregradError(f"step input '{counts[0]}' has no steps")
        if not counts and not steps and self.path not in self.context.lowered.blocked:
            self.context.lowered.faults.setdefault(
                self.path, "it needs a step input, or a count in the setting 'steps'"
            )
        return next(iter(counts), steps or 1)

    def _frame(self, sequence: Var) -> Var:
        frame = Var(resized(sequence.shape, self.axis), dtype=sequence.dtype)
        self.tapes[frame] = unstack(sequence, self.axis)
        self.tapes[frame].name = f"{sequence.name}_by_step"
        return frame

    def _constant(self, value: Var) -> Var:
        self.constants[param := value.like()] = value
        return param

    def _mask(self, lengths: Tree[Var]) -> None:
        sequences = list(leaves(tuple(self.sequences.values())))
        steps = size_of(sequences[0], axis=self.axis) if sequences else integer(number=int(self.count))
        self.lengths = Lengths(lengths, steps, self.count)
        for name, frame in self.frames.items():
            add = partial(self.lengths.add_sequence, name, axis=self.axis, reverse=self.reverse)
            mapped(add, self.sequences[name], frame)
        self.tapes[self.lengths.running] = self.lengths.tape

    def _while_running(self, value: Var, after: Var | float, what: str) -> Var:
        if self.lengths is None:
            return value
        self.lengths.require_rows(value, what)
        return self.lengths.while_running(value, after)

    def _mixers(self, steps: list[Step], held: Mapping[str, Tree[Var]], *also: Var) -> list[str]:
        if self.lengths is None:
            return []
        context = self.context
        ends = [join(self.path, name) for name in (*self._inner("output"), *self._inner("memory"))]
        sources = {end: join(self.path, source) for end in ends for _, source in context.document.nodes[end].wires()}
        results = {var: end for end, source in sources.items() for var in leaves(context.available.get(source, ()))}
        return self.lengths.mixers(steps, [*leaves((*self.frames.values(), *held.values())), *also], results)

    def _given_constants(self, steps: list[Step], held: Mapping[str, Tree[Var]]) -> dict[Var, Var]:
        if self.lengths is None:
            return self.constants
        given = dict(self.constants)
        for param, value in self.constants.items():
            # One that could be a frame, for all that the body does with it, holds something for each row.
            many = self.lengths.has_rows(param) and param.shape[0] > 1
            if param in self.lengths.starts.values() or (many and not self._mixers(steps, held, param)):
                given[param] = self.lengths.filled(value)
                self.by_row.add(param)
            else:
                given[param] = self.lengths.gated(value)
        return given

    def _settled_body(self) -> tuple[dict[str, Tree[Var]], list[Step]]:
        """Lower the body until the memories' shapes stop changing."""
        context, lengths = self.context, self.lengths
        problem = self.path, memories.signature(tuple(self.given.values()))
        settling = context.settled_memories.setdefault(problem, memories.Settling(self.starts))
        for _ in range(3 * len(self.starts) + 2):
            context.forget(self.path)
            held = settling.variables()
            inside = self.frames | self.ports | held
            with recording() as steps:
                if lengths:
                    lengths.begin_body()
                    inside |= {name: mapped(lengths.frame, frame) for name, frame in self.frames.items()}
                    inside |= {name: mapped(partial(lengths.memory, name), memory) for name, memory in held.items()}
                context.ports |= {join(self.path, name): value for name, value in inside.items()}
                context.scope(self.path)
            if not settling.revise(context, self.path, self.starts):
                break
        for name, memory in held.items():
            # The canvas shows a memory standing still, not the stand-in that the body reads.
            if lengths and (path := join(self.path, name)) in context.lowered.values:
                context.lowered.values[path] = named(memory, f"{context.name(path)}_kept")
        return held, steps

    def _following(self, name: str, memory: Tree[Var]) -> Tree[Var]:
        """A memory's value for the next step; one that is at fault stands still."""
        path, found = join(self.path, name), [memory]

        def wire() -> None:
            value = mapped(as_float, self.context.through(path, NEXT))
            if mapped(lambda var: var.shape, value) != mapped(lambda var: var.shape, memory):
                raise WiregradError(
                    f"its start, {described(memory)}, does not broadcast to the shape of 'next', {described(value)}"
                )
            found[0] = mapped(partial(self._while_running, what="this memory"), value, memory)

        if path not in self.context.lowered.faults:
            self.context.attempt(path, wire)
        return found[0]

    def _output(self, name: str, value: Tree[Var]) -> Tree[Var]:
        if name in self._inner("memory"):
            raise WiregradError(f"'{name}' names both an output and a memory, whose last value is an output too")
        masked: Tree[Var] = mapped(lambda leaf: self._while_running(leaf, 0, f"output '{name}'"), value)
        for leaf in leaves(value):
            if not -leaf.ndim - 1 <= self.axis <= leaf.ndim:
                raise WiregradError(
                    f"output '{name}' ({described(leaf)}) has too few axes to stack along axis {self.axis}"
                )
        return masked

    def _until(self) -> Var | None:
        paths = [join(self.path, name) for name in self._inner("until")]
        if paths and (self.tapes or self.reverse):
            self.context.lowered.faults[paths[0]] = (
                "only a forward loop with a fixed count, and no step input or lengths, can end early"
            )
            return None
        conditions = [self.context.tensor(path) for path in paths if path in self.context.available]
        return reduce(either, conditions) if conditions else None
