"""The plot of the loss against a selected number, for the lessons that ask for it."""

from collections.abc import Iterator

from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.features.nudge import plots
from wiregrad.editor.features.nudge.study import STEPS, Study
from wiregrad.web.controls import Control, drawing, slider, text
from wiregrad.web.part import Desk


class Nudging:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._study = desk, Study(desk.session)

    def advance(self) -> bool:
        self._study.trail.follow(self._desk.session.document)
        return self._study.advance()

    def controls(self) -> Iterator[Control]:
        study, width = self._study, min(self._desk.room("detail"), 400)
        if found := study.findings:
            yield drawing("nudge", plots.picture(Rect(0, 0, width, width), found), width, width)
            label, place = f"h = {format_number(study.step)}", STEPS.index(study.step)
            yield slider("nudge.step", label, len(STEPS) - 1, place, lambda place: setattr(study, "step", STEPS[place]))
            for name, nudge in zip(found.names, found.nudges, strict=False):
                yield text(
                    f"nudge.{name}", f"Finite difference for {name}: {format_number(nudge.difference, digits=6)}"
                )
