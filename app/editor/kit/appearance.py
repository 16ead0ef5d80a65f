"""The theme, the size of the window and of the interface, and whether the panels are put away."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Notice, Session
from wiregrad.editor.core.storage.preferences import SCALES, THEMES, Preferences
from wiregrad.editor.draw import theme
from wiregrad.editor.kit import painter, scaled, style, system

_LEAST_ROOM = (960, 570)
"""In points. The interface is never so large that the window has less."""
_USUAL_ROOM = (1440, 860)
_PRESENTING = 1.5


class Appearance:
    def __init__(self, session: Session, preferences: Preferences) -> None:
        self._session, self._preferences = session, preferences
        self.is_presenting = self._is_bare = False
        self.show_all: Callable[[], object] = lambda: None
        self._old_notice: Notice | None = None
        theme.use(preferences.theme)
        self._leave = Command("", "Leave presentation", ("Esc",), self._toggle, lambda: self.is_presenting)
        self.commands = [
            Command(
                "View",
                "Hide the panels",
                ("Shift+Space", "Ctrl+Space"),  # On a Mac, Cmd+Space is taken.
                self._toggle_panels,
                lambda: not self.is_presenting,
                lambda: self._is_bare,
            ),
            Command("View", "Presentation", ("F11",), self._toggle, checked=lambda: self.is_presenting),
            *(
                Command("View/Theme", name.title(), (), partial(self._use, name), checked=partial(_is_on, name))
                for name in THEMES
            ),
            *(
                Command("View/Interface size", f"{n}%", (), partial(self._enlarge, n), checked=partial(self._has, n))
                for n in SCALES
            ),
        ]

    @property
    def hides_panels(self) -> bool:
        return self.is_presenting or self._is_bare

    @property
    def has_error_to_show(self) -> bool:
        """Whether something has gone wrong since the presentation began."""
        notice = self._session.notice
        return notice is not None and notice.is_error and notice is not self._old_notice

    def with_escape(self, commands: Iterable[Command]) -> list[Command]:
        """During a presentation Esc ends it, and does nothing else."""

        def waiting(enabled: Callable[[], bool]) -> Callable[[], bool]:
            return lambda: not self.is_presenting and enabled()

        return [*(replace(c, enabled=waiting(c.enabled)) if "Esc" in c.shortcuts else c for c in commands), self._leave]

    def size_window(self) -> None:
        """Once it is shown: as it was left, or else to suit the screen."""
        if screen := system.screen_size():
            self._preferences.suit_screen(screen[1], system.chosen_scale())
        _resize_window(self._preferences.window or _usual_size(self._preferences.scale))

    def remember_window(self) -> None:
        self._preferences.choose_window(scaled.window_pixels())

    def update(self) -> bool:
        wanted = self._preferences.scale / 100 * (_PRESENTING if self.is_presenting else 1)
        factor = min(wanted, _greatest_factor(*scaled.window_pixels()))
        if factor == scaled.factor:
            return False
        scaled.set_factor(factor)
        self._redraw()
        return True

    def _toggle(self) -> None:
        self.is_presenting, self._old_notice = not self.is_presenting, self._session.notice
        self.show_all()

    def _toggle_panels(self) -> None:
        self._is_bare = not self._is_bare
        self._session.tell("Shift+Space brings the panels back" if self._is_bare else "The panels are back")

    def _use(self, name: str) -> None:
        self._preferences.choose_theme(name)
        theme.use(name)
        style.recolour()
        self._redraw()

    def _has(self, percent: int) -> bool:
        return self._preferences.scale == percent

    def _enlarge(self, percent: int) -> None:
        self._preferences.choose_scale(percent)
        wanted = _fitted(map(max, _usual_size(percent), scaled.window_pixels()))
        _resize_window(wanted)
        if (most := _greatest_factor(*wanted)) < percent / 100:
            self._session.tell(f"This screen has room for {most:.0%}. A larger one will show {percent}%.")

    def _redraw(self) -> None:
        painter.repaint_all()
        self._session.redraw()


def _is_on(name: str) -> bool:
    return theme.current() == name


def _greatest_factor(width: int, height: int) -> float:
    return max(1.0, math.floor(4 * min(width / _LEAST_ROOM[0], height / _LEAST_ROOM[1])) / 4)


def _usual_size(percent: int) -> list[int]:
    return [side * percent // 100 for side in _USUAL_ROOM]


def _fitted(size: Iterable[int]) -> list[int]:
    screen = system.screen_size()
    return [*(map(min, size, screen) if screen else size)]


def _resize_window(size: Iterable[int]) -> None:
    width, height = _fitted(size)
    dpg.configure_viewport(0, width=width, height=height)
