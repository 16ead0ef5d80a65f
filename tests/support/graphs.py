"""Small graphs for tests, spelled as in a file."""

import json
import runpy

import numpy as np

from wiregrad.engine.export import write_export
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph import reading
from wiregrad.graph.values import to_lists


def op(name, *sources, **settings):
    return {"op": name, "in": list(sources), **settings}


def source(kind, value, **settings):
    return {"op": kind, "value": to_lists(np.asarray(value, float)), **settings}


def weight(value, **settings):
    return source("weight", value, **settings)


def const(value):
    return source("const", value)


def given(value):
    return source("input", value)


def file_text(nodes, loss="L", **header):
    return json.dumps({"wiregrad": 1, "nodes": nodes, "loss": loss, **header})


def document(nodes, loss="L", **header):
    return reading.loads(file_text(nodes, loss, **header))


def trace_of(graph):
    return Trace(Plan(graph), graph)


def traced(nodes, loss="L", **header):
    return trace_of(document(nodes, loss, **header))


def exported(graph, folder, target="numpy"):
    """The exported module's `loss_and_grads`."""
    script = folder / "exported.py"
    write_export(graph, target, script)
    return runpy.run_path(str(script))["loss_and_grads"]
