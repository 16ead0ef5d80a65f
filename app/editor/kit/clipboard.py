"""Text to and from the system clipboard."""

import ctypes
import sys

import dearpygui.dearpygui as dpg

from wiregrad.editor.kit.system import GLFW

_UNICODE_TEXT = 13


def write(text: str) -> None:
    # A lone surrogate would crash the toolkit. In a graph's text, its backslash form is the JSON escape for it.
    dpg.set_clipboard_text(text.encode("utf-8", "backslashreplace").decode())


def read() -> str:
    """The toolkit's own call ends the process when the clipboard holds no text."""
    if sys.platform == "win32":
        user, kernel = ctypes.windll.user32, ctypes.windll.kernel32
        user.GetClipboardData.restype = kernel.GlobalLock.restype = ctypes.c_void_p
        if not user.OpenClipboard(None):
            return ""
        try:
            handle = ctypes.c_void_p(user.GetClipboardData(_UNICODE_TEXT))
            text = ctypes.wstring_at(address) if handle and (address := kernel.GlobalLock(handle)) else ""
            kernel.GlobalUnlock(handle)
            return text
        finally:
            user.CloseClipboard()
    assert GLFW
    GLFW.glfwGetClipboardString.restype = ctypes.c_char_p
    return str((GLFW.glfwGetClipboardString(None) or b"").decode(errors="replace"))
