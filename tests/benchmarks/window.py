"""The canvas: real windows, each in a process and on a display of its own, which take turns to draw."""

import math
import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, cycle
from pathlib import Path

from benchmarks import large, workloads
from benchmarks.timing import duration, in_turns, ratio, seconds, table
from support.back_ends import native
from support.graphs import op
from support.large import stack
from support.window_display import Display
from wiregrad.api import opened
from wiregrad.editor.canvas import pictures
from wiregrad.editor.canvas.boxes import COMPACT_SIZE
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.graph import edits, layout, saving
from wiregrad.graph.document import Document
from wiregrad.graph.node import TOP

SCREEN = 1440, 860
PITCH = 224, 102
SWAY = [48] * 3 + [-48] * 3
"""How many pixels each frame of one timed pan moves by."""
ROUNDS = 3


def lattice(columns, rows):
    """Each node reads two of the column before it, so that a corner looks the same whatever the size."""
    names = {(x, y): f"n{x}_{y}" for x in range(columns) for y in range(rows)}
    nodes = {names[x, y]: op("add", names[x - 1, y], names[x - 1, max(y - 1, 0)]) for x, y in names if x}
    weights = {names[0, y]: 0.5**columns for y in range(rows)}
    graph = workloads.build(nodes | {"L": op("neg", names[columns - 1, rows - 1])}, weights, {}, workloads.SGD)
    places = {name: (x * PITCH[0], y * PITCH[1]) for (x, y), name in names.items()}
    # The corner in view is the loss's, where the gradients are the same too.
    right, bottom = places[names[columns - 1, rows - 1]]
    places["L"] = right + PITCH[0], bottom
    graph.apply(edits.move(graph, {name: (x - right, y - bottom) for name, (x, y) in places.items()}))
    return graph


def count_to(count):
    return partial(next, chain([False] * (count - 1), [True]))


def small_mlp():
    return workloads.small_mlp().graph


def spirals():
    return opened("spirals")


class Bench:
    """The window of this process."""

    def __init__(self, display, folder):
        os.environ |= {"DISPLAY": display, "HOME": folder, "WIREGRAD_CONFIG": folder}
        from wiregrad.editor.shell.main import MainWindow

        self.session = Session()
        self.window = MainWindow(self.session, Preferences.load())
        self.workspace = self.window.bench.features["editing"].workspace

    def open(self, build, zoom=None):
        """Fitted, unless there is a zoom. Returns the nodes in view, by place."""
        self.session.open(build())
        for _ in range(4):
            self.window.frame()
        if zoom:
            camera = replace(self.workspace.camera, zoom=zoom)
            self.workspace.camera = camera.pinned((2 * PITCH[0], PITCH[1]), (camera.width, camera.height))
        self.moves = cycle([(1, 0), (0, 1)])
        return sorted(box.rect for box in self.workspace.board.nodes_in(self.workspace.camera.view))

    def pan(self):
        across, down = next(self.moves)
        for pixels in SWAY:
            camera = self.workspace.camera
            self.workspace.camera = camera.pinned(camera.origin, (pixels * across, pixels * down))
            self.window.frame()

    def run_for(self, period):
        began = time.perf_counter()
        while time.perf_counter() < began + period:
            self.window.heartbeat.beat(self.window.frame)
        return time.perf_counter() - began

    def idle(self):
        """Shares of a core."""
        self.run_for(1)
        shares = []
        for _ in range(ROUNDS):
            used, elapsed = time.process_time(), self.run_for(1)
            shares.append((time.process_time() - used) / elapsed)
        return shares

    def train(self, period=1):
        """Seconds for a step at full speed, with the window and without, in each round."""
        from wiregrad.editor.features.training.view.controls import SPEEDS

        trainer, document = self.window.bench.trainer, self.session.document
        self.window.bench.features["training"]._controls._set_speed(SPEEDS.index(math.inf))
        alone, shown, headless = native(document.copy()), [], []
        trainer.start()
        self.run_for(max(period, 2))
        for _ in range(ROUNDS):
            first, began = self._latest_report(trainer)
            self.run_for(period)
            last, ended = self._latest_report(trainer)
            shown.append((ended - began) / (last - first))
            trainer.pause()
            count, began = 0, time.perf_counter()
            while time.perf_counter() < began + period / 2:
                count += len(alone.steps(10**6))
            headless.append((time.perf_counter() - began) / count)
            trainer.start()
            self.run_for(0.3)
        trainer.pause()
        assert not trainer.fault, trainer.fault
        return shown, headless

    def frames_with_and_without_pictures(self):
        """The seconds of a frame in each round, with and then without: while panning, and while it trains."""
        trainer, frame_of = self.window.bench.trainer, pictures.frame_of

        def rounds(count, draw):
            found = []
            for stand_in in (frame_of, lambda board, box: None) * count:
                pictures.frame_of = stand_in
                self.session.redraw()
                self.run_for(0.2)
                found.append(seconds(draw))
            pictures.frame_of = frame_of
            return found[::2], found[1::2]

        while not self.window.bench.features["training"].monitor.is_current:
            self.run_for(0.1)
        panning = rounds(7, self.pan)
        trainer.start()
        self.run_for(2)
        training = rounds(9, lambda: [self.window.frame() for _ in range(12)])
        trainer.pause()
        return panning, training

    def longest_frames(self, file):
        """The median of idle frames, and the longest frame of each thing that is done to a large model."""
        session, bench = self.session, self.window.bench

        def frames(act, until):
            times, is_first = [], True
            while is_first or not until():
                steps = [self.window.frame, *[act] * is_first]
                self.window.heartbeat.beat(lambda steps=steps: times.append(sum(map(seconds, steps))) or True)
                is_first = False
            return times

        def is_at_rest():
            return not (session.is_busy or session.is_stale or bench.trainer.is_busy)

        def longest(act):
            return max(frames(act, is_at_rest) + frames(int, count_to(10)))

        def rewire(source):
            return partial(session.apply, edits.connect(session.document, "d5", "x", source))

        def save():
            session.mark_unsaved(session.fingerprint)
            bench.files.save()

        found = {"opening": longest(partial(bench.files.open_path, file))}
        found["rewiring"] = max(longest(rewire(source)) for source in ("d3.y", "data.x", "d4.y"))
        last = session.document.header.step + 16
        training = frames(bench.trainer.start, lambda: session.document.header.step >= last)
        found["training"], found["saving"] = max(*training, longest(bench.trainer.pause)), longest(save)
        assert (session.document.header.step > 0, session.has_unsaved_work) == (True, False), session.notice
        while not bench.features["training"].monitor.is_current:
            frames(int, count_to(10))
        return statistics.median(frames(int, count_to(60))), found

    def _latest_report(self, trainer):
        trainer.poll()
        return self.session.document.header.step, time.perf_counter()


