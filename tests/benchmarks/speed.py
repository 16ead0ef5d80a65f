"""Training steps against their peers: time, memory, and the time to compile."""

import ctypes
import math
import os
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import threadpoolctl

from benchmarks import peers, workloads
from benchmarks.timing import duration, in_turns, ratio, seconds, table
from support.back_ends import native, outcome
from wiregrad.engine.backends.native import jit
from wiregrad.engine.backends.native.code import Code, number
from wiregrad.engine.run.work import applications, multiply_adds_of
from wiregrad.engine.train.trainer import Trainer

LARGE = {"wide_mlp": workloads.wide_mlp, "lenet": workloads.LeNet, "gpt": workloads.Gpt}


def _peak():
    """A loop of nothing but multiply-adds in registers, and how many it does."""
    code, turns, lanes = Code(), 100_000, jit.host().vector_bytes // 4
    sums = [code.variable(code.spread(number(start, "float"), lanes)) for start in range(12)]
    with code.loop(0, turns):
        for each in sums:
            code.set(each, code.intrinsic("fmuladd", code.get(each), 0.5, 1))
    total = code.get(sums[0])
    for each in sums[1:]:
        total = code.op("fadd", total, code.get(each))
    code.write(f"store volatile {total}, ptr {code.variable(total).text}")
    text = code.function("", number(1, "i1"))
    return ctypes.CFUNCTYPE(ctypes.c_bool)(jit.address_of(text, jit.host())), turns * len(sums) * lanes


def _multiply_adds(block):
    """Of its products and convolutions. A causal mask is taken to save none."""

    def of(step):
        kernel = {"image_gradient": 2, "kernel_gradient": 1}.get(step.op.name)
        if kernel is None:
            return multiply_adds_of(step)
        return math.prod(step.inputs[0].shape) * math.prod(step.inputs[kernel].shape[1:])

    return sum(times * of(step) for step, times in applications(block))


def _compare(work, threads, imported=False):
    """The seconds of a step for each contender, in each round. Wiregrad takes runs of steps, as `train` does."""
    trainer = native(peers.imported(work) if imported else work.graph)
    others = {"jax": peers.jax_step(work)}
    if work.peer == "micrograd":
        others["peer"] = peers.micrograd_step(work)
    else:
        others |= {"peer": peers.torch_step(work, threads), "compiled": peers.torch_step(work, threads, True)}
    expected = outcome(trainer, 10)[0]
    for other in others.values():
        np.testing.assert_allclose([other() for _ in expected], expected, rtol=1e-3)
    run, (peak, operations) = len(trainer.steps(10**6)), _peak()
    times = in_turns(ours=partial(trainer.steps, run), single=trainer.step, peak=peak, **others)
    share = _multiply_adds(trainer._block) / operations / threads
    times |= {"ours": [each / run for each in times["ours"]], "peak": [each * share for each in times["peak"]]}
    gains = [ratio(times[name], times["ours"]) if name in times else "" for name in ("peer", "jax", "compiled")]
    used = statistics.median(a / b for a, b in zip(times["peak"], times["ours"], strict=True))
    title = "the same, imported" if imported else work.title
    singly = ratio(times["peer"], times["single"]).split()[0]
    return [title, duration(times["ours"]), *gains, singly, f"{used:.0%}" if share else ""]


def _table(works, threads):
    head = [
        "Step",
        "Wiregrad",
        "Faster than its peer",
        "than JAX",
        "than `torch.compile`",
        "One step a call",
        "Of the peak",
    ]
    kinds = [
        (work, imported) for work in works for imported in (False, True)[: 1 + isinstance(work, workloads.FromLayers)]
    ]
    table(head, *(_compare(work, threads, imported) for work, imported in kinds))


def steps():
    # JAX has no setting for its number of threads, so all are held to one core.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    _table(workloads.training_steps(), 1)


def two_cores():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with threadpoolctl.threadpool_limits(2):
        _table([make() for make in LARGE.values()], 2)


def _status(field):
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def memory_of(who, name):
    """In a process of its own: its peak, and the rise over that of the imports and the starting numbers."""
    if who == "torch":
        import torch.optim

        torch.optim.Adam([torch.zeros(1)])  # PyTorch imports much of itself only now.
    else:
        native(workloads.Scalars(1).graph)  # And Wiregrad its compiler.
    work = LARGE[name]()
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before = _status("VmRSS")
    step = peers.torch_step(work) if who == "torch" else Trainer(work.graph).step
    for _ in range(50):
        step()
    print(_status("VmHWM"), _status("VmHWM") - before)


def memory():
    def measured(who, name):
        code = f"from benchmarks.speed import memory_of; memory_of({who!r}, {name!r})"
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[1], text=True)
        return [f"{float(figure):.0f} MB" for figure in printed.split()]

    rows = ([make().title, *measured("ours", name), *measured("torch", name)] for name, make in LARGE.items())
    table(["Peak memory in 50 steps", "Wiregrad's process", "its rise", "PyTorch's process", "its rise"], *rows)


def _compile_afresh(graph):
    jit._addresses.clear()
    return seconds(lambda: native(graph))


def compiling():
    _peak()
    rows = [["Step", "Edit to first step", "Steps on NumPy", "Compiling", "of JAX's compile time"]]
    for work in workloads.training_steps():
        first = [seconds(lambda graph=work.graph: Trainer(graph).step()) for _ in range(5)]
        ours, theirs = zip(
            *((_compile_afresh(work.graph), seconds(peers.jax_step(work))) for _ in range(3)), strict=True
        )
        rows.append(
            [work.title, duration(first), f"{Trainer(work.graph)._warm_up.end:,}", duration(ours), ratio(ours, theirs)]
        )
    table(*rows)
    rows = [["Ten times the nodes", "Compiling the larger", "Against the smaller"]]
    for title, graphs in {
        "2,000 to 20,000 scalar ops": [workloads.Scalars(links).graph for links in (666, 6666)],
        "10 to 100 layers, no two alike": [
            workloads.Mlp([*range(9, 10 + n)], 32, "tanh", True).graph for n in (10, 100)
        ],
    }.items():
        before, after = zip(*([*map(_compile_afresh, graphs)] for _ in range(3)), strict=True)
        rows.append([title, duration(after), ratio(after, before)])
    table(*rows)
