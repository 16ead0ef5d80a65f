"""Finds the keys on which signs and digits are printed. The toolkit names many by their places on a US keyboard."""

import ctypes
import string
import sys
from functools import cache
from typing import NamedTuple

import dearpygui.dearpygui as dpg

from wiregrad.editor.kit.system import GLFW

# In the order of the toolkit's codes, of which several have no name or one that is out of date.
_SIGNS = "',-./;=[\\]`"
_CODES = {sign: dpg.mvKey_Comma - 1 + place for place, sign in enumerate(_SIGNS)}
_CODES |= {name: getattr(dpg, f"mvKey_{name.upper()}") for name in string.ascii_lowercase + string.digits}
_ABOVE = {"+": "=", ".": ";"}
"""Where a sign lies that takes Shift: + on a US or French keyboard, and the full stop on a French one."""
_BY_SCANCODE = {41: "`", 12: "-", 13: "=", 26: "[", 27: "]", 43: "\\", 39: ";", 40: "'", 51: ",", 52: ".", 53: "/"}
_VIRTUAL_SIGNS = {0xBC: ",", 0xBE: "."}


class Key(NamedTuple):
    code: int
    takes_shift: bool


@cache
def key_of(character: str) -> Key | None:
    """None if it takes AltGr, or is not there at all. Only once the window is shown."""
    if sys.platform == "win32":
        user = ctypes.windll.user32
        modifiers, virtual = divmod(user.VkKeyScanW(ord(character)) & 0xFFFF, 256)
        name = chr(virtual).lower() if chr(virtual) in string.ascii_uppercase + string.digits else None
        name = name or _VIRTUAL_SIGNS.get(virtual) or _BY_SCANCODE.get(user.MapVirtualKeyW(virtual, 0))
        return Key(_CODES[name], bool(modifiers)) if name and modifiers <= 1 else None
    printed = _printed()
    if character in printed:
        return Key(printed[character], False)
    if character.isdecimal():
        return Key(_CODES[character], True)
    return Key(printed[_ABOVE[character]], True) if _ABOVE.get(character) in printed else None


def _printed() -> dict[str, int]:
    """The code for what each key gives without Shift. The toolkit goes by that if it has a code for it."""
    assert GLFW
    GLFW.glfwGetKeyName.restype = ctypes.c_char_p
    names = {place: (GLFW.glfwGetKeyName(ord(place.upper()), 0) or b"").decode(errors="replace") for place in _CODES}
    return {name: _CODES.get(name, _CODES[place]) for place, name in names.items() if name}
