"""A new field takes a few frames to get the keyboard. What is typed meanwhile has to be read key by key."""

import string

import dearpygui.dearpygui as dpg

from wiregrad.editor.kit import keys

_UNKNOWN = "?"
"""For what depends on the keyboard's layout. Leaving it out could turn one number into another."""
_PLAIN_AND_SHIFTED = {
    **{letter: letter.lower() + letter for letter in string.ascii_uppercase},
    **{key: key + _UNKNOWN for key in string.digits + "-/.,"},
    **{f"NumPad{digit}": digit * 2 for digit in string.digits},
    **{"Decimal": "..", "Space": "  ", "+": "++"},
}


def typed_in_this_frame() -> str:
    is_shifted = bool(dpg.is_key_down(dpg.mvKey_ModShift))
    return "".join(characters[is_shifted] for key, characters in _PLAIN_AND_SHIFTED.items() if keys.was_pressed(key))
