"""The prompt, what the network writes after it, and the chances of the next token. The work is done on threads."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wiregrad.editor.core.background import Job, in_background
from wiregrad.editor.core.data_status import kept_until_rewired
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.card import GRID, SMALL_TYPE, THEME, TYPE
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import RIGHT, Box, Shape, Text
from wiregrad.editor.draw.text import clipped
from wiregrad.engine.data.settings import FITTED
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.train.generation import CHOICES, LENGTH, Choosing, Writer
from wiregrad.engine.train.predictor import Predictor, find_head
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, sentence

SETTINGS = (*CHOICES[:3], LENGTH)
_LISTED = 12
_REST_SECONDS = 0.5
"""Between two looks at the chances while training changes the weights."""
_ROW = 20
_SHOWN_AS = {" ": "space", "\n": "new line", "\t": "tab"}
_head = kept_until_rewired(find_head)


@dataclass
class _Writing:
    prompt: str
    step: int
    pieces: list[str] = field(default_factory=list)
    is_wanted: bool = True


class Composer:
    """For the main thread, which calls `poll` once a frame while it is in view."""

    def __init__(self, session: Session) -> None:
        self._session, self._document = session, session.document
        self.prompt = ""
        self.settings: dict[str, Any] = {setting.name: setting.default for setting in SETTINGS} | {"temperature": 0.8}
        self.chances: list[tuple[str, float]] = []
        """Of the likeliest next tokens."""
        self.problem = ""
        self._writing: _Writing | None = None
        self._text_job: Job[None] | None = None
        self._chances_job: Job[list[tuple[str, float]]] | None = None
        self._asked: tuple[object, object] = None, None
        self._asked_at, self._draws = 0.0, 0

    @property
    def can_write(self) -> bool:
        """A trained graph knows its alphabet without its text."""
        document, head = self._session.document, _head(self._session.document)
        if head is None:
            return False
        dataset, fitted = self._session.trace.dataset(head.dataset), document.nodes[head.dataset].settings.get(FITTED)
        return dataset.preprocessing.is_text if dataset else isinstance(fitted, dict) and bool(fitted.get("is_text"))

    @property
    def is_writing(self) -> bool:
        return self._text_job is not None

    @property
    def written(self) -> str:
        return self._writing.prompt + "".join(self._writing.pieces) if self._writing else ""

    @property
    def caption(self) -> str:
        if not self._writing:
            return "Type the start of a text, or nothing, and press Enter."
        if self.is_writing:
            return f"Writing… {len(self._writing.pieces):,} of {self.settings[LENGTH.name]:,}"
        return f"Written at step {self._writing.step:,}." + " Train it first." * (not self._writing.step)

    def write(self) -> None:
        """With other random numbers each time."""
        self.stop()
        self._draws, self.problem = self._draws + 1, ""
        self._writing = _Writing(self.prompt, self._session.document.header.step)
        how = replace(self._choosing(), seed=self._draws)
        self._text_job = in_background(
            "writing", _write, *self._network(), self._writing, self.settings[LENGTH.name], how
        )

    def stop(self) -> None:
        if self._writing:
            self._writing.is_wanted = False
        self._text_job = None

    def poll(self) -> bool:
        """True while anything is under way."""
        document = self._session.document
        if document is not self._document:
            self.stop()
            self._document, self._writing, self._chances_job, self.chances, self.problem = document, None, None, [], ""
        if (writing := self._text_job) and writing.done():
            self._text_job = None
            self._outcome(writing)
        if (job := self._chances_job) and job.done():
            self._chances_job, self.problem = None, ""
            self.chances = self._outcome(job) or []
        question = (self.prompt, self._choosing()), (document.value_version, self._session.data_version)
        is_rested = question[0] != self._asked[0] or time.monotonic() > self._asked_at + _REST_SECONDS
        if question != self._asked and is_rested and not self._chances_job and not self._session.is_provisional:
            self._asked, self._asked_at = question, time.monotonic()
            self._chances_job = in_background("chances", _likeliest, *self._network(), *question[0])
        return bool(self._text_job or self._chances_job) or question != self._asked

    def _choosing(self) -> Choosing:
        return Choosing(**{name: value for name, value in self.settings.items() if name != LENGTH.name})

    def _network(self) -> tuple[Document, Lowered | None]:
        lowered = self._session.program_trace.lowered
        head = _head(self._session.document)
        return self._session.document.copy(), lowered if head and head.dataset in lowered.datasets else None

    def _outcome(self, job: Job[Any]) -> Any:
        try:
            return job.result()
        except WiregradError as error:
            self.problem = sentence(error)
            return None


def _write(document: Document, lowered: Lowered | None, writing: _Writing, length: int, how: Choosing) -> None:
    for piece in Writer(Predictor(document, lowered)).write(writing.prompt, length, how):
        if not writing.is_wanted:
            return
        writing.pieces.append(piece)


def _likeliest(document: Document, lowered: Lowered | None, prompt: str, how: Choosing) -> list[tuple[str, float]]:
    writer = Writer(Predictor(document, lowered))
    chances = writer.chances(prompt, how)
    return [(writer.names[n], float(chances[n])) for n in np.argsort(-chances, kind="stable")[:_LISTED] if chances[n]]


def bars(rect: Rect, chances: list[tuple[str, float]]) -> Iterator[Shape]:
    """A row for each token, for as many as fit."""
    for row, (token, chance) in enumerate(chances[: int(rect.height // _ROW)]):
        y, name = rect.top + (row + 0.5) * _ROW, _SHOWN_AS.get(token, token)
        colour = THEME.muted if token in _SHOWN_AS else THEME.text
        yield Text((rect.left + 62, y), clipped(name, TYPE, 62), TYPE, colour, RIGHT)
        bar = Rect(rect.left + 70, y - 5, rect.right - 46, y + 5)
        yield Box(bar, GRID, 2)
        yield Box(bar._replace(right=bar.left + max(1, bar.width * chance)), THEME.link, 2)
        yield Text((rect.right - 2, y), f"{chance:.1%}".replace("100.0", "100"), SMALL_TYPE, THEME.muted, RIGHT)
