"""Takes what the user did in a browser, and answers with whatever has changed on the screen."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

from wiregrad.editor.canvas.gestures import Pointer
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw import theme
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, sentence
from wiregrad.web.canvas import HOVER_SECONDS, Canvas
from wiregrad.web.controls import Act, Control, text
from wiregrad.web.editing import Editing
from wiregrad.web.encoding import css
from wiregrad.web.inspecting import Inspecting
from wiregrad.web.part import Desk, Part
from wiregrad.web.stepping import Stepping
from wiregrad.web.training import Training

Message = Mapping[str, Any]

_REGIONS = ("bar", "side", "steps", "status", "foot", "detail")
_REST_SECONDS = 0.12
"""During a drag only the canvas is drawn, and the rest when the pointer has rested this long."""
_INVITATION = "Drag a number sideways, and every gradient follows. Click a wire for its chain rule."
_log = logging.getLogger("wiregrad.web")


class Player:
    def __init__(self, document: Document) -> None:
        self.session = session = Session()
        session.open(document)
        self.desk, self.canvas = Desk(session), Canvas(session)
        self._editing, self.training = Editing(self.desk, self.canvas), Training(self.desk)
        self.parts: list[Part] = [self._editing, Inspecting(self.desk, self.canvas), self.training, Stepping(self.desk)]
        self.listeners: dict[str, Callable[[Message], object]] = {}
        """For the kinds of message that only a page sends."""
        self._theme = "light"
        self._acts: dict[str, Act] = {}
        self._sent: dict[str, object] = {}

    def answer(self, messages: Iterable[Message]) -> str:
        """A frame, as JSON."""
        before, kinds = theme.current(), set()
        try:
            for message in messages:
                kinds.add(message["type"])
                theme.use(self._theme)
                self._guarded(lambda message=message: self._take(message))  # type: ignore[misc]
            theme.use(self._theme)
            return json.dumps(self._frame(is_moving=kinds <= {"move", "zoom", "leave"}), separators=(",", ":"))
        finally:
            theme.use(before)

    def forget_what_was_sent(self) -> None:
        self._sent.clear()
        self.canvas.sent.clear()

    def _guarded(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except WiregradError as error:
            self.session.complain(sentence(error))
        except Exception:
            _log.exception("Unexpected error in the player")
            self.session.complain("Something went wrong inside Wiregrad. Download the graph to keep your work.")

    def _take(self, message: Message) -> None:
        canvas, kind = self.canvas, message["type"]
        pointer = Pointer(tuple(message.get("at", (0, 0))), bool(message.get("shift")), bool(message.get("ctrl")))
        if kind in ("press", "act", "key"):
            self.session.notice = None
        match kind:
            case "look":
                self._look(message)
            case "press":
                canvas.press(pointer, message.get("button", 0))
            case "move":
                canvas.move(pointer)
            case "release":
                self._editing.answer(canvas.release(pointer, bool(message.get("double"))))
                self.session.history.end_gesture()
            case "cancel":
                canvas.controller.cancel()
            case "leave":
                canvas.leave()
            case "zoom":
                canvas.zoom(tuple(message["from"]), pointer.at, message["factor"])
            case "key" if act := self._keys().get(message["chord"]):
                act()
            case "act" if typed := self._acts.get(message["key"]):
                typed(str(message["text"]))
            case _ if kind in self.listeners:
                self.listeners[kind](message)

    def _look(self, message: Message) -> None:
        name = "dark" if message["dark"] else "light"
        if message["first"] or name != self._theme:
            self.forget_what_was_sent()
            self.session.redraw()
        self._theme, self.desk.widths = name, message["widths"]
        self.canvas.workspace.resize(*message["size"])

    def _keys(self) -> dict[str, Callable[[], object]]:
        return {chord: act for part in self.parts for chord, act in part.keys.items()}

    def _frame(self, is_moving: bool) -> dict[str, Any]:
        frame: dict[str, Any] = {}
        if is_moving and not self.session.is_training:
            waits = [_REST_SECONDS]
        else:
            waits = [self._guarded(part.advance) for part in self.parts]
            self._guarded(self.session.poll)
            frame |= self._around_the_canvas()
        frame |= self._guarded(self.canvas.frame) or {}
        waits += [HOVER_SECONDS / 3] * self.canvas.awaits_card
        if due := [wait for wait in waits if wait is not None]:
            frame["wait"] = round(1000 * min(due))
        extras, self.desk.extras = self.desk.extras, {}
        return frame | extras

    def _around_the_canvas(self) -> dict[str, Any]:
        regions: dict[str, list[Control]] = defaultdict(list)

        def gather(part: Part) -> None:
            for region, controls in part.controls().items():
                regions[region] += controls

        for part in self.parts:
            self._guarded(lambda part=part: gather(part))  # type: ignore[misc]
        regions["status"].append(self._status())
        self._acts = {key: act for each in regions.values() for control in each for key, act in control.acts.items()}
        records = {name: [control.record for control in regions[name]] for name in _REGIONS}
        colours = {each.name: css(getattr(theme.THEME, each.name)) for each in fields(theme.THEME)}
        return self._changed({"keys": [*self._keys()], "colours": colours}) | {"regions": self._changed(records)}

    def _changed(self, present: Mapping[str, Any]) -> dict[str, Any]:
        changed = {name: each for name, each in present.items() if self._sent.get(name) != each}
        self._sent |= changed
        return changed

    def _status(self) -> Control:
        session = self.session
        if notice := session.notice:
            return text("notice", notice.text, "error" if notice.is_error else "muted")
        if problems := session.trace.problems:
            return text("notice", sentence(WiregradError(problems[0])), "warning")
        return text("notice", f"The gradients are hidden. {session.veil}" if session.veil else _INVITATION, "muted")
