"""Sleeping until there is input, which DearPyGui cannot do with a time limit."""

import ctypes
import sys
import time

from dearpygui import _dearpygui

# On Linux the toolkit's extension module exports the GLFW that it is built on.
_GLFW = ctypes.CDLL(_dearpygui.__file__) if sys.platform == "linux" else None
_POLL_SECONDS = 0.05


def wait_for_input(seconds: float) -> None:
    """Return when input arrives, or after `seconds`, or sooner."""
    if _GLFW:
        _GLFW.glfwWaitEventsTimeout(ctypes.c_double(seconds))
    else:
        time.sleep(min(seconds, _POLL_SECONDS))


def wake() -> None:
    """End a wait, from any thread."""
    if _GLFW:
        _GLFW.glfwPostEmptyEvent()
