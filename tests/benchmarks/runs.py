"""What checkpoints and curves cost, how a sweep uses two cores, and how threads fare on a busy computer."""

import os
import subprocess
import sys
from contextlib import contextmanager

import threadpoolctl

from benchmarks import workloads
from benchmarks.timing import duration, in_turns, ratio, seconds, table
from wiregrad.api import opened
from wiregrad.engine.run import blas
from wiregrad.engine.train.runs import rewinding
from wiregrad.engine.train.runs.training import Training
from wiregrad.engine.train.trainer import Trainer

REPORTS = 30


def checkpoints():
    """As the editor trains: it takes a snapshot for the canvas 30 times a second, and keeps some of those."""

    def turn(trainer, steps, stretch):
        def run():
            for _ in range(REPORTS):
                for _ in range(steps):
                    trainer.step()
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
        steps = max(1, round(1 / REPORTS / min(map(seconds, [Trainer(graph).step] * 5))))
        stretches = {"without": None, "kept": rewinding.Stretch(graph, 0)}
        times = in_turns(**{key: turn(Trainer(graph), steps, each) for key, each in stretches.items()})
        training = Training(graph)
        whole = seconds(lambda training=training, steps=steps: [training.step() for _ in range(10 * REPORTS * steps)])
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
    def on(count, trainer):
        def run():
            with libraries.limit(limits=count):
                for _ in range(5):
                    trainer.step()

        return run

    libraries, cores, rows = threadpoolctl.ThreadpoolController(), len(os.sched_getaffinity(0)), []
    for name, graph in (
        ("gpt", opened("gpt")),
        ("MLP 784-512-10", workloads.wide_mlp().graph),
        ("MLP 2048-2048-10", workloads.Mlp([2048, 2048, 10], 512, "relu", adam=False).graph),
    ):
        with libraries.limit(limits=cores), blas.managed():
            trainer, chosen = Trainer(graph), blas.in_force()
        cells = [name, str(chosen)]
        for load in (0, cores):
            with busy(load):
                times = in_turns(one=on(1, trainer), all=on(cores, trainer))
            cells.append(ratio(times["all"], times["one"]))
        rows.append(cells)
    table(["Network", "Threads chosen", "Time on all cores against one, idle", "The same, with every core busy"], *rows)
