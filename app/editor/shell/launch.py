"""Opens the editor, or says why this computer cannot."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from wiregrad.editor.core.data_status import loading_in_background
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.files import first_example
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.features.lessons.course import Course
from wiregrad.editor.features.lessons.lesson_file import read_lesson
from wiregrad.engine.authoring.opening import settle
from wiregrad.engine.importing import formats
from wiregrad.engine.run import blas
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError

_SECONDS_FOR_DATA = 0.1  # After that the window goes on, and shows progress.
_WITHOUT_WINDOW = "The commands run, train, check, render and export need no window: see `wiregrad --help`."


def open_editor(path: Path | None) -> None:
    limits.chosen()  # Refuses a bad setting now, rather than in the window.
    session, preferences = Session(), Preferences.load()
    lesson = read_lesson(path) if path and path.suffix.lower() == ".toml" else None
    if path is None or lesson:
        session.open(first_example())
    else:
        session.open(formats.read(path), None if formats.is_model(path) else path.absolute())
    check_display()
    if path is not None:
        preferences.remember(path.absolute())

    # Imported late, since the import itself fails where OpenGL is missing.
    from wiregrad.editor.shell.main import MainWindow

    # A matrix product waits for its slowest thread, so it must keep off the cores that the window needs.
    with blas.managed(most=max(1, blas.cores() // 2)), loading_in_background(_SECONDS_FOR_DATA):
        settle(session.document)
        window = MainWindow(session, preferences)
        if lesson:
            window.bench.find(Course).start(lesson)
        window.run()


def check_display() -> None:
    """Try a window in another process: where there can be none, the toolkit aborts rather than raises."""
    if importlib.util.find_spec("dearpygui") is None:
        raise WiregradError(
            "the editor needs DearPyGui 2.3, which has no build for Intel Macs or for Windows on ARM. "
            + _WITHOUT_WINDOW
        )
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise WiregradError(
            "the editor needs a display, and DISPLAY is not set. Start it from a desktop, or connect with `ssh -X`. "
            + _WITHOUT_WINDOW
        )
    # By its path, it need not import Wiregrad. -P keeps its folder off the import path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("trial_window.py"))]
    # Not a pipe, which a desktop process that the trial starts would hold open.
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=said)
        said.seek(0)
        lines = said.read().strip().splitlines() or [f"exit status {status}"]
    if status != 0:
        cause = next((line for line in lines if "Glfw Error" in line), lines[-1])
        raise WiregradError(
            f"the editor cannot open a window on this display ({cause}). It needs a running display with OpenGL 3; "
            "on Debian or Ubuntu, install libgl1 and libgl1-mesa-dri. " + _WITHOUT_WINDOW
        )
