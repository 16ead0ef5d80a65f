"""From any foreign model to a document: record it, free its batch size, and check what has come of it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from wiregrad.engine.importing.assembly import Assembly
from wiregrad.engine.importing.comparing import evaluated
from wiregrad.engine.importing.free_sizes import checked, with_fixed_shapes, with_inputs
from wiregrad.engine.importing.grouping import grouped, set_preparations_apart
from wiregrad.engine.importing.recognition import recognise
from wiregrad.engine.importing.recording import Deciding, Recording, recording
from wiregrad.engine.importing.tensors import SOURCES, Step, needed_for
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.ops.windows import AXES
from wiregrad.engine.run.interpret import Run
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.bulk import in_bulk
from wiregrad.graph.document import Document, Header
from wiregrad.graph.errors import WiregradError, counted

_PRIMES = (11, 13, 17, 19, 23, 29, 31)
_EXACT = {"float32": 2**24, "float64": 2**53}
_MOST_MODULES, _COLOURS = 3, (1, 3)
_OPTIMIZER = ({"rule": "adam"}, {"rule": "learning_rate", "rate": 0.001})


class Model(Protocol):
    inputs: dict[str, Array]
    batched: frozenset[str]
    """The inputs whose first axis may be a batch."""
    is_training: bool

    def record(self, inputs: Mapping[str, Array]) -> None:
        """Into the current recording."""


@dataclass
class Refusals:
    """Everything that cannot be imported, gathered for one message."""

    places: dict[str, dict[str, None]] = field(default_factory=dict)

    def add(self, what: str, module: str) -> None:
        self.places.setdefault(what, {})[module or "the top level"] = None

    def raise_any(self) -> None:
        def listed(modules: list[str]) -> str:
            more = len(modules) - _MOST_MODULES
            return ", ".join(modules[:_MOST_MODULES]) + f" and {more:,} more" * (more > 0)

        if self.places:
            each = "; ".join(f"{what} (in {listed([*modules])})" for what, modules in self.places.items())
            raise WiregradError(f"the model has {counted(len(self.places), 'op')} that cannot be imported: {each}")


@in_bulk()
def imported(model: Model, about: str) -> Document:
    recorded = _recorded(model, model.inputs, Recording())
    rows, document = _prime_for(recorded), _exact_document(recorded, about, model.is_training)
    inputs = {name: array for name, array in model.inputs.items() if name not in recorded.fixed}
    batched = model.batched - recorded.fixed

    def for_inputs(given: Mapping[str, Array], rows: int = 0) -> Document:
        again = _recorded(model, {**model.inputs, **given}, Recording(recorded.fixed, recorded.shared, rows))
        if again.fixed != recorded.fixed:
            raise WiregradError("other inputs decide its shapes")
        return _document(again, _in_groups(again), document.header)[0]

    def for_any_batch() -> Document:
        wide = {name: np.broadcast_to(inputs[name][:1], (rows, *inputs[name].shape[1:])) for name in batched}
        return with_inputs(for_inputs(wide, rows), inputs)

    free = rows and batched and checked(for_any_batch, document)
    return with_fixed_shapes(free or document, inputs, batched if free else frozenset(), for_inputs)


def _exact_document(recorded: Recording, about: str, is_training: bool) -> Document:
    """In the model's own dtype, unless its whole numbers are too large for that."""
    floats = {array.dtype.name for _, array in _stored(recorded, ("input", "weight")) if array.dtype.kind == "f"}
    header = Header(optimizer=_OPTIMIZER, about=about, mode="train" if is_training else "evaluate")
    steps = _in_groups(recorded)
    for dtype in ("float32", "float64") if floats == {"float32"} else ("float64",):
        document, assembly = _document(recorded, steps, replace(header, dtype=dtype))
        if not (overflow := _overflow(recorded, assembly, *evaluated(document))):
            return document
    raise WiregradError(f"the model cannot be imported: {overflow}")


