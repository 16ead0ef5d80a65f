"""Run inside an editor that is about to get random input: it can no longer quit, or reach out of its working folder."""

import os
import sys
import tempfile
from pathlib import Path

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.storage.browsing import Browser
from wiregrad.graph.errors import WiregradError

FOLDER = Path.cwd().resolve()
# How many of each event's first arguments are paths that it changes.
CHANGES = {"os.mkdir": 1, "os.rename": 2, "os.chmod": 1}


def is_inside(path):
    return Path(os.path.realpath(os.fsdecode(path))).is_relative_to(FOLDER)


def enter_only_inside(browser, folder, enter=Browser.enter):
    if not is_inside(folder):
        raise WiregradError(f"{folder} is outside the test's folder")
    enter(browser, folder)


def submit_only_inside(browser, name, submit=Browser.submit):
    if (path := submit(browser, name)) and not is_inside(path):
        raise WiregradError(f"{path} is outside the test's folder")
    return path


def make_only_inside(browser, name, make=Browser.make_folder):
    if not is_inside(browser.folder / name.strip()):
        raise WiregradError(f"{name} is outside the test's folder")
    make(browser, name)


def refuse_writing_outside(event, arguments):
    """For whatever does not go through the file browser. The editor logs the refusal, which fails the test."""
    is_writing = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    for path in arguments[: 1 if is_writing else CHANGES.get(event, 0)]:
        assert isinstance(path, int) or path == os.devnull or is_inside(path), f"{event} outside the folder: {path}"


Browser.enter, Browser.submit, Browser.make_folder = enter_only_inside, submit_only_inside, make_only_inside
dpg.stop_dearpygui = lambda: None
tempfile.tempdir = os.environ["TMPDIR"] = str(FOLDER)
os.environ["PYTHONDONTWRITEBYTECODE"], sys.dont_write_bytecode = "1", True
sys.addaudithook(refuse_writing_outside)
