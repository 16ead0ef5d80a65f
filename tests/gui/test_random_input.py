"""Random mouse and keys on the real window, given frame by frame, so that a seed always leads through the same states.

WIREGRAD_SEEDS=2,3,4 tries other sequences, and `pytest -s` prints a digest of each one's states.
"""

import hashlib
import json
import os
import random
import secrets
import shutil
import string
import tempfile
from pathlib import Path

import pytest

from support import window
from wiregrad import assets
from wiregrad.editor.core.pacing import SLOW_PASS_SECONDS

EVENTS, EVENTS_REPEATED = 2000, 300
SIZE = (1280, 720)
GRAPHS = ("circuit", "xor", "iris", "experts", "shared", "newton", "char_rnn")
KEYS = [
    *string.ascii_lowercase,
    *("Return", "Escape", "Tab", "Delete", "BackSpace", "Home", "space", "Left", "Right", "Up", "Down"),
    *("plus", "minus", "comma", "period", "bracketleft", "bracketright", "0", "1", "F1", "F2", "F5", "F6", "F11"),
]
EDITS = ["ctrl+z", "ctrl+z", "ctrl+y", "ctrl+c", "ctrl+v", "ctrl+d", "ctrl+g", "ctrl+r", "ctrl+a", "Return", "Home"]
TEXTS = ["0", "-1", "nan", "1e999", "2,3", "mul", "dense", "if", "y=x*w", "[[", "..", "%s##"]
WIDGETS = (
    "[[*s['rect_min'], *s['rect_size']] for s in map(dpg.get_item_state, dpg.get_all_items())"
    " if s.get('visible') and 'rect_min' in s and 'clicked' in s and 'active' in s]"
)


def centres(probe):
    """Of every point and rectangle in a probe."""
    if isinstance(probe, list) and len(probe) in (2, 4) and all(isinstance(n, int | float) for n in probe):
        x, y, width, height = (*probe, 0, 0)[:4]
        return [(round(x + width / 2), round(y + height / 2))] if 0 <= x < SIZE[0] and 0 <= y < SIZE[1] else []
    parts = probe.values() if isinstance(probe, dict) else probe if isinstance(probe, list) else ()
    return [point for part in parts for point in centres(part)]


def gesture(chance, on_canvas, widgets):
    """A few events, each a command for xdotool. Most aim at something, or nearly all would hit the background."""

    def move(*pools):
        anywhere = chance.randrange(SIZE[0]), chance.randrange(SIZE[1])
        return ("mousemove", *chance.choice(chance.choice([*pools, *pools, *pools, []]) or [anywhere]))

    def keys(*chords):
        return [("key", chord) for chord in chords]

    button = chance.choice([window.LEFT] * 5 + [window.MIDDLE, window.RIGHT])
    click, chord = (
        ("click", window.LEFT),
        chance.choice(["", "", "ctrl+", "shift+", "ctrl+shift+"]) + chance.choice(KEYS),
    )
    typing = keys(*(f"U{ord(letter):04X}" for letter in chance.choice(TEXTS)), "Return")
    menu = chance.randrange(10, 560)
    drag = [move(on_canvas), ("mousedown", button), move(on_canvas), move(on_canvas)]
    return chance.choice(
        [
            [move(on_canvas), click],
            [move(widgets), click],
            [move(widgets), click, move(widgets), click],
            [move(on_canvas, widgets), click, click, *typing],
            [move(on_canvas), ("click", window.RIGHT), ("mousemove_relative", 30, chance.randrange(160)), click],
            [("mousemove", menu, 12), click, ("mousemove", menu + 20, chance.randrange(35, 300)), click],
            [*drag, ("mouseup", button)],
            [("keydown", "ctrl"), *drag, ("mouseup", button), ("keyup", "ctrl")],
            [*drag, *keys(chance.choice([chord, "Delete", *EDITS])), move(on_canvas), ("mouseup", button)],
            [move(widgets), ("mousedown", window.LEFT), move(on_canvas), ("mouseup", window.LEFT)],
            [move(on_canvas, widgets), ("click", chance.choice([window.WHEEL_UP, window.WHEEL_DOWN]))],
            keys(chord),
            keys(chance.choice(EDITS), chord),
        ]
    )


def without_pause(event):
    """xdotool's own click waits a tenth of a second."""
    return ("mousedown", event[1], "mouseup", event[1]) if event[0] == "click" else event


def bursts(chance, events):
    """What arrives between one frame and the next: mostly one event, but a quick hand or a slow frame brings more."""
    while events:
        count = chance.choice([1, 1, 1, 2, 4, 12])
        yield events[:count]
        events = events[count:]


def play(folder, seed, events):
    """Send that many events, and return the state after each batch of them."""
    chance = random.Random(seed)
    (file := folder / "mine.wg.json").write_bytes(assets.examples()[GRAPHS[seed % len(GRAPHS)]].read_bytes())
    with window.Editor(folder, file, SIZE, frame_by_frame=True, arrangement="all" if seed % 2 else "auto") as editor:
        confinement = Path(window.__file__).with_name("window_confinement.py")
        editor.evaluate(f"bool(__import__('runpy').run_path({str(confinement)!r}))")
        sent, states = 0, [editor.state()]
        while sent < events:
            # Now and then every graph counts as slow, so that input also meets numbers that are out of date.
            editor.evaluate(f"session.wait_at_most({chance.choice([SLOW_PASS_SECONDS] * 3 + [0])})")
            on_canvas, widgets = centres(states[-1]["canvas"]), centres(editor.evaluate(WIDGETS))
            batch = [("key", "Escape")] if states[-1]["dialog"] and chance.random() < 0.7 else []
            while len(batch) < 25:
                batch += gesture(chance, on_canvas, widgets)
            for burst in bursts(chance, batch):
                editor.display.xdotool(*(word for event in burst for word in without_pause(event)))
                editor.draw_frame()
            editor.settle()
            sent += len(batch)
            assert "Traceback" not in editor.log, f"after {sent} events, the last being {batch}:\n{editor.log}"
            states.append(editor.state())
        assert editor.process.poll() is None
    return states


def digest(states, folder):
    return hashlib.sha256(json.dumps(states).replace(folder.name, "").encode()).hexdigest()[:16]


@pytest.fixture
def folder():
    """The editor shows its path, so that must be equally wide each time; and all digits are."""
    folder = Path(tempfile.gettempdir(), f"wiregrad-{secrets.randbelow(10**12):012}")
    folder.mkdir(mode=0o700)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("seed", [int(seed) for seed in os.environ.get("WIREGRAD_SEEDS", "1").split(",")])
def test_random_input_crashes_nothing_and_repeats_exactly(folder, seed):
    states = play(folder, seed, EVENTS)
    assert len({str(state["document"]) for state in states}) > 5, "the input hardly reached the graph"
    print(f"seed {seed}: {states[-1]['frames']} frames, digest {digest(states, folder)}")

    shutil.rmtree(folder)
    folder.mkdir(mode=0o700)
    again = play(folder, seed, EVENTS_REPEATED)
    assert again == states[: len(again)]
