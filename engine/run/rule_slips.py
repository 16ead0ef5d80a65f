"""Holds a group's own backward rule against the true one, on the numbers of a pass, and names what went wrong."""

from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Any

import numpy as np

from wiregrad.engine.autodiff.reverse import Ledger
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering.own_rules import UPSTREAM, OwnRule
from wiregrad.engine.run.interpret import Run
from wiregrad.graph.arrays import Array

_MOST_NAMES_TRIED = 6


def slips(rule: OwnRule, ledger: Ledger, values: Mapping[Var, Any]) -> Iterator[tuple[str, str]]:
    """Each port whose share is wrong, with the reason in words."""
    g = values.get(ledger.totals.get(rule.output))  # type: ignore[arg-type]
    if g is None or any(values.get(var) is None for var in rule.known.values()):
        return
    known = {name: values[var] for name, var in rule.known.items()}

    def shares(upstream: Array, **instead: str) -> list[Any]:
        read = (known[instead.get(name, name)] for name in rule.reads)
        return list(Run(rule.block, dict(zip(rule.block.params, (upstream, *read), strict=True))).results)

    alike = [(a, b) for a, b in permutations([*known][:_MOST_NAMES_TRIED], 2) if a in rule.reads]
    alike = [(a, b) for a, b in alike if np.shape(known[a]) == np.shape(known[b])]
    for index, (port, var) in enumerate(rule.ports.items()):
        total = ledger.totals.get(var)
        own, true = shares(g)[index], values.get(total, 0) if total else np.zeros(var.shape)
        if own is None or not np.isfinite(true).all():
            continue
        ignores_upstream = np.any(own) and np.any(g) and _agree(shares(2 * g)[index], own)
        if ignores_upstream and (_agree(own * g, true) if np.shape(own) == np.shape(g) else _agree(own, true)):
            yield port, f"d{port} is only the local derivative. Multiply it by the upstream gradient {UPSTREAM}."
        elif not _agree(own, true):
            mixed_up = (
                f"reads {a} where {b} belongs"
                for a, b in alike
                if _agree(shares(g, **{a: b})[index], true) or _agree(shares(g, **{a: b, b: a})[index], true)
            )
            slip = _plain_slip(own, true, g) or next(mixed_up, "") or _by_a_factor(own, true) or "is not the derivative"
            yield port, f"d{port} {slip}: {_worst_cell(own, true)}."


def _agree(a: Any, b: Any) -> bool:
    if a is None or np.shape(a) != np.shape(b):
        return False
    return bool(np.allclose(a, b, 1e-4, 1e-5 * np.max(np.abs(b), initial=0, where=np.isfinite(b)) + 1e-12))


def _plain_slip(own: Array, true: Array, g: Array) -> str:
    if _agree(-own, true):
        return "has the wrong sign"
    if _agree(own, g):
        return f"is only the upstream gradient {UPSTREAM}, without the local derivative"
    return "is transposed" if np.ndim(own) == 2 and _agree(own.T, true) else ""


def _by_a_factor(own: Array, true: Array) -> str:
    """Of one number, any slip is a factor, so that must be a whole one."""
    if not (np.any(own) and np.any(true) and np.isfinite(own).all()):
        return ""
    factor = float(np.vdot(own, true) / np.vdot(true, true))
    times = max(abs(factor), 1 / abs(factor)) if factor else 0
    if not (_agree(own, factor * true) and (np.size(own) > 1 or abs(times - np.round(times)) < 1e-6)):
        return ""
    return f"is {times:.3g} times too {'large' if abs(factor) > 1 else 'small'}" + ", with the wrong sign" * (
        factor < 0
    )


def _worst_cell(own: Array, true: Array) -> str:
    cell = np.unravel_index(np.argmax(np.nan_to_num(np.abs(own - true), nan=np.inf)), np.shape(own))
    where = f"at {[*map(int, cell)]} " if cell else ""
    return (
        f"{where}it gives {float(np.asarray(own)[cell]):.4g}, and the true share is {float(np.asarray(true)[cell]):.4g}"
    )
