"""What checkpoints and curves cost, how a sweep uses two cores, and how threads fare on a busy computer."""

import os
import subprocess
import sys
from contextlib import contextmanager

import threadpoolctl

from benchmarks import workloads
from benchmarks.timing import duration, in_turns, ratio, seconds, table
from support.back_ends import native, outcome
from wiregrad.api import opened
from wiregrad.engine.train.runs import rewinding
from wiregrad.engine.train.runs.training import Training

REPORTS = 30


def checkpoints():
    """As the editor trains: it takes a snapshot for the canvas 30 times a second, and keeps some of those."""

    def turn(trainer, steps, stretch):
        def run():
            for _ in range(REPORTS):
                outcome(trainer, steps)
                snapshot = trainer.snapshot()
                if stretch:
                    stretch.end = snapshot.step
                    stretch.keep(snapshot)
                    rewinding.keep_to_budget([[stretch]])

        return run

    rows = []
    for name, graph in (
        ("spirals", opened("spirals")),
        ("gpt", opened("gpt")),
        ("MLP 784-512-10", workloads.wide_mlp().graph),
    ):
        steps = max(1, round(1 / REPORTS / min(map(seconds, [native(graph).step] * 5))))
        stretches = {"without": None, "kept": rewinding.Stretch(graph, 0)}
        times = in_turns(**{key: turn(native(graph), steps, each) for key, each in stretches.items()})
        training = Training(graph)
        whole = seconds(lambda training=training, steps=steps: outcome(training, 10 * REPORTS * steps))
        rows.append([name, ratio(times["kept"], times["without"]), f"{training.seconds_scoring / whole:.0%}"])
    table(["Network", "Time with checkpoints, against without", "Share of ten seconds that goes on curves"], *rows)


def sweeping():
    def sweep(jobs):
        words = ["sweep", "digits", "--vary", "rate=0.001,0.003,0.01,0.03", "h1.units=32,128", "--steps", "5000"]
        return seconds(
            lambda: subprocess.run(
                [sys.executable, "-m", "wiregrad", *words, "--jobs", jobs], capture_output=True, check=True
            )
        )

    alone, together = zip(*((sweep("1"), sweep("2")) for _ in range(3)), strict=True)
    table(["Eight runs, one after another", "On two cores, against that"], [duration(alone), ratio(together, alone)])


@contextmanager
def busy(count):
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def threads():
    def on(count, graph):
        def run():
            with libraries.limit(limits=count):
                outcome(trainer, 5)

        with libraries.limit(limits=count):
            trainer = native(graph)
        return run

    libraries, cores, rows = threadpoolctl.ThreadpoolController(), len(os.sched_getaffinity(0)), []
    for name, graph in (
        ("gpt", opened("gpt")),
        ("MLP 784-512-10", workloads.wide_mlp().graph),
        ("MLP 2048-2048-10", workloads.Mlp([2048, 2048, 10], 512, "relu", adam=False).graph),
    ):
        cells, runs = [name], {"one": on(1, graph), "all": on(cores, graph)}
        for load in (0, cores):
            with busy(load):
                times = in_turns(**runs)
            cells.append(ratio(times["all"], times["one"]))
        rows.append(cells)
    table(["Network", "Time on all cores against one, idle", "The same, with every core busy"], *rows)
