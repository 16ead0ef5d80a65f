"""Records docs/tour.gif, and the pictures of four pages, from the real window. Run it with tests/ on PYTHONPATH.

A frame is taken after each action and is given its duration here, so a slow machine makes the same film.
"""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from support.window import Editor, on_canvas, spot

FILM = Path(__file__).parents[2] / "docs" / "tour.gif"
WIDTH, HEIGHT = 1280, 720
ARROW = [(0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)]
EMPTY_CANVAS, BESIDE_THE_CARDS, ABOVE_THE_CARDS = (880, 110), (1040, 90), (1200, 50)
CELL = "window.bench.features['viewer'].viewing.cell"
HAS_A_GRADIENT = f"bool({CELL} and session.trace.node('conv.y').grad[{CELL}])"
STEPS_PER_FRAME, TRAINING_FRAMES, STEPS_AT_ONCE = 60, 15, 300


class Film:
    def __init__(self, editor):
        self.editor, self.pointer = editor, (0, 0)
        self.frames, self.durations = [], []

    def shoot(self, milliseconds):
        frame, (x, y) = self.editor.screenshot().convert("RGB"), self.pointer
        ImageDraw.Draw(frame).polygon([(x + across, y + down) for across, down in ARROW], "white", "black")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def move(self, target):
        self.pointer = self.editor.point(target)
        self.editor.move(self.pointer)

    def save(self):
        """With one palette for all frames, colours do not flicker and only what changes is stored."""
        strip = Image.fromarray(np.vstack(self.frames)).quantize(255, Image.Quantize.FASTOCTREE)
        first, *rest = (strip.crop((0, top, WIDTH, top + HEIGHT)) for top in range(0, strip.height, HEIGHT))
        first.save(FILM, save_all=True, append_images=rest, duration=self.durations, loop=0)


def drag_a_number(film, editor):
    x, y = editor.point(editor.state()["canvas"]["nodes"]["z"]["number"])
    film.move(EMPTY_CANVAS)
    film.shoot(1000)
    film.move((x + 22, y))
    editor.press()
    for distance in range(25, 325, 25):
        film.move((x + 22 + distance, y))
        film.shoot(150)
    film.durations[-1] = 600
    editor.release()


def step_backward(film, editor):
    film.move(EMPTY_CANVAS)
    editor.click(EMPTY_CANVAS)
    editor.key("ctrl+z", "shift+h", "b", "slash")
    for _ in range(4):
        editor.key("period")
        film.shoot(900)
    editor.key("Escape", "Escape")


def learn_spirals(film, editor):
    open_example(editor, "spirals")
    editor.fill("training.stop", str(STEPS_PER_FRAME))
    # Where no tooltip opens.
    film.move(BESIDE_THE_CARDS)
    for frame in range(TRAINING_FRAMES + 1):
        wait_for_scores(editor, frame * STEPS_PER_FRAME)
        film.shoot({0: 600, TRAINING_FRAMES: 1400}.get(frame, 200))
        editor.key("t")


def look_inside_a_cnn(film, editor):
    train(editor, "digits_cnn", 300)
    film.move(ABOVE_THE_CARDS)
    come_to_rest(editor)
    film.shoot(1500)
    editor.click(on_canvas(editor, "conv")["header"])
    editor.key("v")
    left, top, width, height = editor.widget("viewer.sheet")["rect"]
    for down in range(round(0.05 * height), round(0.9 * height), 7):
        film.move((left + 0.21 * width, top + down))
        editor.click(film.pointer)
        if editor.evaluate(HAS_A_GRADIENT):
            break
    come_to_rest(editor)
    film.shoot(2500)
    editor.click("viewer.close")


def let_a_gpt_write(film, editor):
    train(editor, "gpt", 1800)
    editor.key("ctrl+shift+t")
    editor.fill("generate.prompt", "Alice said")
    editor.wait_for(lambda _: editor.value("generate.caption").startswith("Written at"), "the text")
    film.move(BESIDE_THE_CARDS)
    film.shoot(3000)


def come_to_rest(editor):
    for _ in range(30):
        editor.draw_frame()


def open_example(editor, name):
    editor.menu("Examples", name)
    opened = f"Opened the example {name}"
    if editor.wait_for(lambda state: state["dialog"] or state["notice"] == opened, name)["dialog"]:
        editor.click("dialog.Discard")
    editor.wait_for(lambda state: state["notice"] == opened, name)
    come_to_rest(editor)


def train(editor, name, steps):
    open_example(editor, name)
    editor.fill("training.stop", str(STEPS_AT_ONCE))
    for step in range(STEPS_AT_ONCE, steps + 1, STEPS_AT_ONCE):
        editor.key("t")
        wait_for_scores(editor, step)


def take_pictures(editor):
    def take(name):
        editor.move(EMPTY_CANVAS)
        come_to_rest(editor)
        editor.screenshot().convert("RGB").quantize(255, dither=Image.Dither.NONE).save(FILM.with_name(name))

    editor.evaluate("session.choose_wire(('f', 0))")
    take("first.png")
    editor.click(spot(editor, 0.6, 0.15))
    editor.key("Tab")
    editor.type("norm")
    take("search.png")
    editor.key("Escape")
    open_example(editor, "newton")
    editor.evaluate("session.enter(min(path for path, node in session.document.nodes.items() if node.traits.repeats))")
    take("loop.png")
    open_example(editor, "spirals")
    editor.key("ctrl+k")
    editor.click("code.torch")
    editor.click(on_canvas(editor, "h1")["header"])
    take("code.png")


def wait_for_scores(editor, step):
    editor.wait_for(lambda state: (now := state["training"])["step"] == step and now["scored"] and not now["busy"])


@contextmanager
def new_editor():
    with (
        tempfile.TemporaryDirectory() as folder,
        Editor(folder, size=(WIDTH, HEIGHT), frame_by_frame=True, arrangement="auto") as editor,
    ):
        yield editor


def main():
    with new_editor() as editor:
        take_pictures(editor)
    with new_editor() as editor:
        film = Film(editor)
        for scene in (drag_a_number, step_backward, learn_spirals, look_inside_a_cnn, let_a_gpt_write):
            scene(film, editor)
    film.save()


if __name__ == "__main__":
    main()
