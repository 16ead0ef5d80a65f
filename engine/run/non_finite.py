"""Finds the node at which a NaN or inf first appears."""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wiregrad.engine.ir.program import Apply, Block, Var
from wiregrad.engine.run.interpret import Run, Times

_SCALARS = frozenset({np.float32, np.float64})


@dataclass(frozen=True, slots=True)
class NonFinite:
    path: str
    message: str


def non_finite_kind(value: Any) -> str:
    """The name of what the value holds, if that is NaN or inf."""
    if isinstance(value, np.floating) or (isinstance(value, np.ndarray) and not value.ndim):
        if math.isfinite(value):
            return ""
    elif not isinstance(value, np.ndarray) or np.isfinite(value).all():
        return ""
    return "NaN" if np.isnan(value).any() else "inf"


def is_all_finite(values: Mapping[Var, Any], shown: Container[Var]) -> bool:
    """Plain numbers are passed over first, since a scalar graph has thousands, and this follows each of its passes."""
    doubtful = [var for var, value in values.items() if not (type(value) in _SCALARS and math.isfinite(value))]
    return not any(non_finite_kind(values[var]) for var in doubtful if var in shown)


def find_non_finite(
    block: Block, arguments: Mapping[Var, Any], feeds: Mapping[str, Var], shown: Container[Var]
) -> NonFinite | None:
    """Look at the sources, and then run the block again, watching the `shown` values in the order that they come."""
    for path, var in feeds.items():
        if kind := non_finite_kind(arguments[var]):
            return NonFinite(path, f"its value holds {kind}")
    found: list[NonFinite] = []

    def watch(step: Apply, times: Times, kernel: Callable[..., Any], operands: list[Any]) -> Any:
        value = kernel(*operands)
        if not found and step.output in shown and (kind := non_finite_kind(value)):
            what = "the gradient that it passes back" if step.origin.backward else "its value"
            found.append(NonFinite(step.origin.path, f"{what} is the first {kind}"))
        return value

    Run(block, arguments, watch)
    return next(iter(found), None)
