"""Runs the command that a key stands for."""

import string
from collections.abc import Callable, Iterable
from functools import cached_property

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Chord, Command
from wiregrad.editor.kit import scaled, widgets
from wiregrad.editor.kit.keyboard import key_of

# Keys that the toolkit names otherwise, and those of the number pad. Signs are found on the user's own keyboard.
_CODES = {
    "Enter": (dpg.mvKey_Return, dpg.mvKey_NumPadEnter),
    "Esc": (dpg.mvKey_Escape,),
    "Space": (dpg.mvKey_Spacebar,),
    "Backspace": (dpg.mvKey_Back,),
    "+": (dpg.mvKey_Add,),
    "-": (dpg.mvKey_Subtract,),
    "PageUp": (dpg.mvKey_Down + 1,),
    "PageDown": (dpg.mvKey_Down + 2,),
}
_REPEATING = {"Z", "Y", "+", "=", "-", "Left", "Right", "Up", "Down", ",", "."}
_FRAMES_TO_DROP_FOCUS = 4
_UNKNOWN = "?"
"""For what depends on the keyboard's layout. Leaving it out could turn one number into another."""
_PLAIN_AND_SHIFTED = {
    **{letter: letter.lower() + letter for letter in string.ascii_uppercase},
    **{f"NumPad{digit}": digit * 2 for digit in string.digits},
    **{"Decimal": "..", "Space": "  ", "Add": "++", "Subtract": "--"},
}


def codes(key: str) -> tuple[int, ...]:
    if len(key) > 1 or key.isalnum():
        return _CODES.get(key) or (getattr(dpg, f"mvKey_{key}"),)
    return (*_CODES.get(key, ()), *([printed.code] if (printed := key_of(key)) else []))


def _takes_shift(key: str) -> bool:
    return key == "+" or (
        len(key) == 1 and not key.isalpha() and bool((printed := key_of(key)) and printed.takes_shift)
    )


def was_pressed(key: str) -> bool:
    return any(dpg.is_key_pressed(code) for code in codes(key))


def typed_in_this_frame() -> str:
    """A new field takes a few frames to get the keyboard. What is typed meanwhile has to be read key by key."""
    is_shifted = bool(dpg.is_key_down(dpg.mvKey_ModShift))
    typed = [characters[is_shifted] for key, characters in _PLAIN_AND_SHIFTED.items() if was_pressed(key)]
    struck = {sign: key for sign in string.digits + "-+/.," if (key := key_of(sign)) and dpg.is_key_pressed(key.code)}
    for code in dict.fromkeys(key.code for key in struck.values()):
        typed.append(next((sign for sign, key in struck.items() if key == (code, is_shifted)), _UNKNOWN))
    return "".join(typed)


def _was_held(modifier: int) -> bool:
    """At any time in this frame. A quick chord's key can go down in the very frame in which its modifier comes up."""
    return bool(dpg.is_key_down(modifier) or dpg.is_key_released(modifier))


class Keys:
    def __init__(self, commands: Iterable[Command], expects_text: Callable[[], bool]) -> None:
        """`expects_text` covers the few frames that a new field takes to get the keyboard."""
        self._expects_text = expects_text
        self._bindings = [(Chord.parse(shortcut), command) for command in commands for shortcut in command.shortcuts]
        self._held: set[str] = set()
        self._was_typing = self._was_in_dialog = False
        self._waiting: Callable[[], object] | None = None
        self._frames_to_wait = 0
        self._elsewhere = scaled.add_window(
            pos=(0, 0),
            width=1,
            height=1,
            min_size=(1, 1),
            no_title_bar=True,
            no_background=True,
            no_resize=True,
            no_move=True,
            show=False,
        )

    @cached_property
    def _codes(self) -> dict[str, tuple[int, ...]]:
        return {chord.key: codes(chord.key) for chord, _ in self._bindings}

    def update(self) -> bool:
        # The key that closes a field or a dialog belongs to it, hence the state of the frame before.
        is_typing, in_dialog = widgets.is_typing() or self._expects_text(), widgets.is_modal_open()
        typing, blocked = is_typing or self._was_typing, in_dialog or self._was_in_dialog
        self._was_typing, self._was_in_dialog = is_typing, in_dialog
        for command in self._struck():
            if blocked or not command.enabled():
                continue
            if not typing:
                command.run()
            elif command.while_typing:
                self._drop_focus(then=command.run)
        if was_pressed("Esc") and not (blocked or typing or self._waiting):
            self._drop_focus()
        return self._run_waiting()

    def _drop_focus(self, then: Callable[[], object] = lambda: None) -> None:
        """When another window is focused, a menu closes and a text field hands in its text."""
        self._waiting, self._frames_to_wait = then, _FRAMES_TO_DROP_FOCUS
        dpg.show_item(self._elsewhere)
        dpg.focus_item(self._elsewhere)

    def _struck(self) -> list[Command]:
        held = {key for key, key_codes in self._codes.items() if any(map(dpg.is_key_down, key_codes))}
        struck = (held - self._held) | {key for key in held & _REPEATING if was_pressed(key)}
        self._held = held
        ctrl, shift, alt = map(_was_held, (dpg.mvKey_ModCtrl, dpg.mvKey_ModShift, dpg.mvKey_ModAlt))
        chords = {Chord(key, ctrl, shift and not _takes_shift(key), alt) for key in struck}
        return list(dict.fromkeys(command for chord, command in self._bindings if chord in chords))

    def _run_waiting(self) -> bool:
        if self._waiting is None:
            return False
        self._frames_to_wait -= 1
        if self._frames_to_wait < 0:
            action, self._waiting = self._waiting, None
            dpg.hide_item(self._elsewhere)
            action()
        return True
