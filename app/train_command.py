"""`wiregrad train`: a progress bar, and nothing learned is lost to Ctrl+C or to a step that fails."""

import argparse
import json
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wiregrad import api, report
from wiregrad.engine.destinations import refuse_to_overwrite
from wiregrad.engine.training import Trainer, TrainingStopped
from wiregrad.graph import edits
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted

_SECONDS_BETWEEN_REDRAWS = 0.1


def train_command(document: Document, options: argparse.Namespace) -> None:
    out = options.out
    if out and (Path(out).is_dir() or not Path(out).resolve().parent.is_dir()):
        raise WiregradError(f"{out}: cannot be written: it is a folder, or its folder does not exist")
    if out:
        refuse_to_overwrite("the trained graph", Path(out), document)
    api.sound_trace(document)
    trainer = Trainer(document)
    if options.epochs is not None and trainer.steps_per_epoch is None:
        raise WiregradError("--epochs needs a dataset in the graph; give --steps")
    steps = options.steps if options.epochs is None else options.epochs * trainer.steps_per_epoch
    with _deferred_interrupt() as interrupted:
        try:
            losses, seconds = _train_with_bar(trainer, steps, interrupted)
        except TrainingStopped as stop:
            if not out or trainer.steps_done == document.header.step:
                raise
            api.save(api.trained_graph(document, trainer), out)
            raise WiregradError(f"{stop}; the weights from before that step are in {out}") from None
        if interrupted.is_set() and not out:
            out = _unused_name(Path(options.file).name.removesuffix(".wg.json") + "_interrupted")
        graph = api.trained_graph(document, trainer)
        if out:
            api.save(graph, out)
    if interrupted.is_set():
        print(f"interrupted after {counted(len(losses), 'step')}; saved to {out}", file=sys.stderr)
    _print(api.train_result(graph, losses, seconds), out, options.json)
    if interrupted.is_set():
        raise KeyboardInterrupt


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl+C only sets a flag, so that it cannot land in the middle of an update or of saving."""
    interrupted = threading.Event()
    earlier = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, earlier)


def _train_with_bar(trainer: Trainer, steps: int, interrupted: threading.Event) -> tuple[list[float], float]:
    # Imported here, because the other commands should not wait for it.
    from rich.console import Console
    from rich.progress import Progress

    console, losses = Console(stderr=True), list[float]()
    with Progress(console=console, transient=True, auto_refresh=False, disable=not console.is_terminal) as bar:
        task = bar.add_task("training", total=steps)
        start = next_redraw = time.perf_counter()
        while len(losses) < steps and not interrupted.is_set():
            losses.append(trainer.step())
            if time.perf_counter() >= next_redraw:
                text = f"step {len(losses):,} of {steps:,}, loss {losses[-1]:<9.4g}"
                bar.update(task, completed=len(losses), description=text, refresh=True)
                next_redraw = time.perf_counter() + _SECONDS_BETWEEN_REDRAWS
        return losses, time.perf_counter() - start


def _unused_name(stem: str) -> str:
    taken = {path.name.removesuffix(".wg.json") for path in Path().glob("*.wg.json")}
    return f"{edits.free_id(stem, taken)}.wg.json"


def _print(result: api.TrainResult, out: str | None, as_json: bool) -> None:
    if as_json:
        weights, metrics = (
            {k: report.as_json(v) for k, v in each.items()} for each in (result.weights, result.metrics)
        )
        print(json.dumps({"losses": result.losses, "weights": weights, "seconds": result.seconds, "metrics": metrics}))
        return
    if result.losses:
        steps = counted(len(result.losses), "step")
        print(f"loss {result.losses[0]:.6g} → {result.losses[-1]:.6g} in {steps} ({result.seconds:.2f} s)")
    for name, figure in result.metrics.items():
        print(f"{name.replace('_', ' ')} {figure:{'.1%' if 'accuracy' in name else '.6g'}}")
    print(f"saved to {out}" if out else "not saved; give --out FILE to keep the weights")
