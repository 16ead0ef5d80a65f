"""A model of 30 million float32 weights, and a deep one."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

from safetensors.numpy import load_file

from benchmarks.timing import duration, in_turns, ratio, seconds, table
from support.large import same_numbers, stack, without_initialisers
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import layers
from wiregrad.graph import reading, saving
from wiregrad.graph.document import Edit

DEPTH, WIDTH = 8, 1936
KILLS = 10
_SAVING_FOR_EVER = """
import sys
from pathlib import Path
from wiregrad.graph import reading, saving
*sources, out = map(Path, sys.argv[1:])
graphs = [reading.read(source) for source in sources]
print(flush=True)
while True:
    for graph in graphs:
        saving.save(graph, out)
"""
_TRAINING = """
import sys
from wiregrad.cli import main
assert main(["train", sys.argv[1], "--steps", "3", "--out", sys.argv[2]]) == 0
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def _peak_of_training(source, out):
    """In bytes, of the whole process."""
    return int(subprocess.check_output([sys.executable, "-c", _TRAINING, source, out]).split()[-1]) * 1024


def _memory_of_edits(file):
    session = Session()
    session.open(reading.read(file))
    paths = [path for path, node in session.document.nodes.items() if node.traits.trains]
    assert session.trace.loss is not None
    tracemalloc.start()
    for index in range(100):
        node = session.document.nodes[path := paths[index % len(paths)]]
        session.apply(Edit({path: replace(node, label=f"w{index}") if index % 2 else replace(node, at=(index, 0.0))}))
        assert session.trace.loss is not None
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _kills(sources, out):
    """How many kills left one of the two graphs whole, and how many of them came in the middle of writing."""
    graphs, chance, whole, midway = [reading.read(source) for source in sources], random.Random(0), 0, 0
    one_save = seconds(lambda: saving.save(graphs[1], out))
    for _ in range(KILLS):
        with subprocess.Popen([sys.executable, "-c", _SAVING_FOR_EVER, *sources, out], stdout=subprocess.PIPE) as saver:
            saver.stdout.readline()
            while len(os.listdir(out.parent)) == 2:
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.7) * one_save)
            saver.send_signal(signal.SIGKILL)
        midway += len(os.listdir(out.parent)) > 2
        left = reading.read(out)
        whole += any(left.header.step == graph.header.step and same_numbers(left, graph) for graph in graphs)
        saving.save(graphs[1], out)
        assert len(os.listdir(out.parent)) == 2
    return whole, midway


def large_model():
    with tempfile.TemporaryDirectory() as name:
        new, once, twice = (Path(name) / f"{stem}.wg.json" for stem in ("new", "once", "twice"))
        rows = [["Measure", "Figure"]]
        for title, graph in (("drawn", stack(DEPTH, WIDTH)), ("given", without_initialisers(stack(DEPTH, WIDTH)))):
            count = layers.parameter_count(graph)
            saving.save(graph, new)
            peaks = [f"{_peak_of_training(*files) / count:.1f}" for files in ((new, once), (once, twice))]
            rows.append([f"Peak bytes a parameter, {count:,} {title} weights: new, trained before", ", ".join(peaks)])
        (weights,) = Path(name).glob("twice.*.safetensors")
        times = in_turns(ours=lambda: reading.read(twice), peer=lambda: load_file(weights))
        opening = f"{duration(times['ours'])}, {ratio(times['ours'], times['peer'])}"
        rows.append([f"Opening {weights.stat().st_size / 1e6:.0f} MB, against `load_file`", opening])
        rows.append(["Memory for 100 edits of labels and places", f"{_memory_of_edits(twice) / 1e6:.2f} MB"])
        (folder := Path(name) / "kills").mkdir()
        whole, midway = _kills([once, twice], folder / "model.wg.json")
        rows.append([f"Whole after {KILLS} kills", f"{whole}; {midway} of the kills fell in the middle of writing"])
    table(*rows)


def fitting():
    few, many = (stack(count - 2, 16, fitted=False) for count in (40, 400))
    assert len(layers.fit_layers(many).edit.nodes) >= 800
    times = in_turns(few=lambda: layers.fit_layers(few), many=lambda: layers.fit_layers(many))
    row = [duration(times["few"]), duration(times["many"]), ratio(times["many"], times["few"])]
    table(["Fitting 40 layers", "400 layers", "Ratio"], row)
