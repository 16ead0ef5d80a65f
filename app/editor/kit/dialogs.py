"""Modal dialogs, one at a time: questions, messages and the frame that other dialogs build on."""

from collections import deque
from collections.abc import Callable, Mapping
from functools import cache, partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.storage.files import Action
from wiregrad.editor.kit import keys, scaled, style, widgets
from wiregrad.editor.kit.style import THEME

MARGIN = 22
_BUTTON_WIDTH = 100


class Dialog:
    """Esc cancels it. Its buttons are tagged like "dialog.Cancel"."""

    is_waiting = False
    """Whether it may end with no input to this window."""

    def __init__(self, title: str, width: int) -> None:
        self.title = title
        self.width = width
        self.is_open = True
        self.frames = 0
        self.window = scaled.add_window(modal=True, no_title_bar=True, autosize=True, no_move=True, no_resize=True)
        dpg.bind_item_theme(self.window, _theme())
        widgets.text(title, font=style.TITLE, parent=self.window)

    def add_buttons(self, actions: Mapping[str, Action]) -> None:
        """In a row at the right. The first is the one that Enter stands for."""
        scaled.add_spacer(width=self.width, height=2, parent=self.window)
        indent = self.width - len(actions) * (_BUTTON_WIDTH + style.SPACING) + style.SPACING
        with scaled.group(horizontal=True, indent=indent, parent=self.window):
            for index, (label, action) in enumerate(actions.items()):
                theme = None if index else style.PRIMARY
                widgets.button(label, action, theme, width=_BUTTON_WIDTH, height=30, tag=f"dialog.{label}")

    def close(self, then: Action | None = None) -> None:
        if self.is_open:
            self.is_open = False
            dpg.hide_item(self.window)
            if then:
                then()

    def update(self) -> None:
        self.frames += 1
        width, height = scaled.get_item_rect_size(self.window)
        left, top = (
            (scaled.get_viewport_client_width() - width) // 2,
            (scaled.get_viewport_client_height() - height) * 2 // 5,
        )
        scaled.configure_item(self.window, pos=[max(0, left), max(0, top)])
        if keys.was_pressed("Esc"):
            self.close()
        elif self.frames > 1 and keys.was_pressed("Enter"):
            self.confirm()

    def confirm(self) -> None:
        self.close()


class Question(Dialog):
    """With no answers, it is only a message. Each of `remedies` gets a button of the full width."""

    def __init__(self, title: str, message: str, answers: Mapping[str, Action], remedies: Mapping[str, Action]) -> None:
        super().__init__(title, 460)
        self._default = next(iter(answers.values()), None)
        colour = THEME.text if answers else THEME.error
        widgets.text(message[:1200], colour, wrap=self.width, parent=self.window, tag="dialog.message")
        for number, (label, action) in enumerate(remedies.items()):
            place = {"parent": self.window, "tag": f"dialog.remedy.{number}"}
            widgets.button(label, partial(self.close, action), None, width=self.width, height=30, **place)
        buttons: dict[str, Action] = {label: partial(self.close, action) for label, action in answers.items()}
        self.add_buttons(buttons | {"Cancel" if answers or remedies else "OK": self.close})

    def confirm(self) -> None:
        self.close(self._default)


class DialogQueue:
    """The toolkit drops a modal window that opens while another is open or just closing, so each waits its turn."""

    def __init__(self) -> None:
        self._waiting: deque[Callable[[], Dialog]] = deque()
        self._current: Dialog | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._current or self._waiting)

    def show(self, build: Callable[[], Dialog]) -> None:
        self._waiting.append(build)

    def dismiss(self) -> None:
        self._waiting.clear()
        if self._current:
            self._current.close()

    def update(self) -> bool:
        if self._current is None:
            if self._waiting and not widgets.is_modal_open():
                self._current = self._waiting.popleft()()
            return self.is_busy
        if self._current.is_open:
            self._current.update()
            return self._current.frames < 5 or self._current.is_waiting or not self._current.is_open
        dpg.delete_item(self._current.window)
        self._current = None
        return True


@cache
def _theme() -> widgets.Item:
    return style.make_theme(metrics={"WindowPadding": (MARGIN, 18), "ItemSpacing": (style.SPACING, 10)})
