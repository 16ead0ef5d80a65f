"""Lazy branches, the live pass, and how work grows with a graph."""

import gc
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

from benchmarks import peers, workloads
from benchmarks.timing import duration, in_turns, ratio, seconds, table
from support.back_ends import native
from support.graphs import op
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import sources
from wiregrad.engine.export import export
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import reading, saving


def _members(count, size):
    """Equal two-layer members that read one x."""
    nodes, weights = {}, {}
    for i in range(count):
        weights |= {f"{name}{i}": workloads.draw(size, size, scale=size**-0.5) * (1 + i / 100) for name in "AB"}
        nodes |= {
            f"a{i}": op("matmul", "x", f"A{i}"),
            f"h{i}": op("tanh", f"a{i}"),
            f"b{i}": op("matmul", f"h{i}", f"B{i}"),
        }
        nodes |= {f"t{i}": op("tanh", f"b{i}"), f"m{i}": op("mean", f"t{i}")}
    return nodes, weights


def branches():
    experts, weights = _members(20, 128)
    given = {"x": workloads.draw(1024, 128)} | {f"c{i}": float(i == 7) for i in range(1, 20)}
    steps = {}
    for chooser in ("if", "where"):
        chain = {
            f"m{i}_or_before": op(chooser, f"c{i}", f"m{i}", f"m{i - 1}" + "_or_before" * (i > 1)) for i in range(1, 20)
        }
        graph = workloads.build(experts | chain | {"L": op("neg", "m19_or_before")}, weights, given, workloads.SGD)
        steps[chooser] = native(graph).step
    np.testing.assert_allclose(*([step() for _ in range(3)] for step in steps.values()), rtol=1e-5)
    lazy = in_turns(**steps)
    table(
        ["Branches", "Step", "Gain"],
        ["one of 20 experts by `if`, against all by `where`", duration(lazy["if"]), ratio(lazy["where"], lazy["if"])],
    )


def live():
    work, session = workloads.Scalars(), Session()
    session.open(work.graph)

    def change():
        work.graph.apply(sources.assign(work.graph, "w", 0.5))
        return session.trace.loss

    peer = peers.micrograd_step(work, update=False)
    assert change() == peer()
    times = in_turns(ours=change, peer=peer)
    table(
        ["Live pass", "Wiregrad", "Faster than micrograd by"],
        [work.title, duration(times["ours"]), ratio(times["peer"], times["ours"])],
    )


def _jobs(graph, file):
    saving.save(graph, file)
    return {
        "open": lambda: reading.read(file),
        "run": lambda: Trace(Plan(graph), graph),
        "first step": lambda: Trainer(graph).step(),
        "save": lambda: saving.save(graph, file),
        "export": lambda: export(graph, "numpy"),
    }


def _traced_peak(job):
    gc.collect()
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth():
    rows = [["Ten times the size", "Job", "Time at the larger", "Time", "Memory"]]
    sizes = {
        "2,000 to 20,000 nodes": [workloads.Scalars(links).graph for links in (666, 6666)],
        "1,000 to 10,000 time steps": [workloads.Rnn(steps, 2, 2, 4).graph for steps in (1000, 10_000)],
    }
    with tempfile.TemporaryDirectory() as folder:
        for title, graphs in sizes.items():
            small, large = (_jobs(graph, Path(folder, f"{i}.wg.json")) for i, graph in enumerate(graphs))
            for name in small:
                before, after = zip(
                    *((min(seconds(small[name]) for _ in range(3)), seconds(large[name])) for _ in range(3)),
                    strict=True,
                )
                memory = _traced_peak(large[name]) / _traced_peak(small[name])
                rows.append([title, name, duration(after), ratio(after, before), f"{memory:.3g}×"])
    table(*rows)
