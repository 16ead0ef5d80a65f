"""Text to and from the system clipboard."""

import ctypes
import sys

import dearpygui.dearpygui as dpg
from dearpygui import _dearpygui


def write(text: str) -> None:
    # A lone surrogate would crash the toolkit. In a graph's text, its backslash form is the JSON escape for it.
    dpg.set_clipboard_text(text.encode("utf-8", "backslashreplace").decode())


def read() -> str:
    if sys.platform != "linux":
        return str(dpg.get_clipboard_text() or "")
    # The toolkit's own call aborts the process when the X11 clipboard is empty; the GLFW within it does not.
    get_text = ctypes.CDLL(_dearpygui.__file__).glfwGetClipboardString
    get_text.restype = ctypes.c_char_p
    return str((get_text(None) or b"").decode(errors="replace"))
