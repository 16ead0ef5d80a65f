"""Runs the real editor and, between frames, answers a test's requests: one line of JSON in, one line out."""

import ctypes
import json
import os
import queue
import sys
import threading
import traceback
from pathlib import Path

import dearpygui.dearpygui as dpg
from dearpygui import _dearpygui

from support.window_clock import Clock
from support.window_probes import probe
from wiregrad.editor.core.storage import preferences
from wiregrad.editor.kit import scaled, style, system, widgets
from wiregrad.editor.shell import launch, main
from wiregrad.graph import writing

# ImGui spreads a burst of input over several frames. After this many with no change, all of it has been acted on.
QUIET_FRAMES = 3
# ImGui's clock counts frames here, so that a slow machine neither splits a double click nor repeats a key.
FRAME_SECONDS = 0.06
GLFW, GL, X11 = map(ctypes.CDLL, (_dearpygui.__file__, "libGL.so.1", "libX11.so.6"))
GLFW.glfwGetX11Display.restype = ctypes.c_void_p
GL_RASTERIZER_DISCARD = 0x8C89
KEYS = range(dpg.mvKey_Tab, dpg.mvKey_NumPadEqual + 1)
CLOCK = Clock() if os.environ["DRIVER_PACE"] == "frame by frame" else None


def value_of(tag):
    """Typeset text counts as its words."""
    painted = getattr(dpg.get_item_user_data(tag), "painted", None)
    return " ".join(getattr(shape, "text", "") for shape in painted[0]) if painted else dpg.get_value(tag)


class DrivenWindow(main.MainWindow):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.requests = queue.SimpleQueue()
        self.request = None
        self.input = None
        self.quiet_frames = 0
        self.frames = 0
        self.replies = os.fdopen(int(os.environ["DRIVER_REPLIES"]), "w", buffering=1)
        width, height = map(int, os.environ["DRIVER_SIZE"].split("x"))
        dpg.configure_viewport(0, width=width, height=height)
        threading.Thread(target=self.read_requests, daemon=True).start()

    def read_requests(self):
        with os.fdopen(int(os.environ["DRIVER_REQUESTS"])) as lines:
            for line in lines:
                self.requests.put(json.loads(line))
                GLFW.glfwPostEmptyEvent()
        os._exit(0)  # The test has gone.

    def frame(self):
        if self.request is None:
            self.take_request()
        action = self.request and self.request["do"]
        # Filling in pixels is most of the cost of a frame, so it is done only when somebody is about to look.
        (GL.glDisable if action == "paint" else GL.glEnable)(GL_RASTERIZER_DISCARD)
        GLFW.glfwSetTime(ctypes.c_double(self.frames * FRAME_SECONDS))
        busy = super().frame()
        self.frames += 1
        if CLOCK:
            CLOCK.advance(FRAME_SECONDS)
        now = (dpg.get_mouse_pos(local=False), [*map(dpg.is_mouse_button_down, range(3)), *map(dpg.is_key_down, KEYS)])
        self.quiet_frames = self.quiet_frames + 1 if now == self.input else 0
        self.input = now
        if self.is_catching_up() and action not in (None, "evaluate", "frame", "paint"):
            self.quiet_frames = 0
        elif action and (action != "settle" or self.quiet_frames >= QUIET_FRAMES):
            self.answer()
        return busy or self.request is not None or not self.requests.empty()

    def take_request(self):
        while CLOCK and self.requests.empty():
            # Input only queues up meanwhile. But another program may be waiting for the clipboard.
            GLFW.glfwWaitEventsTimeout(ctypes.c_double(0.1))
        if not self.requests.empty():
            self.request, self.quiet_frames = self.requests.get(), 0
            catch_up_with_the_display()

    def is_catching_up(self):
        """Tests read a slow graph's numbers only once they are current, which they never are while it trains."""
        session = self.session
        is_behind = session.is_stale or session.is_busy
        return (is_behind and not self.bench.trainer.is_busy) or session.disk.is_busy

    def answer(self):
        request, self.request = self.request, None
        try:
            reply = json.dumps({"result": getattr(self, "do_" + request["do"])(*request["arguments"])}, default=plain)
        except Exception:
            reply = json.dumps({"error": traceback.format_exc()})
        print(reply, file=self.replies)

    def do_settle(self):
        return self.frames

    def do_frame(self):
        return self.frames

    def do_paint(self):
        catch_up_with_the_display()

    def do_state(self):
        session = self.session
        return probe(self) | {
            "document": json.loads(writing.dumps(session.document)),
            "selection": sorted(session.selection),
            "path": session.path and str(session.path),
            "unsaved": session.has_unsaved_work,
            "notice": session.notice and session.notice.text,
            "is_error": bool(session.notice and session.notice.is_error),
            "loss": session.trace.loss,
            "typing": widgets.is_typing(),
            "frames": self.frames,
        }

    def do_widget(self, tag):
        if not dpg.does_item_exist(tag):
            return None
        state, options = dpg.get_item_state(tag), dpg.get_item_configuration(tag)
        return {
            "rect": rectangle(tag),
            "value": value_of(tag),
            "label": options["label"],
            "enabled": options.get("enabled", True),
            "visible": state.get("visible", options["show"]),
            "active": state.get("active", False),
            "hovered": state.get("hovered", False),
        }

    def do_tags(self):
        return sorted(dpg.get_aliases())

    def do_evaluate(self, expression):
        return eval(expression, {"window": self, "session": self.session, "dpg": dpg})


def catch_up_with_the_display():
    """After this round trip, all input so far has arrived, and all that was drawn is on the screen."""
    X11.XSync(ctypes.c_void_p(GLFW.glfwGetX11Display()), False)


def rectangle(tag):
    state = dpg.get_item_state(tag)
    if "mvMenu" in dpg.get_item_type(tag):
        return [*menu_corner(tag), 24, style.FONT_SIZE]
    if "rect_min" in state:
        return scaled.in_points([*state["rect_min"], *state["rect_size"]])
    return scaled.in_points([*state.get("pos", (0, 0)), *state.get("rect_size", (0, 0))])


def menu_corner(item):
    """Where an entry of a menu begins. The toolkit gives that only within the menu's own popup."""
    (x, y), menu = scaled.get_item_pos(item), dpg.get_item_parent(item)
    if dpg.get_item_type(menu).endswith("MenuBar"):
        return x, y + 5
    left, top = menu_corner(menu)
    outer = dpg.get_item_parent(menu)
    if dpg.get_item_type(outer).endswith("MenuBar"):
        return left + x, style.ROW_HEIGHT + y
    return left + scaled.get_item_rect_size(outer)[0] - style.PADDING + x, top - 10 + y


def plain(thing):
    return thing.tolist() if hasattr(thing, "tolist") else str(thing)


if __name__ == "__main__":
    if CLOCK:
        CLOCK.install()
        system.wait_for_input = lambda seconds: None
        launch.check_display = lambda: None  # It takes a second, and the tests in real time go through it.
    main.MainWindow = DrivenWindow
    preferences.ARRANGEMENTS = (os.environ["DRIVER_ARRANGEMENT"], *preferences.ARRANGEMENTS)
    launch.open_editor(Path(sys.argv[1]) if sys.argv[1:] else None)
