"""What DearPyGui does not offer, or gets wrong on some systems."""

import ctypes
import sys
import time

from dearpygui import _dearpygui

# Except on Windows, the toolkit's extension module exports the GLFW that it is built on.
GLFW = None if sys.platform == "win32" else ctypes.CDLL(_dearpygui.__file__)
_POLL_SECONDS = 0.05
_USUAL_DPI = 96
_GET_WORK_AREA = 0x30


def prepare() -> None:
    """Before there is a window."""
    if sys.platform == "win32":
        # Otherwise Windows enlarges the finished picture, which blurs it.
        ctypes.windll.user32.SetProcessDPIAware()


def wait_for_input(seconds: float) -> None:
    """Return when input arrives, or after `seconds`, or sooner."""
    if sys.platform == "linux" and GLFW:
        GLFW.glfwWaitEventsTimeout(ctypes.c_double(seconds))
    else:
        time.sleep(min(seconds, _POLL_SECONDS))


def screen_size() -> tuple[int, int] | None:
    """The room for windows, in pixels, where that can be measured. Only once the window is shown."""
    if sys.platform == "win32":
        area = (ctypes.c_long * 4)()
        ctypes.windll.user32.SystemParametersInfoW(_GET_WORK_AREA, 0, area, 0)
        left, top, right, bottom = area
        return (right - left, bottom - top) if right > left else None
    assert GLFW
    GLFW.glfwGetPrimaryMonitor.restype = ctypes.c_void_p
    across, down = ctypes.c_int(), ctypes.c_int()
    if monitor := GLFW.glfwGetPrimaryMonitor():
        GLFW.glfwGetMonitorWorkarea(ctypes.c_void_p(monitor), None, None, ctypes.byref(across), ctypes.byref(down))
    return (across.value, down.value) if across.value and down.value else None


def chosen_scale() -> int | None:
    """In percent: how much the user has asked the system to enlarge things, where a program must do that itself."""
    if sys.platform == "win32":
        return round(100 * ctypes.windll.user32.GetDpiForSystem() / _USUAL_DPI)
    return None
