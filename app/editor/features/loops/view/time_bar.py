"""The sliders that pick a time step, under the canvas while it shows the inside of a loop."""

from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.features.loops import timeline
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.teaching.names import source_name
from wiregrad.graph.errors import counted

_MARGIN = 6
_NAME_WIDTH, _STEP_WIDTH, _COUNT_WIDTH = 130, 72, 112
_STRIDE = 10
_SLIDER = {"SliderGrab": THEME.selection, "SliderGrabActive": THEME.selection}


class TimeBar(Panel):
    """The innermost loop's widgets are tagged like "time.slider", the next one's like "time.slider.1"."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._clocks: list[timeline.Clock] = []
        self._seen: object = None
        self._rows = scaled.add_group(pos=(style.PADDING, _MARGIN))
        dpg.bind_item_theme(self._rows, style.make_theme(_SLIDER, {"GrabMinSize": (14,)}))
        self.commands = [
            Command("View", title, (key,), partial(self._advance, -1, steps), self._takes_arrows)
            for title, key, steps in (
                ("Next time step", "Right", 1),
                ("Previous time step", "Left", -1),
                ("Ten steps on", "Shift+Right", _STRIDE),
                ("Ten steps back", "Shift+Left", -_STRIDE),
            )
        ]

    def height_within(self, room: int) -> int:
        return len(self._clocks) * (style.ROW_HEIGHT + _MARGIN) + _MARGIN if self._clocks else 0

    def update(self) -> bool:
        state = (self._session.revision, self._session.scope)
        if state == self._seen:
            return False
        self._seen, old = state, self._clocks
        self._clocks = timeline.clocks(self._session)
        places = range(-len(self._clocks), 0)
        if len(old) != len(self._clocks):
            dpg.delete_item(self._rows, children_only=True)
            for place in places:
                self._add_row(place)
        for place in places:
            self._show(place)
        return True

    def _takes_arrows(self) -> bool:
        """The stepper moves through time by itself."""
        return bool(self._clocks) and not isinstance(self._session.lens, Stepper)

    def _add_row(self, place: int) -> None:
        """`place` is a negative index into the clocks."""
        with scaled.group(horizontal=True, horizontal_spacing=6, parent=self._rows):
            widgets.text("", font=style.BOLD, tag=_tag("name", place))
            back = partial(self._advance, place, -1)
            widgets.button("◀", back, tag=_tag("back", place), indent=_NAME_WIDTH)
            slider = scaled.add_slider_int(
                tag=_tag("slider", place),
                width=-_COUNT_WIDTH - _STEP_WIDTH - 48,
                format="",
                clamped=True,
                no_input=True,
                callback=lambda _, step: self._go(place, step),
            )
            keys = " (← and →)" if place == -1 else ""
            widgets.tooltip(slider, f"The time step whose values and gradients are shown{keys}")
            widgets.button("▶", partial(self._advance, place, 1), tag=_tag("on", place))
            widgets.text("", THEME.selection, style.BOLD, tag=_tag("step", place))
            widgets.text("", THEME.muted, tag=_tag("count", place))

    def _show(self, place: int) -> None:
        clock = self._clocks[place]
        name = source_name(self._session.document, clock.path)
        dpg.set_value(_tag("name", place), widgets.shortened(f"Time in {name}", _NAME_WIDTH - 6, style.BOLD))
        dpg.configure_item(_tag("slider", place), max_value=max(clock.count - 1, 0), default_value=clock.step)
        dpg.configure_item(_tag("back", place), enabled=clock.step > 0)
        dpg.configure_item(_tag("on", place), enabled=clock.step < clock.count - 1)
        dpg.set_value(_tag("step", place), f"t = {clock.step:,}" if clock.count else "")
        dpg.set_value(_tag("count", place), f"of {counted(clock.count, 'step')}" if clock.count else "no step ran")

    def _advance(self, place: int, steps: int) -> None:
        self.update()
        if -place <= len(self._clocks):
            self._go(place, self._clocks[place].step + steps)

    def _go(self, place: int, step: int) -> None:
        clock = self._clocks[place]
        self._session.set_time(clock.path, max(0, min(step, clock.count - 1)))


def _tag(name: str, place: int) -> str:
    return f"time.{name}" if place == -1 else f"time.{name}.{-place - 1}"
