"""Records docs/tour.gif from the real window. Run it with tests/ on PYTHONPATH.

A frame is taken after each action and is given its duration here, so a slow machine makes the same film.
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from support.window import Editor

FILM = Path(__file__).parents[2] / "docs" / "tour.gif"
WIDTH, HEIGHT = 1280, 720
ARROW = [(0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)]
EMPTY_CANVAS, BESIDE_THE_CARDS = (880, 110), (1040, 90)
STEPS_PER_FRAME, TRAINING_FRAMES = 60, 15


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
    editor.key("b", "slash")
    for _ in range(5):
        editor.key("period")
        film.shoot(800)
    editor.key("b")


def learn_spirals(film, editor):
    editor.key("ctrl+z")
    editor.menu("Examples", "spirals")
    editor.fill("training.stop", str(STEPS_PER_FRAME))
    # Where no tooltip opens.
    film.move(BESIDE_THE_CARDS)
    for frame in range(TRAINING_FRAMES + 1):
        wait_for_scores(editor, frame * STEPS_PER_FRAME)
        film.shoot({0: 600, TRAINING_FRAMES: 1400}.get(frame, 200))
        editor.key("t")


def wait_for_scores(editor, step):
    editor.wait_for(lambda state: (now := state["training"])["step"] == step and now["scored"] and not now["busy"])


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Editor(folder, size=(WIDTH, HEIGHT), frame_by_frame=True, arrangement="auto") as editor,
    ):
        film = Film(editor)
        for scene in (drag_a_number, step_backward, learn_spirals):
            scene(film, editor)
    film.save()


if __name__ == "__main__":
    main()
