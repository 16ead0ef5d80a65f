"""Lets the user choose the example that every picture follows."""

from pathlib import Path

import numpy as np

from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.browsing import FileRequest
from wiregrad.editor.core.storage.files import Files, Prompts
from wiregrad.engine.data import pictures
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.train import examples
from wiregrad.engine.train.examples import Example, Origin
from wiregrad.graph.node import Point

PAD = 112
_PEN = 0.065
"""Its radius, as a share of the pad."""
TITLES: dict[Origin, str] = {
    "batch": "A row of the batch", "validation": "A validation row", "test": "A test row", "train": "A training row",
    "file": "An image file…", "drawing": "A drawing", "text": "Typed text",
}  # fmt: skip


class Chooser:
    def __init__(self, session: Session, files: Files, prompts: Prompts) -> None:
        self._session, self._files, self._prompts = session, files, prompts
        self.ink = np.zeros((PAD, PAD))

    @property
    def dataset(self) -> Dataset | None:
        return next((feed.dataset for feed in self._session.trace.lowered.datasets.values()), None)

    @property
    def example(self) -> Example:
        example = self._session.live.example
        return example if example.suits(self._session.trace.lowered) else examples.FIRST

    @property
    def origins(self) -> list[Origin]:
        if not (dataset := self.dataset):
            return []
        suits: dict[Origin, object] = {
            "batch": True, **dict.fromkeys(reversed(dataset.parts), True), "file": dataset.image_shape,
            "drawing": dataset.image_shape and examples.can_be_drawn(dataset), "text": dataset.is_sequence,
        }  # fmt: skip
        return [origin for origin, does in suits.items() if does]

    def begin(self, origin: Origin) -> None:
        if origin == "file":
            request = FileRequest("Choose a picture", "Open", self._files.folder(), pictures.SUFFIXES, must_exist=True)
            self._prompts.choose_file(request, self.open)
        elif origin == "drawing":
            self.ink = np.zeros((PAD, PAD))
            self.finish_stroke()
        elif origin == "text":
            self.type("")
        else:
            self.go_to(0, origin)

    def step(self, by: int) -> None:
        self.go_to(self.example.number + by)

    def go_to(self, number: int, origin: Origin | None = None) -> None:
        origin = origin or (self.example.origin if self.example.is_row else "batch")
        if dataset := self.dataset:
            self._session.follow_example(examples.of_row(dataset, origin, number))

    def open(self, file: Path) -> None:
        if dataset := self.dataset:
            session = self._session
            session.follow_example(examples.of_file(session.document, session.program_trace.lowered, dataset, file))

    def type(self, text: str) -> None:
        if dataset := self.dataset:
            session = self._session
            session.follow_example(examples.of_text(session.document, session.program_trace.lowered, dataset, text))

    def stroke(self, start: Point, end: Point) -> None:
        """Both are shares of the pad's width and height."""
        down, across = (np.indices(self.ink.shape) + 0.5) / PAD
        for x, y in np.linspace(start, end, 2 + int(np.hypot(*np.subtract(end, start)) / _PEN * 2)):
            self.ink = np.maximum(self.ink, np.clip((_PEN - np.hypot(across - x, down - y)) * PAD, 0, 1))

    def finish_stroke(self) -> None:
        if dataset := self.dataset:
            session, lowered = self._session, self._session.program_trace.lowered
            session.follow_example(examples.of_drawing(session.document, lowered, dataset, self.ink))
