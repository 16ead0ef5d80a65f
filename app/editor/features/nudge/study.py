"""Follows the selection, and keeps what the nudge view shows up to date within a budget of time for each frame."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from wiregrad.editor.core.session import Session
from wiregrad.editor.core.tensor_page import parse_cell
from wiregrad.editor.features.nudge.paths import Trail, forecast
from wiregrad.editor.features.nudge.survey import Samples, survey
from wiregrad.engine.run.trace import Flow
from wiregrad.engine.teaching.names import unique_name
from wiregrad.engine.teaching.nudge import Knob, Nudged, Section
from wiregrad.graph.arrays import Array

STEPS = (*(10.0**power for power in range(-16, -2)), 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)
_SLICE_SECONDS = 0.015
_FARTHEST_AHEAD = 4
"""How many times the size of a number the view stretches to hold a path, which may be diverging."""
_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Findings:
    names: tuple[str, ...]
    section: Section
    nudges: tuple[Nudged, ...]
    trail: list[list[float]]
    ahead: list[list[float]]
    samples: Samples | None


class Study:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.step = 0.5
        self.wants_two_cells = False
        """Of one selected tensor."""
        self.knobs: tuple[Knob, ...] = ()
        self.findings: Findings | None = None
        self.trail = Trail()
        self._cells: dict[tuple[str, int], int] = {}
        """The flat index that was chosen, by path and by which of that tensor's cells it is."""
        self._bounds: Array | None = None
        self._fitted_for: object = None
        self._zoom = 1.0
        self._refits = 0
        self._work: Iterator[object] | None = None
        self._document = session.document
        self._subject: object = None
        self._begun_for: object = None
        self._has_reported = True

    @property
    def obstacle(self) -> str:
        """Why there is nothing to show, if so."""
        if not self.knobs:
            return "Select an input or a weight to see the loss against it. Shift-click a second for a map of the loss."
        if self.session.trace.loss is None:
            return "There is no loss to plot. Choose one, and mend any fault before it."
        if any(self.session.shown.node(knob.path, self.session.times).flow is Flow.HIDDEN for knob in self.knobs):
            return "Hidden while you practise, until you have found this gradient."
        return ""

    def name(self, knob: Knob) -> str:
        name = unique_name(self.session.document, knob.path)
        return f"{name}{list(knob.cell)}" if knob.cell else name

    def shape(self, path: str) -> tuple[int, ...]:
        return np.shape(np.asarray(self.session.document.nodes[path].value))

    def move_cell(self, index: int, by: int) -> None:
        path, cell = self.knobs[index]
        self._cells[self._slot(index)] = int(np.ravel_multi_index(cell, self.shape(path))) + by

    def choose_cell(self, index: int, text: str) -> None:
        shape = self.shape(self.knobs[index].path)
        self._cells[self._slot(index)] = int(np.ravel_multi_index(parse_cell(text, shape), shape))

    def zoom(self, factor: float | None) -> None:
        """None fits the view afresh."""
        self._zoom = 1.0 if factor is None else min(max(self._zoom * factor, 2.0**-20), 2.0**20)
        self._refits += 1

    def advance(self) -> bool:
        """Work for a moment. True while there is more to do."""
        if self.session.is_provisional:
            return True
        self.knobs = self._selected()
        document = self.session.document
        if (subject := (document, self.knobs, bool(self.obstacle))) != self._subject:
            self._subject, self.findings, self._work, self._has_reported = subject, None, None, True
            self.zoom(None)
        if self.obstacle:
            return False
        state = self.session.trace, document.header, self.step, self._refits, [*map(self.name, self.knobs)]
        # Work is seen through to its first picture. Otherwise a drag or training would never let one appear.
        if state != self._begun_for and self._has_reported:
            self._begun_for, self._work, self._has_reported = state, self._investigate(), False
        deadline = time.monotonic() + _SLICE_SECONDS
        for _ in self._work or ():
            if time.monotonic() > deadline:
                return True
        self._work, self._has_reported = None, True
        return state != self._begun_for

    def _slot(self, index: int) -> tuple[str, int]:
        path = self.knobs[index].path
        return path, index if path == self.knobs[0].path else 0

    def _selected(self) -> tuple[Knob, ...]:
        session = self.session
        nodes, feeds = session.document.nodes, session.trace.lowered.feeds

        def movable(paths: Iterable[str]) -> list[str]:
            return sorted({p for p in paths if p in feeds and nodes[p].op != "const" and all(self.shape(p))})

        # The plot stays while something else is selected, so that it can be watched as that is edited.
        kept = (knob.path for knob in self.knobs if session.document is self._document)
        paths, self._document = movable(session.selection) or movable(kept), session.document
        if len(paths) > 2:
            return ()
        slots = [(path, 0) for path in paths]
        if len(paths) == 1 and self.wants_two_cells and np.prod(self.shape(paths[0])) > 1:
            slots.append((paths[0], 1))
        knobs: list[Knob] = []
        for path, which in slots:
            shape, flat = self.shape(path), self._cells.get((path, which), which)
            cells = (tuple(map(int, np.unravel_index(n % int(np.prod(shape)), shape))) for n in (flat, flat + 1))
            knobs.append(next(knob for cell in cells if (knob := Knob(path, cell)) not in knobs))
        return tuple(knobs)

    def _investigate(self) -> Iterator[object]:
        document, knobs, names = self.session.document.copy(), self.knobs, tuple(map(self.name, self.knobs))
        section, trail = Section(self.session.trace, knobs), self.trail.points(document, knobs)
        nudges, ahead = [], []
        for index in range(len(knobs)):
            nudges.append(section.nudged(index, self.step))
            yield None
        findings = Findings(names, section, tuple(nudges), trail, [], None)
        self.findings = self.findings or findings
        if not (np.abs(section.point) < _LARGEST).all():
            self.findings = findings
            return
        deadline = time.thread_time() + 20 * _SLICE_SECONDS
        for stop in forecast(document, knobs):
            ahead.append(stop)
            yield None
            if time.thread_time() > deadline:
                break
        # The view holds still until the point leaves it, or another optimizer would take another path.
        bounds, point, wish = self._bounds, section.point, (self._refits, document.header.optimizer)
        if bounds is None or wish != self._fitted_for or (point < bounds[0]).any() or (point > bounds[1]).any():
            self._bounds = bounds = _fitted(point, [*trail, *ahead], self._zoom)
            self._fitted_for = wish
        for samples in survey(section, bounds):
            # While things move, a coarser picture in every other frame would flicker.
            old = self.findings and self.findings.samples
            if samples:
                findings = replace(findings, ahead=ahead, samples=samples)
            if samples and not (old and len(samples.losses) < min(len(old.losses), _steady(len(knobs)))):
                self.findings, self._has_reported = findings, True
            yield None
        self.findings = findings


def _steady(count: int) -> int:
    """The samples along each axis that make a picture good enough to replace a finished one."""
    return 33 if count == 1 else 17


def _fitted(point: Array, path: list[list[float]], zoom: float) -> Array:
    """Bounds around a point and the nearer part of its path. Zooming closes in on the point."""
    scale = max(float(np.abs(point).max()), 1)
    near = np.array([point, *(stop for stop in path if (np.abs(stop - point) <= _FARTHEST_AHEAD * scale).all())])
    low, high = near.min(axis=0), near.max(axis=0)
    reach = max(float((high - low).max()) * 0.85, scale * (1.5 if len(point) == 1 else 1))
    return np.asarray(point + ((low + high) / 2 + np.array([[-reach], [reach]]) - point) * zoom)
