"""Exported scripts, and small graphs with a dataset to export."""

import contextlib
import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np

from support.graphs import document, op, weight
from support.structures import normal
from wiregrad.engine.export import write_export
from wiregrad.engine.train.trainer import Trainer


def load(graph, target, folder, name="exported"):
    write_export(graph, target, folder / f"{name}.py")
    return runpy.run_path(str(folder / f"{name}.py"))


def run_main(module, *arguments):
    """Runs a loaded script as a command. Returns what it exits with."""
    folder = Path(module["__file__"]).parent
    with mock.patch.object(sys, "argv", ["exported.py", *map(str, arguments)]), contextlib.chdir(folder):
        try:
            module["main"]()
        except SystemExit as stop:
            return stop.code
    return 0


def trained(graph, steps):
    trainer, twin = Trainer(graph), graph.copy()
    for _ in range(steps):
        trainer.step()
    twin.apply(trainer.snapshot().edit(twin))
    return twin


def weights_of(graph):
    return {path: node.value for path, node in graph.nodes.items() if node.op == "weight"}


def assert_same_weights(found, graph):
    for path, value in weights_of(graph).items():
        np.testing.assert_allclose(np.asarray(found[path]), value, rtol=1e-8, atol=1e-11, err_msg=path)


def saved_weights(file):
    with np.load(file) as arrays:
        return {name[2:]: arrays[name] for name in arrays if name.startswith("./")}


def classifier(batch=16, **changes):
    """The nodes of a linear model of iris, whose scores are z, with some added or replaced."""
    nodes = {"d": op("dataset", source="iris", batch=batch), "W": weight(normal(4, 3)), "b": weight(normal(3))}
    return (
        nodes
        | {"m": op("matmul", "d.x", "W"), "z": op("add", "m", "b"), "L": op("cross_entropy", "z", "d.y")}
        | changes
    )


def line_table(rows=20):
    return "x,y\n" + "".join(f"{x},{2 * x + 0.5}\n" for x in range(rows))


def line(folder, table=None, source="t.csv", features=1, **header):
    """A straight line through a table, by default y = 2x + 0.5."""
    if source == "t.csv":
        (folder / source).write_text(table or line_table())
    nodes = {"d": op("dataset", source=source), "W": weight(np.zeros(features)), "b": weight(0)}
    nodes |= {"m": op("matmul", "d.x", "W"), "z": op("add", "m", "b"), "L": op("mse", "z", "d.y")}
    graph = document(nodes, **header)
    graph.folder = folder
    return graph
