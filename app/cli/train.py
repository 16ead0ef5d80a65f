"""`wiregrad train`: a progress bar, and nothing learned is lost to a signal, a step that fails or a full disk."""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from wiregrad import api
from wiregrad.cli import report
from wiregrad.cli.arguments import Commands, add_until_best, count, on_graph, say_data_notes
from wiregrad.cli.console import OutputFailed, say
from wiregrad.engine.authoring import sources
from wiregrad.engine.train.runs.training import Training
from wiregrad.engine.train.schedules import spent_note
from wiregrad.graph import saving, stopping
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.overwriting import refuse_to_overwrite
from wiregrad.keeping import Keeper

_SECONDS_BETWEEN_REDRAWS = 0.1
SECONDS_BETWEEN_SAVES = 120


def register(commands: Commands) -> None:
    parser = on_graph(commands, "train", "train the weights", _run, with_notes=False)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--steps", metavar="N", type=count, help="how many updates to make")
    length.add_argument("--epochs", metavar="N", type=count, help="or how many times to go through the dataset")
    add_until_best(parser)
    parser.add_argument("--out", metavar="FILE", help="save the trained graph here")
    parser.add_argument("--reset", action="store_true", help="first put the weights back to where training began")
    parser.add_argument("--json", action="store_true", help="print the losses and weights as JSON")


def _run(document: Document, options: argparse.Namespace) -> int:
    if options.reset:
        document.apply(sources.reset(document))
    say_data_notes(document)
    out = Path(options.out) if options.out else None
    if out:
        refuse_to_overwrite("the trained graph", out, document)
    lowered = api.sound_trace(document).lowered
    training = Training(document, lowered)
    document.apply(training.trainer.letting_go)
    per_epoch, steps = training.trainer.steps_per_epoch, options.steps
    if options.epochs is not None and per_epoch is None:
        raise WiregradError("--epochs needs a dataset in the graph; give --steps")
    steps = steps if options.epochs is None else options.epochs * per_epoch
    if options.until_best:
        training.require_validation()

    latest = partial(_latest, training, document)
    if out:
        saving.try_saving(latest(), out)
    if steps and (note := spent_note(document, training.steps_done + steps - 1)):
        say(note)
    keeper, signals, place = Keeper(options.file, out, options.fingerprint_of_out), list[int](), None
    # A signal is only noted, so that it cannot land in the middle of an update or of saving.
    with stopping.handling(signals.append):
        try:
            losses, seconds = _train(training, steps, options.until_best, signals, _saver(keeper, latest))
        except Exception as error:
            if training.steps_done == document.header.step or not (out or keeper.copy):
                raise
            place = keeper.save(latest(), is_final=True)
            where = f"the weights from before that step are in {place}"
            raise WiregradError(_joined(api.cause(error), keeper.trouble, where)) from None
        training.trainer.finish()
        trained = training.best_snapshot().applied_to(document) if options.until_best else latest()
        if out or signals or keeper.copy:
            place = keeper.save(trained, is_final=True, is_complete=len(losses) == steps or not signals)
        # Said before the scoring, which may take long enough to be killed.
        if signals and place:
            say(_joined(keeper.trouble, f"interrupted after {counted(len(losses), 'step')}", f"saved to {place}"))
        elif keeper.copy:
            say(_joined(keeper.trouble, f"the weights are in {place}"))
    del training, latest  # The run's own weights and gradients make room for the results.
    metrics, failure = api.scores(trained, lowered)
    with suppress(OutputFailed) if signals else nullcontext():  # The terminal may be what has gone.
        _print(api.train_result(trained, losses, seconds, metrics), place, options)
        sys.stdout.flush()
    if signals:
        raise stopping.Stopped(signals[0])
    if failure:
        raise WiregradError(f"{failure}; the weights are in {place}" if place else failure)
    return 1 if keeper.trouble else 0


def _latest(training: Training, document: Document) -> Document:
    return training.snapshot().applied_to(document)


def _joined(*clauses: str) -> str:
    return "; ".join(filter(None, clauses))


def _saver(keeper: Keeper, trained: Callable[[], Document]) -> Callable[[], None]:
    """Saves in mid-run. Whatever goes wrong the run goes on, and each piece of news is given once."""
    said = set[str]()

    def save() -> None:
        try:
            place = keeper.save(trained(), is_final=False)
            news = _joined(keeper.trouble, f"the weights so far are in {place}") if keeper.copy else ""
        except (WiregradError, MemoryError) as error:
            news = f"{api.cause(error)}; training goes on"
        if news and news not in said:
            said.add(news)
            say(news)

    return save


def _train(
    training: Training, steps: int | None, until_best: bool, signals: list[int], save: Callable[[], None]
) -> tuple[list[float], float]:
    """The losses, and the seconds that the steps took."""
    # Imported here, because the other commands should not wait for it.
    from rich.console import Console
    from rich.progress import Progress

    console, losses = Console(stderr=True), list[float]()
    with Progress(console=console, transient=True, auto_refresh=False, disable=not console.is_terminal) as bar:
        task = bar.add_task("training", total=steps)
        start = next_redraw = time.perf_counter()
        next_save = start + SECONDS_BETWEEN_SAVES
        most, out_of = (math.inf, "") if steps is None else (steps, f" of {steps:,}")
        while len(losses) < most and not signals and not (until_best and training.has_stalled):
            losses += training.steps(None if steps is None else steps - len(losses))
            if (now := time.perf_counter()) >= next_save:
                save()
                start += time.perf_counter() - now
                next_save = time.perf_counter() + SECONDS_BETWEEN_SAVES
            if now >= next_redraw and losses:
                text = f"step {len(losses):,}{out_of}, loss {losses[-1]:<9.4g}"
                bar.update(task, completed=len(losses), description=text, refresh=True)
                next_redraw = time.perf_counter() + _SECONDS_BETWEEN_REDRAWS
        return losses, time.perf_counter() - start - training.seconds_aside


def _print(result: api.TrainResult, place: Path | None, options: argparse.Namespace) -> None:
    if options.json:
        weights, metrics = (
            {k: report.as_json(v) for k, v in each.items()} for each in (result.weights, result.metrics)
        )
        print(json.dumps({"losses": result.losses, "weights": weights, "seconds": result.seconds, "metrics": metrics}))
        return
    if result.losses:
        steps = counted(len(result.losses), "step")
        print(f"loss {result.losses[0]:.6g} → {result.losses[-1]:.6g} in {steps} ({result.seconds:.2f} s)")
    if options.until_best:
        print(f"the best weights are those of step {result.graph._document.header.step:,}")
    if result.metrics:
        print(report.metrics_table(result.metrics))
    print(f"saved to {place}" if place else "not saved; give --out FILE to keep the weights")
