"""The real editor on a private display, worked with real mouse and keys.

Tests get one from the `open_editor` fixture. In a script, with tests/ on PYTHONPATH:

    with Editor(folder, file) as editor:
        editor.click("inspector.label")
        editor.screenshot("window.png")

A *target* is a widget's tag, a point (x, y), or a rectangle (x, y, width, height), which stands for its centre.
Each action returns once the editor has drawn the frames that act on it.

With `frame_by_frame`, as in the fixture, the editor draws a frame only when it is asked something, and its clock and
its threads go by frames. Then the same actions give the same states, however busy the computer is.
"""

import json
import os
import select
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from PIL import ImageGrab

from support.window_display import Display

PATIENCE_FRAMES = 3000
SECONDS_TO_HANG = 180
LEFT, MIDDLE, RIGHT, WHEEL_UP, WHEEL_DOWN = range(1, 6)


class Editor:
    def __init__(
        self,
        folder,
        file=None,
        size=(1440, 860),
        config=None,
        display=None,
        frame_by_frame=False,
        layout=None,
        arrangement="all",
    ):
        """`folder` is the editor's home and working folder. It holds the log and, by default, `config`.

        Given another editor's `display`, it opens on top of that one. `arrangement` holds until the user chooses one;
        with all the panels, nothing moves while a test works.
        """
        self.folder, self._arrangement = Path(folder), arrangement
        self.folder.mkdir(parents=True, exist_ok=True)
        self._log = self.folder / ".editor.log"
        self._config = config or self.folder / ".config"
        with ExitStack() as cleanup:
            # Closing kills the editor, and the next one in this folder is not to be offered its work.
            cleanup.callback(shutil.rmtree, self.folder / ".config" / "autosave", ignore_errors=True)
            self.display = display or cleanup.enter_context(closing(Display(size)))
            if layout:
                subprocess.run(["setxkbmap", "-display", self.display.name, layout], check=True)
            others = set(self._windows()) if display else set()
            self._start(file, size, frame_by_frame, cleanup)
            self.settle()
            self.window = next(window for window in reversed(self._windows()) if window not in others)
            self.display.xdotool("windowfocus", self.window)
            self.settle()
            self._cleanup = cleanup.pop_all()

    def _windows(self):
        return [*map(int, self.display.xdotool("search", "--name", "Wiregrad").split())]

    def _start(self, file, size, frame_by_frame, cleanup):
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        self._requests = cleanup.enter_context(os.fdopen(requests, "wb", buffering=0))
        self._replies = cleanup.enter_context(os.fdopen(replies))
        environment = os.environ | {
            "DISPLAY": self.display.name,
            "HOME": str(self.folder),
            "WIREGRAD_CONFIG": str(self._config),
            "DRIVER_REQUESTS": str(their_requests),
            "DRIVER_REPLIES": str(their_replies),
            "DRIVER_SIZE": f"{size[0]}x{size[1]}",
            "DRIVER_PACE": "frame by frame" if frame_by_frame else "real time",
            "DRIVER_ARRANGEMENT": self._arrangement,
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        driver = Path(__file__).with_name("window_driver.py")
        command = [sys.executable, "-P", "-X", "faulthandler", driver, *([Path(file).absolute()] if file else [])]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdout=log,
                stderr=log,
                pass_fds=(their_requests, their_replies),
            )
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.kill)
        os.close(their_requests)
        os.close(their_replies)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """End the editor, and fail if it crashed or logged an exception."""
        status = self.process.poll()
        self._cleanup.close()
        assert not status, f"the editor ended with status {status}:\n{self.log}"
        assert "Traceback" not in self.log, f"the editor logged an exception:\n{self.log}"

    def kill(self):
        """End it with SIGKILL, which then does not count against the test."""
        self.process.kill()
        self.process.wait()
        self.process.returncode = 0

    # Reading

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def take_log(self):
        """The log so far, which then no longer counts against the test."""
        log = self.log
        self._log.write_text("")
        return log

    def state(self):
        """Each part's probe (canvas, palette, inspector, training, status, dialog), with the title, the document as
        a file would spell it, and selection, path, unsaved, notice, is_error, loss, typing and frames."""
        return self._ask("state")

    def widget(self, tag):
        """Its rect, value, label, enabled, visible, active and hovered; None if there is no such widget."""
        return self._ask("widget", tag)

    def value(self, tag):
        return self._visible(tag)["value"]

    def tags(self, prefix=""):
        return [tag for tag in self._ask("tags") if tag.startswith(prefix)]

    def evaluate(self, expression):
        """The value of a Python expression over `session`, `window` and `dpg`, inside the editor."""
        return self._ask("evaluate", expression)

    def wait_for(self, predicate, what="the expected state"):
        """Wait until `predicate(state)` holds, and return that state."""
        for _ in range(PATIENCE_FRAMES):
            if predicate(state := self.state()):
                return state
        raise AssertionError(f"never saw {what}; the notice is {state['notice']!r}\n{self.log}")

    def wait_for_dialog(self, title):
        return self.wait_for(lambda state: state["dialog"] and title in state["dialog"]["title"], title)["dialog"]

    def screenshot(self, path=None):
        self.settle()
        self._ask("paint")
        image = ImageGrab.grab(xdisplay=self.display.name)
        if path:
            image.save(path)
        return image

    def point(self, target):
        place = self._visible(target)["rect"] if isinstance(target, str) else target
        x, y, width, height = (*place, 0, 0)[:4]
        return round(x + width / 2), round(y + height / 2)

    # Acting

    def settle(self):
        self._ask("settle")

    def draw_frame(self):
        self._ask("frame")

    def move(self, target):
        self._input("mousemove", *self.point(target))

    def press(self, button=LEFT):
        self._input("mousedown", button)

    def release(self, button=LEFT):
        self._input("mouseup", button)

    def click(self, target, button=LEFT):
        self.move(target)
        self.press(button)
        self.release(button)

    def double_click(self, target):
        self.move(target)
        self._input("click", "--repeat", 2, "--delay", 1, LEFT)

    def drag(self, start, end, button=LEFT):
        (x0, y0), (x1, y1) = self.point(start), self.point(end)
        self.move((x0, y0))
        self.press(button)
        self.move(((x0 + x1) / 2, (y0 + y1) / 2))
        self.move((x1, y1))
        self.release(button)

    def scroll(self, target, notches):
        """Turn the wheel: up for a positive count."""
        self.move(target)
        self._input("click", "--repeat", abs(notches), "--delay", 1, WHEEL_UP if notches > 0 else WHEEL_DOWN)

    def key(self, *chords):
        """Press keys, as xdotool names them: "ctrl+shift+z", "Return", "Tab"."""
        for chord in chords:
            self._input("key", chord)

    @contextmanager
    def holding(self, key):
        self._input("keydown", key)
        yield
        self._input("keyup", key)

    def type(self, text):
        """Type into the field that has, or is about to get, the keyboard."""
        self.wait_for(lambda state: state["typing"], "a text field with the keyboard")
        self._input("type", "--delay", 2, "--", text)

    def fill(self, target, text):
        """Replace what a field holds, and press Enter."""
        self.click(target)
        with self.holding("ctrl"):  # In real time, a field may miss a chord that is over within a frame.
            self.key("a")
        self.type(text)
        self.key("Return")

    def menu(self, *names):
        """Choose from the menu bar, as in `menu("File", "Export", "NumPy…")`."""
        for depth in range(1, len(names) + 1):
            self.click("menu." + "/".join(names[:depth]))

    def choose_file(self, title, name):
        """Answer the file browser with a typed name or path."""
        self.wait_for_dialog(title)
        self.type(str(name))
        self.key("Return")

    def ask_to_close(self):
        self.display.ask_to_close(self.window)

    def wait_for_exit(self):
        self.settle()
        return self.process.wait(SECONDS_TO_HANG)

    def _visible(self, tag):
        for _ in range(PATIENCE_FRAMES):
            if (widget := self.widget(tag)) and widget["visible"]:
                return self.widget(tag)  # A frame later, when one that has just appeared has found its place.
        raise AssertionError(f"never saw the widget {tag}\n{self.log}")

    def _input(self, *arguments):
        self.display.xdotool(*arguments)
        self.settle()

    def _ask(self, action, *arguments):
        line = ""
        with suppress(BrokenPipeError):
            self._requests.write(json.dumps({"do": action, "arguments": arguments}).encode() + b"\n")
            assert select.select([self._replies], [], [], SECONDS_TO_HANG)[0], f"the editor hangs:\n{self.log}"
            line = self._replies.readline()
        if not line:
            # Input may end the editor, as Quit does.
            assert self.process.wait(SECONDS_TO_HANG) == 0, f"the editor crashed:\n{self.log}"
            assert action == "settle", f"the editor has ended:\n{self.log}"
            return None
        reply = json.loads(line)
        assert "error" not in reply, reply["error"]
        return reply["result"]


def on_canvas(editor, path):
    return editor.state()["canvas"]["nodes"][path]


def spot(editor, across, down):
    left, top, width, height = editor.state()["canvas"]["rect"]
    return left + across * width, top + down * height


def add_after(editor, path, name, across, down):
    """Pull a wire from a node's first output, and type what it should lead to."""
    editor.drag(on_canvas(editor, path)["outputs"][0], spot(editor, across, down))
    editor.type(name)
    editor.key("Return")
    (added,) = editor.state()["selection"]
    return added
