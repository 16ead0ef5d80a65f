"""What DearPyGui does not offer: a timed wait for input, and the size of the screen."""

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


def screen_size() -> tuple[int, int] | None:
    """The room for windows, in pixels, where that can be measured. Only once the window is shown."""
    if _GLFW:
        _GLFW.glfwGetPrimaryMonitor.restype = ctypes.c_void_p
        if monitor := _GLFW.glfwGetPrimaryMonitor():
            across, down = ctypes.c_int(), ctypes.c_int()
            _GLFW.glfwGetMonitorWorkarea(ctypes.c_void_p(monitor), None, None, ctypes.byref(across), ctypes.byref(down))
            return (across.value, down.value) if across.value and down.value else None
    return None
