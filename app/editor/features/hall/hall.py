"""Whether the hall view is up, and how far the present step has got."""

from collections.abc import Callable

from wiregrad.editor.canvas.hall.stage import screen
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import SECONDS_PER_STEP, Stepper
from wiregrad.editor.draw.shapes import Shape
from wiregrad.graph.node import Point


class Hall:
    """It comes up by itself for stepping through a presentation, until the user chooses."""

    def __init__(self, session: Session, stepper: Stepper, is_presenting: Callable[[], bool]) -> None:
        self._session, self._stepper, self._is_presenting = session, stepper, is_presenting
        self._choice: bool | None = None
        self._context = False, False
        self._position: tuple[int, int] | None = None
        self._since = -float("inf")
        self._centre: Point | None = None
        self._before: Point | None = None

    @property
    def is_on(self) -> bool:
        return self._is_presenting() and self._stepper.is_on if self._choice is None else self._choice

    def toggle(self) -> None:
        self._choice = not self.is_on

    def follow(self, now: float) -> None:
        """Call it once a frame."""
        stepper, (was_presenting, was_on) = self._stepper, self._context
        if was_presenting and not self._is_presenting():
            self._choice = None
        if self.is_on != was_on:
            stepper.go_by_cells(self.is_on)
        self._context = self._is_presenting(), self.is_on
        position = (stepper.position, stepper.cell) if self.is_on and stepper.is_on else None
        if position != self._position:
            is_next = position and self._position and position[0] == self._position[0] + 1
            self._position, self._since, self._before = position, now if is_next else -float("inf"), self._centre

    def progress(self, now: float) -> float:
        """A step back, or a jump, is shown at once."""
        return min(1.0, (now - self._since) * max(1.0, self._stepper.speed) / (0.9 * SECONDS_PER_STEP))

    def shapes(self, size: Point, progress: float) -> list[Shape]:
        shapes, self._centre = screen(self._session, size, progress, self._before)
        return shapes
