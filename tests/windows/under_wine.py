"""Not in the default suite, since it downloads a Python: `python3 dev.py windows` runs it."""

import json
import shutil
import subprocess
import time
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
from PIL import ImageGrab
from windows import wine

from support.back_ends import on_numpy, outcome
from support.graphs import document, op, weight
from support.large import stack
from support.structures import normal
from support.window_display import Display
from wiregrad.graph import edits, reading, saving, weights_file

SECONDS_TO_WAIT = 120
A_QUARTER_OF_A_NOTCH = """
import ctypes
user = ctypes.windll.user32
user.PostMessageW(user.GetForegroundWindow(), 0x020A, 30 << 16, 0)
"""
IN_MACHINE_CODE = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "2"
from wiregrad.api import opened
from wiregrad.engine.train.trainer import Trainer
trainer = Trainer(opened("g.wg.json"))
print([*(trainer.step() for _ in range(30)), trainer._native._machine._helpers])
"""


@pytest.fixture(scope="module", autouse=True)
def _installed():
    wine.install()


@pytest.fixture
def folder():
    shutil.rmtree(work := wine.HOME / "Übungen", ignore_errors=True)
    work.mkdir()
    yield work
    wine.stop()


def test_redirected_output_has_all_its_letters(folder):
    assert "∂f/∂x" in wine.run("-m", "wiregrad", "explain", "circuit", cwd=folder).decode()


def test_a_large_model_trains_on_a_table_and_is_saved_twice(folder):
    """No workbook is tried: its library needs bcryptprimitives.dll, which Debian's Wine 8 lacks."""
    (folder / "Größe.csv").write_text("a;b;kind\n" + "1,5;2;x\n2,5;1;y\n" * 20)
    graph = stack(1, 720)
    graph.apply(edits.configure(graph, "data", source=str(folder / "Größe.csv")))
    saving.save(graph, folder / "g.wg.json")
    for _ in range(2):
        wine.run("-m", "wiregrad", "train", "g.wg.json", "--steps", "2", "--out", "g.wg.json", cwd=folder)
    saved = reading.read(folder / "g.wg.json")
    assert (saved.header.step, weights_file.trouble(saved), len([*folder.glob("*.safetensors")])) == (4, "", 1)


def test_machine_code_finds_the_c_library_and_its_threads(folder):
    nodes = {
        "w": weight([0.5, 1.5]),
        "M": weight(normal(400, 400) / 20),
        "P": op("matmul", "M", "M"),
        "m": op("mean", "P"),
    }
    for name, source in pairwise(["w", "sin", "atan", "log1p", "expm1", "erf", "log", "cos"]):
        nodes[source] = op(source, name)
    nodes |= {"p": op("pow", "cos", "w"), "L": op("add", "p", "m")}
    graph = document(nodes, optimizer=[{"rule": "learning_rate", "rate": 1e-4}])
    saving.save(graph, folder / "g.wg.json")
    *losses, helpers = json.loads(wine.run("-c", IN_MACHINE_CODE, cwd=folder))
    assert (losses, helpers > 0) == (pytest.approx(outcome(on_numpy(graph), 30)[0]), True)


def test_the_editor_starts_edits_pastes_trains_and_saves(folder):
    with (
        closing(Display((1500, 950))) as display,
        wine.start("-m", "wiregrad", "neuron", cwd=folder, display=display.name) as editor,
    ):

        def window(title):
            deadline = time.monotonic() + SECONDS_TO_WAIT
            while time.monotonic() < deadline:
                assert editor.poll() is None, editor.stdout.read().decode()
                try:
                    found = display.xdotool("search", "--onlyvisible", "--name", title).split()[-1]
                    time.sleep(2)
                    display.xdotool("windowfocus", found)
                    return found
                except subprocess.CalledProcessError:
                    time.sleep(0.5)
            pytest.fail(f"there is no window {title}")

        def press(*chords):
            for chord in chords:
                *held, key = chord.split("+")
                down, up = (
                    [word for name in (*held, key) for word in (way, name, "sleep", 0.25)]
                    for way in ("keydown", "keyup")
                )
                display.xdotool(*down, *up, "sleep", 0.5)

        def picture():
            return np.asarray(ImageGrab.grab((300, 150, 1000, 550), xdisplay=display.name))

        try:
            window("neuron.* - Wiregrad")
            display.xdotool("mousemove", 400, 120, "sleep", 1, "click", 1, "sleep", 3)
            before = picture()
            wine.run("-c", A_QUARTER_OF_A_NOTCH, cwd=folder, display=display.name)
            time.sleep(2)
            assert (picture() != before).any(), "a trackpad's small turn zooms"
            press("ctrl+v", "ctrl+a", "ctrl+c", "ctrl+v", "Escape", "s")
            window(r"^\*.*neuron")
            press("ctrl+s")
            window("^Save the graph")
            press("ctrl+a")
            display.xdotool("type", "--delay", 80, "mine")
            press("Return")
            window("^mine.wg.json - Wiregrad")
        finally:
            ImageGrab.grab(xdisplay=display.name).save(wine.FOLDER / "screen.png")
            wine.stop()
    saved = json.loads((folder / "mine.wg.json").read_bytes())
    original = json.loads(next((wine.ROOT / "assets/examples").glob("*neuron*")).read_bytes())
    assert (len(saved["nodes"]), saved["step"]) == (2 * len(original["nodes"]), 1)