def _recorded(model: Model, inputs: Mapping[str, Array], start: Recording) -> Recording:
    """Again and again, for as long as a recording shows that some input must be fixed, or some weight is shared."""
    fixed, shared = start.fixed, start.shared
    while True:
        try:
            with recording(Recording(fixed, shared, start.rows)) as recorded:
                model.record(inputs)
        except Deciding as deciding:
            fixed |= deciding.names
            continue
        if not recorded.results:
            raise WiregradError("the model gives no tensor")
        if not (more := _claimed_twice(recorded) - shared):
            return recorded
        shared |= more


def _stored(recorded: Recording, ops: tuple[str, ...] = SOURCES) -> Iterator[tuple[str, Array]]:
    steps = {*needed_for(recorded.results), *recorded.inputs}
    return ((step.name, step.value) for step in steps if step.op in ops and step.value is not None)


def _claimed_twice(recorded: Recording) -> set[str]:
    """The weights and states that a layer holds, or that were laid out anew, although something else reads them."""
    needed = needed_for(recorded.results)
    claims = Counter(step.name for step in needed if step.op in ("weight", "state"))
    held = Counter(weight for step in needed for weight in (step.held or {}).values())
    read = {value.step for step in needed for value in step.inputs.values()}
    return {name for name, count in claims.items() if count > 1} | {
        weight.name for weight, count in held.items() if count > 1 or weight in read
    }


def _in_groups(recorded: Recording) -> list[Step]:
    def pruned(steps: list[Step]) -> list[Step]:
        for step in steps:
            step.body = pruned(step.body)
        return [step for step in steps if step in needed or step.op == "step"]

    needed = needed_for(recorded.results)
    recognise(pruned(recorded.steps), recorded.shared)
    needed = needed_for(recorded.results)
    set_preparations_apart(steps := pruned(recorded.steps))
    return grouped(steps)


def _document(recorded: Recording, steps: list[Step], header: Header) -> tuple[Document, Assembly]:
    for step in recorded.inputs:
        if step.value is not None and step.value.ndim == 2 and step.value.dtype.kind != "f":
            step.settings["axes"] = ["batch", "time"]
        elif step.value is not None and step.value.ndim == 4 and step.value.shape[1] in _COLOURS:
            step.settings["axes"] = [*AXES[2]]
    assembly, first = Assembly(steps, recorded.inputs, header.dtype), recorded.results[0]
    limits.check_weights(sum(node.value.nbytes for node in assembly.nodes.values() if node.value is not None))
    loss = None if "holds" in first.settings else assembly.paths[first]
    return Document(assembly.nodes, replace(header, loss=loss)), assembly


def _overflow(recorded: Recording, assembly: Assembly, lowered: Lowered, run: Run) -> str:
    """Why the whole numbers are not what the model's would be, if they are not."""
    exact = _EXACT[lowered.dtype.name]
    found = [(name or "a constant", array, array.dtype) for name, array in _stored(recorded)]
    for tensor in recorded.whole_numbers:
        if isinstance(var := lowered.values.get(source := assembly.source_of(tensor) or ""), Var):
            found += [(f"'{source}'", np.asarray(at[var]), tensor.dtype) for at in run.values.values() if var in at]
    for name, numbers, dtype in found:
        if dtype.kind in "iu" and numbers.size:
            least, most = max(np.iinfo(dtype).min, -exact), min(np.iinfo(dtype).max, exact)
            if not least <= numbers.min() <= numbers.max() <= most:
                return f"{name} has whole numbers outside {least:,} to {most:,}, which is all that stays exact"
    return ""


def _prime_for(recorded: Recording) -> int:
    sizes = {size for step in needed_for(recorded.results) for value in step.inputs.values() for size in value.shape}
    sizes |= {size for _, array in _stored(recorded) for size in array.shape}
    return next((prime for prime in _PRIMES if all(size % prime for size in sizes if size)), 0)
