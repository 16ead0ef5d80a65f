"""Recurrent groups, each as a call around a loop."""

from collections.abc import Mapping
from functools import partial, reduce

from wiregrad.engine.lowering import memories
from wiregrad.engine.lowering.context import Context, described, named
from wiregrad.engine.lowering.groups import called, outputs_of
from wiregrad.engine.lowering.lowered import LoopFacts
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.shape import expand
from wiregrad.engine.ops.structure import either, integer, number, padding_stand_in, size_of, time_mask
from wiregrad.engine.ops.tapes import stack, unstack
from wiregrad.engine.ops.tokens import first_key, next_key
from wiregrad.engine.program import Block, Loop, Origin, Step, Var, current, free_variables, recording, tape_of
from wiregrad.engine.shapes import Free, axis_of, resized
from wiregrad.engine.trees import Tree, leaves, mapped, refilled
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.node import LENGTHS, NEXT, id_of, join


def lower_loop(context: Context, path: str, axis: int, reverse: bool, steps: int | None) -> None:
    with called(context, path) as (given, results):
        loop = _LoopLowering(context, path, given, axis, steps)
        outer = context.key, context.repeats
        try:
            results |= loop.lower(reverse)
        finally:
            context.key, context.repeats = outer


class _LoopLowering:
    """An unfinished loop still runs as far as it can, so that its inside shows values, but it gives no outputs."""

    def __init__(
        self, context: Context, path: str, given: Mapping[str, Tree[Var]], axis: int, steps: int | None
    ) -> None:
        self.context, self.path, self.given, self.axis = context, path, given, axis
        self.sequences = {name: named(given[name], f"{name}s") for name in self._inner("step") if name in given}
        self.starts = {name: start for name in self._inner("memory") if (start := self._start(name)) is not None}
        self.count = self._count(steps)
        # The body's parameters, each with what it is given.
        self.carries: dict[Var, Var] = {}
        self.tapes: dict[Var, Var] = {}
        self.constants: dict[Var, Var] = {}
        self.frames = {name: mapped(self._frame, sequence) for name, sequence in self.sequences.items()}
        self.ports = {name: mapped(self._constant, given[name]) for name in self._inner("port") if name in given}
        self.running: Var | None = None
        """For each row, whether it has not yet reached its length."""
        self._running_by_rank: dict[int, Var] = {}
        self.stand_ins: dict[Var, Var] = {}
        if LENGTHS in given and LENGTHS not in context.document.wiring(path):
            self._mask(given[LENGTHS])

    def lower(self, reverse: bool) -> dict[str, Tree[Var]]:
        context, lowered = self.context, self.context.lowered
        context.repeats *= self.count
        if context.repeats > limits.TIME_STEPS:
            raise WiregradError(f"{context.repeats:,} time steps are over the limit of {limits.TIME_STEPS:,}")
        is_random = any(
            getattr(OPS.get(context.document.nodes[p].op), "random", 0) for p in context.document.inside(self.path)
        )
        if is_random:
            context.key, start = Var((), "key", constant=True), first_key(context.key)
            self.carries[context.key] = start
        held, steps = self._settled_body()
        with recording() as ending:
            following = [next_key(context.key)] if is_random else []
            following += leaves(tuple(self._following(name, memory) for name, memory in held.items()))
            current().origin = Origin(self.path)
            outputs = {name: self._output(name, value) for name, value in outputs_of(context, self.path).items()}
            until = self._until(reverse)
        known = list(leaves(tuple(self.given.values())))
        for memory, start in zip(leaves(tuple(held.values())), leaves(tuple(self.starts.values())), strict=True):
            self.carries[memory] = memories.started(start, memory.shape, known)

        count = Free(self.count) if until else self.count
        frames = list(leaves(tuple(outputs.values())))
        inputs = self.carries | self.tapes | self.constants
        inputs |= {var: var for var in free_variables([*steps, *ending], [*following, *frames], inputs)}
        body = Block(tuple(inputs), (*steps, *ending), (*following, *frames))
        lasts, tapes = [carry.like(carry.name) for carry in self.carries], [tape_of(frame, count) for frame in frames]
        sizes = len(self.carries), len(self.tapes), count
        current().steps.append(
            Loop(Origin(self.path), tuple(inputs.values()), (*lasts, *tapes), body, *sizes, reverse, until)
        )
        lowered.loops[self.path] = LoopFacts(self.count, until)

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
            return named(self.given[name], f"{name}0")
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
        frame = Var(resized(sequence.shape, self.axis))
        self.tapes[frame] = unstack(sequence, self.axis)
        self.tapes[frame].name = f"{sequence.name}_by_step"
        return frame

    def _constant(self, value: Var) -> Var:
        self.constants[param := value.like()] = value
        return param

    def _mask(self, lengths: Tree[Var]) -> None:
        if not isinstance(lengths, Var) or lengths.ndim != 1:
            raise WiregradError(f"'lengths' must be a vector with one entry for each row, not {described(lengths)}")
        sequences = list(leaves(tuple(self.sequences.values())))
        steps = size_of(sequences[0], axis=self.axis) if sequences else integer(number=int(self.count))
        self.running = Var(lengths.shape, "running", constant=True)
        for name, frame in self.frames.items():
            for leaf, sequence in zip(leaves(frame), leaves(self.sequences[name]), strict=True):
                self._require_rows(leaf, f"a frame of '{name}'")
                self.stand_ins[leaf] = padding_stand_in(sequence, lengths, axis=self.axis)
                self.stand_ins[leaf].constant, self.stand_ins[leaf].name = True, f"{name}_stand_in"
        self.tapes[self.running] = named_tape = unstack(time_mask(lengths, steps, count=self.count), 0)
        named_tape.name = "running_by_step"

    def _require_rows(self, value: Var, what: str) -> None:
        if self.running and value.shape[:1] != self.running.shape:
            rows = counted(self.running.shape[0], "row")
            raise WiregradError(f"'lengths' counts {rows}, but {what} has shape {described(value)}")

    def _while_running(self, value: Var, after: Var | float) -> Var:
        """`value` in the rows that are still running, and `after` in those past their length."""
        if self.running is None:
            return value
        if value.ndim not in self._running_by_rank:
            self._running_by_rank[value.ndim] = expand(self.running, axes=tuple(range(1, value.ndim)))
            self._running_by_rank[value.ndim].name = "running_rows"
        return where(self._running_by_rank[value.ndim], value, after)

    def _settled_body(self) -> tuple[dict[str, Tree[Var]], list[Step]]:
        """Lower the body until the memories stop growing. Remembering the result keeps nested loops from doubling."""
        context = self.context
        problem = self.path, memories.signature(tuple(self.given.values()))
        held = {
            name: mapped(Var.like, start) for name, start in context.settled_memories.get(problem, self.starts).items()
        }
        for last_try in [False] * (2 * len(held) + 1) + [True]:
            context.forget(self.path)
            self._running_by_rank = {1: self.running} if self.running else {}
            with recording() as steps:
                clean = mapped(
                    lambda frame: self._while_running(frame, self.stand_ins.get(frame, 0)), tuple(self.frames.values())
                )
                inside = dict(zip(self.frames, clean, strict=True)) | self.ports | held
                context.ports |= {join(self.path, name): value for name, value in inside.items()}
                context.scope(self.path)
            larger = memories.grown(context, self.path, held)
            if last_try or memories.signature(tuple(larger.values())) == memories.signature(tuple(held.values())):
                break
            held = larger
        context.settled_memories[problem] = held
        return held, steps

    def _following(self, name: str, memory: Tree[Var]) -> Tree[Var]:
        """A memory's value for the next step; one that is at fault stands still."""
        path, found = join(self.path, name), [memory]

        def wire() -> None:
            value = self.context.through(path, NEXT)
            if mapped(lambda var: var.shape, value) != mapped(lambda var: var.shape, memory):
                raise WiregradError(
                    f"its start, {described(memory)}, does not broadcast to the shape of 'next', {described(value)}"
                )
            mapped(partial(self._require_rows, what="this memory"), memory)
            found[0] = mapped(self._while_running, value, memory)

        if path not in self.context.lowered.faults:
            self.context.attempt(path, wire)
        return found[0]

    def _output(self, name: str, value: Tree[Var]) -> Tree[Var]:
        if name in self._inner("memory"):
            raise WiregradError(f"'{name}' names both an output and a memory, whose last value is an output too")
        for leaf in leaves(value):
            self._require_rows(leaf, f"output '{name}'")
            if not -leaf.ndim - 1 <= self.axis <= leaf.ndim:
                raise WiregradError(
                    f"output '{name}' ({described(leaf)}) has too few axes to stack along axis {self.axis}"
                )
        masked: Tree[Var] = mapped(lambda leaf: self._while_running(leaf, 0), value)
        return masked

    def _until(self, reverse: bool) -> Var | None:
        paths = [join(self.path, name) for name in self._inner("until")]
        if paths and (self.tapes or reverse):
            self.context.lowered.faults[paths[0]] = (
                "only a forward loop with a fixed count, and no step input or lengths, can end early"
            )
            return None
        conditions = [self.context.tensor(path) for path in paths if path in self.context.available]
        return reduce(either, conditions) if conditions else None
