"""Runs imported graphs forward, without chance, so that their numbers can be compared."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wiregrad.engine.authoring import foreign
from wiregrad.engine.ir.program import Apply
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.run.interpret import Run, Times
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

NOISE = 0.5
_HUGE = 1e8
"""Such numbers, as in a mask, are no measure for the others."""


def without_chance(step: Apply, times: Times, kernel: Callable[..., Any], operands: list[Any]) -> Any:
    """Dropout drops nothing, and all noise is one number."""
    if not step.op.random:
        return kernel(*operands)
    return operands[0] if step.op.name == "dropout" else np.full_like(kernel(*operands), NOISE)


def evaluated(document: Document) -> tuple[Lowered, Run]:
    lowered = lower(document)
    for path, cause in lowered.faults.items():
        raise WiregradError(f"the model cannot be imported: {fault_text(path, cause)}")
    run = Run(lowered.block, lowered.arguments(document, document.header.mode == "train"), without_chance)
    run.require_success()
    return lowered, run


def outputs(document: Document) -> list[Array]:
    lowered, run = evaluated(document)
    return [np.asarray(run.values[()][lowered.program.outputs[path]], float) for path in foreign.results(document)]


def is_ordinary(array: Array) -> Array:
    return np.abs(array) < _HUGE


def agree(ours: Array, theirs: Array, tolerance: float, slack: float = 0) -> bool:
    """To within that share of their size."""
    if ours.shape != theirs.shape:
        return False
    size = np.abs(theirs[is_ordinary(theirs)]).max(initial=0)
    return np.allclose(ours, theirs, tolerance, tolerance * size + slack, equal_nan=True)
