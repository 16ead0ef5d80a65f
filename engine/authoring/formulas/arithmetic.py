"""A sum typed in place of a number, such as 1/3 or ln(3)."""

from contextlib import suppress

import numpy as np

from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import whole_graph
from wiregrad.graph.errors import WiregradError

_MOST_CHARACTERS = 200


def worked_out(text: str) -> float | None:
    """None unless it is a formula with no free name, which comes to one finite number."""
    with suppress(WiregradError):
        formula = Formula(text) if len(text) <= _MOST_CHARACTERS else None
        if formula and not formula.free and [line.is_named for line in formula.lines] == [False] and _is_small(formula):
            document, trace, _ = whole_graph(formula)
            value = trace.node(str(document.header.loss)).value
            if isinstance(value, np.ndarray) and not value.ndim and np.isfinite(value):
                return float(value)
    return None


def _is_small(formula: Formula) -> bool:
    return all(term.value is None or term.value.size <= _MOST_CHARACTERS for term in formula.terms)
