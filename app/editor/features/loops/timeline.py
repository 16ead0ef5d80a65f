"""The loops around what the canvas shows, and the gradient of their memories against time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wiregrad.editor.core.numbers import MINUS, format_number
from wiregrad.editor.core.session import Session
from wiregrad.engine.run.interpret import Times
from wiregrad.graph import curves
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted
from wiregrad.graph.node import display_name, join

MOST_CURVES = 6
_MOST_TICKS = 6


@dataclass(frozen=True)
class Clock:
    """Where one loop stands."""

    path: str
    outer: Times
    """The steps of the loops around it."""
    step: int
    count: int


def clocks(session: Session) -> list[Clock]:
    """One for each loop around the canvas, outermost first."""
    times = session.times
    return [
        Clock(path, times[:depth], times[depth], session.trace.step_count(path, times[:depth]))
        for depth, path in enumerate(session.loops)
    ]


def loops_in_focus(session: Session) -> dict[str, Times]:
    """The selected loops, or else the innermost one around the canvas; each with the steps of those around it."""
    selected = [path for path in sorted(session.selection) if session.document.nodes[path].traits.repeats]
    return dict.fromkeys(selected, session.times) or {clock.path: clock.outer for clock in clocks(session)[-1:]}


def loops_to_plot(session: Session) -> dict[str, Times]:
    """With none in focus, every loop on the canvas."""
    in_view = (path for path, node in session.document.children(session.scope).items() if node.traits.repeats)
    return loops_in_focus(session) or dict.fromkeys(sorted(in_view), session.times)


@dataclass(frozen=True, eq=False)
class MemoryCurve:
    path: str
    title: str
    norms: Array
    """One for each step."""

    @property
    def is_drawable(self) -> Array:
        """A logarithmic axis has no place for 0, inf or NaN."""
        return np.isfinite(self.norms) & (self.norms > 0)

    def points(self) -> tuple[list[float], list[float]]:
        """Steps, and the norms as powers of ten, thinned to a bounded number."""
        steps = np.flatnonzero(self.is_drawable)
        kept = curves.Curve(steps, self.norms[steps]).thinned()
        return kept.steps.astype(float).tolist(), np.log10(kept.values).tolist()

    def gaps(self) -> str:
        """What `points` had to leave out."""
        counts = {"0": int(np.sum(self.norms == 0)), "inf or NaN": int(np.sum(~np.isfinite(self.norms)))}
        return ", ".join(f"{what} at {counted(count, 'step')}" for what, count in counts.items() if count)


def memory_curves(session: Session, loops: dict[str, Times]) -> list[MemoryCurve]:
    nodes, curves = session.document.nodes, []
    for loop, outer in list(loops.items())[:MOST_CURVES]:
        for memory, norms in sorted(session.shown.memory_gradients(loop, outer).items()):
            path = join(loop, memory)
            title = f"{display_name(loop, nodes[loop])} · {display_name(path, nodes[path])}"
            curves.append(MemoryCurve(path, title, np.asarray(norms, float)))
    return curves[:MOST_CURVES]


def decades(exponents: Sequence[float]) -> range:
    """A few evenly spaced whole numbers, from below the least of these to above the greatest."""
    low = math.floor(min(exponents, default=-1))
    high = max(math.ceil(max(exponents, default=0)), low + 1)
    stride = math.ceil((high - low) / (_MOST_TICKS - 1))
    return range(high - stride * math.ceil((high - low) / stride), high + 1, stride)


def decade_text(exponent: int) -> str:
    return format_number(10.0**exponent) if abs(exponent) < 3 else f"1e{exponent}".replace("-", MINUS)
