"""The bar under the canvas that steps through backpropagation, or holds the practice question."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.draw import theme
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Disc, Line, Shape
from wiregrad.editor.features.stepping.practice import Practice
from wiregrad.editor.features.stepping.view.practice_row import PracticeRow
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.painter import Painter
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME

_MARGIN, _GAP, _KNOB = 6, 4, 8
_BUTTON_WIDTH, _PLAY_WIDTH, _WORD_WIDTH, _CAPTION_WIDTH = 34, 56, 50, 156
_NEXT_WIDTH, _WIDTH_WITH_TIP = 64, 520
_SPEEDS = (1.0, 2.0, 4.0, 16.0, 0.5)
_MOST_TICKS = 60


class StepBar(Panel):
    """Its widgets are tagged like "stepper.play"."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.stepper, self.practice = stepper, practice = Stepper(session), Practice(session)
        self._seen: object = None
        self._track_width = 100
        self._is_scrubbing = False
        self.commands: list[Command] = []
        with scaled.group(horizontal=True, horizontal_spacing=_GAP, pos=(style.PADDING, _MARGIN)) as self._idle:
            self._button("begin", "Step through", "Step through the passes", ("B",), stepper.toggle, stepper)
            self._button("practise", "Practise", "Practise the gradients", ("Q",), practice.toggle, practice)
            widgets.text("  Click a wire for its chain rule.", THEME.muted, tag="stepper.tip")
        with scaled.group(horizontal=True, horizontal_spacing=_GAP, pos=(style.PADDING, _MARGIN)) as self._transport:
            self._button("start", "|◀", "To the start", ("Shift+,",), partial(stepper.go, 0))
            self._button("back", "◀", "Step back", (",", "PageUp"), partial(stepper.step, -1))
            self._button("play", "Play", "Play or pause", ("P",), lambda: stepper.play_or_pause(time.monotonic()))
            self._button("on", "Next ▶", "Step on", (".", "PageDown"), partial(stepper.step, 1))
            self._button("end", "▶|", "To the end", ("Shift+.",), stepper.to_end)
            self._button("turn", "Turn", "To the turn", ("/",), stepper.to_turn)
            self._button("cells", "Cells", "Go cell by cell", ("Shift+B",), self._toggle_cells)
            speed = widgets.button("", self._change_speed, style.QUIET, tag="stepper.speed", width=_WORD_WIDTH)
            widgets.tooltip(speed, "How fast it plays")
            self._track = scaled.add_drawlist(width=self._track_width, height=style.ROW_HEIGHT, tag="stepper.track")
            widgets.text("", font=style.BOLD, tag="stepper.caption")
            close = widgets.button("✕", stepper.toggle, style.QUIET, tag="stepper.close")
            widgets.tooltip(close, "Stop stepping (B)")
        self.commands += [
            Command("", "", (key,), partial(stepper.step, count), lambda: stepper.is_on)
            for key, count in (("Left", -1), ("Right", 1))
        ]
        self.commands.append(
            Command("Teach", "Skip the other cells", ("Shift+Right",), stepper.skip_cells, lambda: stepper.is_on)
        )
        scaled.configure_item("stepper.on", width=_NEXT_WIDTH)
        for tag in ("start", "back", "end"):
            scaled.configure_item(f"stepper.{tag}", width=_BUTTON_WIDTH)
        scaled.configure_item("stepper.play", width=_PLAY_WIDTH)
        for tag in ("turn", "cells"):
            scaled.configure_item(f"stepper.{tag}", width=_WORD_WIDTH)
        dpg.bind_item_theme("stepper.on", style.PRIMARY)
        self._painter = Painter(self._track)
        self._question = PracticeRow(practice, (style.PADDING, _MARGIN))

    def height_within(self, room: int) -> int:
        return 2 * _MARGIN + (self._question.height if self.practice.is_on else style.ROW_HEIGHT)

    def resize(self, width: int, height: int) -> None:
        fixed = 2 * style.PADDING + 4 * _BUTTON_WIDTH + _NEXT_WIDTH + _PLAY_WIDTH + 3 * _WORD_WIDTH + 10 * _GAP
        has_caption = width - fixed - _CAPTION_WIDTH >= 100
        self._track_width = max(40, width - fixed - _CAPTION_WIDTH * has_caption)
        scaled.configure_item(self._track, width=self._track_width)
        dpg.configure_item("stepper.caption", show=has_caption)
        dpg.configure_item("stepper.tip", show=width >= _WIDTH_WITH_TIP)
        scaled.configure_item("stepper.close", pos=[width - _BUTTON_WIDTH, _MARGIN])
        self._question.resize(width - 2 * style.PADDING)
        self._seen = None

    def update(self) -> bool:
        stepper = self.stepper
        self._scrub()
        stepper.tick(time.monotonic())
        is_busy = self._question.update(self._session.revision)
        takes_selection = self.practice.would_take_selection
        state = self._session.revision, takes_selection, stepper.is_playing, stepper.speed, theme.current()
        if state == self._seen:
            return is_busy or stepper.is_playing
        self._seen = state
        dpg.configure_item(self._idle, show=not (stepper.is_on or self.practice.is_on))
        dpg.configure_item(self._transport, show=stepper.is_on)
        dpg.set_item_label("stepper.practise", "Practise the selection" if takes_selection else "Practise")
        for tag in ("begin", "practise"):
            dpg.configure_item(f"stepper.{tag}", enabled=self._has_graph())
        if stepper.is_on:
            self._show_position()
        return True

    def _has_graph(self) -> bool:
        return bool(self._session.document.nodes) and not self._session.veil

    def _button(
        self,
        tag: str,
        label: str,
        title: str,
        keys: tuple[str, ...],
        action: Callable[[], object],
        mode: Stepper | Practice | None = None,
    ) -> None:
        """With the command that does the same."""
        widgets.tooltip(widgets.button(label, action, tag=f"stepper.{tag}"), f"{title}:  {'  or  '.join(keys)}")
        checked = (lambda: mode.is_on) if mode else None

        def enabled() -> bool:
            # A stray key must not give the answers away.
            return self._has_graph() and (mode is not None or not self.practice.is_on)

        self.commands.append(Command("Teach", title, keys, action, enabled, checked))

    def _toggle_cells(self) -> None:
        self.stepper.go_by_cells(not (self.stepper.by_cells and self.stepper.is_on))
        self.stepper.go(self.stepper.position if self.stepper.is_on else 0)

    def _change_speed(self) -> None:
        self.stepper.speed = _SPEEDS[(_SPEEDS.index(self.stepper.speed) + 1) % len(_SPEEDS)]

    def _scrub(self) -> None:
        stepper, left = self.stepper, dpg.mvMouseButton_Left
        if stepper.is_on and dpg.is_mouse_button_clicked(left) and dpg.is_item_hovered(self._track):
            self._is_scrubbing = True
        if self._is_scrubbing:
            self._is_scrubbing = stepper.is_on and dpg.is_mouse_button_down(left)
            x = scaled.get_mouse_pos()[0] - scaled.get_item_rect_min(self._track)[0]
            along = max(0, min((x - _KNOB) / (self._track_width - 2 * _KNOB), 1))
            if (position := round(along * len(stepper.walk.moments))) != stepper.position:
                stepper.go(position)

    def _show_position(self) -> None:
        stepper = self.stepper
        dpg.set_item_label("stepper.play", "Pause" if stepper.is_playing else "Play")
        dpg.set_item_label("stepper.speed", f"{stepper.speed:g}×")
        caption = stepper.caption
        if widgets.text_width(caption, style.BOLD) > _CAPTION_WIDTH:
            caption = caption.partition(" of ")[0]
        dpg.set_value("stepper.caption", caption)
        for tags, is_there in ((("start", "back"), not stepper.position), (("on", "end"), stepper.is_at_end)):
            for tag in tags:
                dpg.configure_item(f"stepper.{tag}", enabled=not is_there)
        dpg.bind_item_theme("stepper.cells", style.PRIMARY if stepper.by_cells else 0)
        self._painter.paint(self._track_shapes())

    def _track_shapes(self) -> Iterator[Shape]:
        """The forward pass in one colour and the backward pass in another, each brighter as far as it has come."""
        walk, position, y = self.stepper.walk, self.stepper.position, style.ROW_HEIGHT / 2
        count = len(walk.moments)

        def x(at: int) -> float:
            return _KNOB + (self._track_width - 2 * _KNOB) * at / max(count, 1)

        for start, end, colour in ((0, walk.turn, THEME.link), (walk.turn, count, THEME.selection)):
            yield Box(Rect(x(start), y - 3, x(end), y + 3), faded(colour, 70))
            if position > start:
                yield Box(Rect(x(start), y - 3, x(min(position, end)), y + 3), colour)
        for at in range(1, count) if count <= _MOST_TICKS else ():
            yield Line(((x(at), y - 4), (x(at), y + 4)), THEME.panel, 2)
        yield Line(((x(walk.turn), y - 9), (x(walk.turn), y + 9)), THEME.muted, 2)
        yield Disc((x(position), y), _KNOB - 1, THEME.text)
