"""Stepping, practice, and the explanation of what is in focus."""

import time
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from wiregrad.editor.core.stepper import SECONDS_PER_STEP, Stepper
from wiregrad.editor.draw.equations import sheet
from wiregrad.editor.features.stepping.explanations import explanations
from wiregrad.editor.features.stepping.practice import Practice
from wiregrad.web.controls import Control, button, entry, row, slider, text, typeset
from wiregrad.web.part import Desk, Part

_TONES = {"right": "good", "wrong": "warning", "neutral": "muted"}
_TYPE = 18


class Stepping(Part):
    def __init__(self, desk: Desk) -> None:
        self._desk, self._session = desk, desk.session
        self.stepper, self.practice = Stepper(desk.session), Practice(desk.session)

    @property
    def keys(self) -> Mapping[str, object]:  # type: ignore[override]
        stepper, keys = self.stepper, {"Q": self.practice.toggle}
        if self.practice.is_on:  # A stray key must not give the answers away.
            return keys
        on, back = partial(stepper.step, 1), partial(stepper.step, -1)
        moves = {".": on, ",": back, **({"ArrowRight": on, "ArrowLeft": back} if stepper.is_on else {})}
        return keys | moves | {"B": stepper.toggle, "Shift+B": self._toggle_cells, "P": self._play}

    def advance(self) -> float | None:
        self.stepper.tick(time.monotonic())
        return SECONDS_PER_STEP / 4 if self.stepper.is_playing else None

    def controls(self) -> Mapping[str, Iterable[Control]]:
        session, stepper, practice = self._session, self.stepper, self.practice
        if stepper.is_on or practice.is_on:
            steps = [*(self._transport() if stepper.is_on else self._question())]
        else:
            begin = button("step", "Step through", stepper.toggle, "B", not session.veil)
            steps = [row("idle", begin, button("practise", "Practise", practice.toggle, "Q", not session.veil))]
        # The column is always there, or a click would move the graph from under the pointer.
        told = sheet(explanations(session, stepper, practice), self._desk.room("detail"), _TYPE)
        return {"steps": steps, "detail": [typeset("explanation", told)]}

    def _transport(self) -> Iterator[Control]:
        stepper = self.stepper
        yield row(
            "transport",
            button("back", "◀ Back", partial(stepper.step, -1), "←", stepper.position),
            button("next", "Next ▶", partial(stepper.step, 1), "→", not stepper.is_at_end, "primary"),
            button("play", "Pause" if stepper.is_playing else "Play", self._play, "P"),
            button("cells", "Cells", self._toggle_cells, "Go cell by cell", tone="primary" * stepper.by_cells),
            slider("position", "", len(stepper.walk.moments), stepper.position, stepper.go, "Step"),
            text("caption", stepper.caption),
            button("stop", "✕", stepper.toggle, "Stop stepping (B)"),
        )

    def _question(self) -> Iterator[Control]:
        practice, question = self.practice, self.practice.question
        asking = [button("again", "Again", practice.start_again, tone="primary")]
        if question:
            asking = [
                text("question", f"{practice.symbol(question)} ="),
                entry("answer", "Check", practice.advice(question), practice.answer, question, "asking"),
                button("reveal", "Reveal", practice.reveal),
            ]
        yield row(
            "practice", *asking, text("score", practice.score, "muted"), button("stop", "✕", practice.toggle, "Stop")
        )
        yield text("feedback", practice.feedback.text, _TONES[practice.feedback.tone])

    def _play(self) -> None:
        self.stepper.play_or_pause(time.monotonic())

    def _toggle_cells(self) -> None:
        self.stepper.go_by_cells(not (self.stepper.by_cells and self.stepper.is_on))
        self.stepper.go(self.stepper.position if self.stepper.is_on else 0)