def _start(*arguments):
    global bench
    bench = Bench(*arguments)


def _do(name, *arguments):
    return getattr(bench, name)(*arguments)


def _window(cleanup):
    """A function that starts a method of a new window's Bench, and returns its future."""
    display = Display(SCREEN)
    cleanup.callback(display.close)
    display.xdotool("mousemove", 700, 850)  # Off the canvas, where it would bring up cards.
    folder = cleanup.enter_context(tempfile.TemporaryDirectory())
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (display.name, folder))
    return partial(cleanup.enter_context(process).submit, _do)


def frames_and_training():
    views = {
        "empty": (Document,),
        "whole": (partial(lattice, 32, 32),),
        "small": (partial(lattice, 10, 10), 1),
        "large": (partial(lattice, 50, 100), 1),
    }
    with ExitStack() as cleanup:
        windows = {name: _window(cleanup) for name in views}
        opening = {name: windows[name]("open", *view) for name, view in views.items()}
        seen = {name: future.result() for name, future in opening.items()}
        assert seen["small"] == seen["large"] != []
        assert len(seen["whole"]) > 1000
        pans = in_turns(**{name: lambda w=window: w("pan").result() for name, window in windows.items()})
        frame = {name: [turn / len(SWAY) for turn in turns] for name, turns in pans.items()}
        table(
            ["A frame, while panning", "Time", "Against", "Costs"],
            *(
                [
                    title,
                    duration(frame[name]),
                    f"{other_title}, {duration(frame[other])}",
                    ratio(pans[name], pans[other]),
                ]
                for title, name, other_title, other in (
                    ("5,000 nodes at 100%", "large", "100 nodes", "small"),
                    ("the whole of 1,000 nodes", "whole", "an empty window", "empty"),
                )
            ),
        )
        idle = windows["large"]("idle").result()
        share = f"{statistics.median(idle):.1%} ({min(idle):.1%}–{max(idle):.1%})"
        table(["Idle", "Share of a core"], ["5,000 nodes at 100%", share])
        rows = [["Training at full speed", "Step with the window", "Headless", "Speed kept"]]
        for title, build in ((workloads.small_mlp().title, small_mlp), ("the spirals example, with scores", spirals)):
            windows["empty"]("open", build).result()
            shown, headless = windows["empty"]("train").result()
            rows.append([title, duration(shown), duration(headless), ratio(headless, shown)])
        table(*rows)


def with_pictures():
    rows = [["Example", "Training speed kept", "A frame with pictures against one without: panning", "training"]]
    with ExitStack() as cleanup:
        window = _window(cleanup)
        for name in ("digits_cnn", "gpt"):
            window("open", partial(opened, name)).result()
            shown, headless = window("train", 6).result()
            frames = window("frames_with_and_without_pictures").result()
            rows.append([name, ratio(headless, shown), *(ratio(*pair) for pair in frames)])
    table(*rows)


def waiting():
    with ExitStack() as cleanup:
        file = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "model.wg.json"
        saving.save(stack(large.DEPTH, large.WIDTH), file)
        window = _window(cleanup)
        window("open", spirals).result()
        idles, rounds = zip(*(window("longest_frames", file).result() for _ in range(ROUNDS)), strict=True)
    longest = {name: [found[name] for found in rounds] for name in rounds[0]}
    head = ["30 million weights", "Longest frame", f"Against an idle frame, {duration(idles)}"]
    table(head, *([name, duration(times), ratio(times, idles)] for name, times in longest.items()))


def layouts():
    def square(count):
        return lattice(math.isqrt(count), count // math.isqrt(count))

    def links(count):
        return workloads.Scalars(count // 3).graph

    def arranging(graph):
        return partial(layout.arrange, graph, TOP, dict.fromkeys(graph.nodes, COMPACT_SIZE))

    rows = [["Layout", "2,000 nodes", "20,000 nodes", "Growth"]]
    for title, build in (("a lattice", square), ("a chain with one weight feeding every link", links)):
        small, large = arranging(build(2000)), arranging(build(20_000))
        before, after = zip(*((seconds(small), seconds(large)) for _ in range(ROUNDS)), strict=True)
        rows.append([title, duration(before), duration(after), ratio(after, before)])
    table(*rows)


def canvas():
    frames_and_training()
    layouts()
