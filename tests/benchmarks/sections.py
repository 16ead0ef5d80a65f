"""What is measured, apart from the window."""

import gc
import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

from benchmarks import peers, workloads
from benchmarks.timing import duration, in_turns, ratio, seconds, table
from support.graphs import op
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import sources
from wiregrad.engine.export import export
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import reading, saving


def steps():
    # JAX has no setting for its number of threads, so all are held to one core.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rows = [
        ["Step", "Wiregrad", "Faster than", "by", "Faster than JAX by", "Edit to first step", "of JAX's compile time"]
    ]
    for work in workloads.training_steps():
        ours = Trainer(work.graph, threads=False).step
        peer = (peers.micrograd_step if work.peer == "micrograd" else peers.torch_step)(work)
        jax = peers.jax_step(work)
        expected = [ours() for _ in range(10)]
        for other in (peer, jax):
            np.testing.assert_allclose([other() for _ in expected], expected, rtol=2e-4)
        times = in_turns(ours=ours, peer=peer, jax=jax)
        starts = [
            (seconds(lambda w=work: Trainer(w.graph, threads=False).step()), seconds(peers.jax_step(work)))
            for _ in range(3)
        ]
        ours_start, jax_start = zip(*starts, strict=True)
        figures = [ratio(times["peer"], times["ours"]), ratio(times["jax"], times["ours"])]
        rows.append(
            [
                work.title,
                duration(times["ours"]),
                work.peer,
                *figures,
                duration(ours_start),
                ratio(ours_start, jax_start),
            ]
        )
    table(*rows)


def memory_of(who):
    """Run in a process of its own: the rise of the peak over that of the imports and the starting numbers."""
    if who == "torch":
        import torch.optim

        torch.optim.Adam([torch.zeros(1)])  # PyTorch imports much of itself only now.
    work = workloads.small_mlp() if who == "long" else workloads.wide_mlp()
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before = _status("VmRSS")
    step = peers.torch_step(work) if who == "torch" else Trainer(work.graph, threads=False).step
    for count in (1000, 99_000) if who == "long" else (50,):
        for _ in range(count):
            step()
        print(_status("VmHWM") - before)


def _status(field):
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def memory():
    def measured(who):
        code = f"from benchmarks.sections import memory_of; memory_of({who!r})"
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[1], text=True)
        return [float(line) for line in printed.split()]

    (ours,), (theirs,), (early, late) = map(measured, ("ours", "torch", "long"))
    table(
        ["Peak memory", "Wiregrad", "PyTorch"],
        ["wide MLP, 50 steps", f"{ours:.1f} MB", f"{theirs:.1f} MB"],
        ["small MLP, growth from step 1,000 to 100,000", f"{late - early:.1f} MB", ""],
    )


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
    nodes, weights = _members(2, 512)
    graph = workloads.build(
        nodes | {"L": op("pack", "m0", "m1")}, weights, {"x": workloads.draw(1024, 512)}, workloads.SGD
    )
    steps = {name: Trainer(graph, threads=name == "threaded").step for name in ("alone", "threaded")}
    assert [steps["alone"]() for _ in range(3)] == [steps["threaded"]() for _ in range(3)]
    pair = in_turns(**steps)
    small = in_turns(**{name: Trainer(workloads.small_mlp().graph, threads=name == "threaded").step for name in steps})

    experts, weights = _members(20, 128)
    given = {"x": workloads.draw(1024, 128)} | {f"c{i}": float(i == 7) for i in range(1, 20)}
    steps = {}
    for chooser in ("if", "where"):
        chain = {
            f"m{i}_or_before": op(chooser, f"c{i}", f"m{i}", f"m{i - 1}" + "_or_before" * (i > 1)) for i in range(1, 20)
        }
        graph = workloads.build(experts | chain | {"L": op("neg", "m19_or_before")}, weights, given, workloads.SGD)
        steps[chooser] = Trainer(graph, threads=False).step
    np.testing.assert_allclose(*([step() for _ in range(3)] for step in steps.values()), rtol=1e-5)
    lazy = in_turns(**steps)
    table(
        ["Branches", "Step", "Gain"],
        [
            "two equal members on two threads, against one",
            duration(pair["threaded"]),
            ratio(pair["alone"], pair["threaded"]),
        ],
        [
            "the small MLP with threads allowed, against not",
            duration(small["threaded"]),
            ratio(small["alone"], small["threaded"]),
        ],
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
        "compile and step": lambda: Trainer(graph).step(),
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
