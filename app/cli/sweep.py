"""`wiregrad sweep`: many runs side by side, best first."""

import argparse
import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from wiregrad.cli import report
from wiregrad.cli.arguments import Commands, add_jobs, add_until_best, assignment, count, on_graph
from wiregrad.cli.console import say
from wiregrad.cli.progress import watched_workers
from wiregrad.engine.authoring.knobs import RATE
from wiregrad.engine.train.measures import MEASURES
from wiregrad.engine.train.runs import sweeps
from wiregrad.engine.train.runs.trials import Outcome, Trial
from wiregrad.graph import stopping
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.overwriting import refuse_to_overwrite
from wiregrad.keeping import Keeper

_SHOWN = ("loss", "accuracy", "rmse", "perplexity")


def register(commands: Commands) -> None:
    parser = on_graph(commands, "sweep", "train with each combination of some settings", _sweep)
    parser.add_argument(
        "--vary", metavar="NAME=V1,V2", type=assignment, nargs="+", action="extend", required=True,
        help="rate, or an id and a setting, as in h.units=8,64; with --random also a range, as in rate=0.001..0.1",
    )  # fmt: skip
    parser.add_argument("--steps", metavar="N", type=count, help="how many updates each run makes")
    add_until_best(parser)
    parser.add_argument("--random", metavar="N", type=count, help="draw so many combinations, in place of all")
    parser.add_argument("--seed", type=count, default=0, help="of those draws")
    parser.add_argument("--out", metavar="FILE", help="save the best run here")
    finder = on_graph(commands, "find-rate", "suggest a learning rate, from short runs at a dozen", _find_rate)
    for each in (parser, finder):
        add_jobs(each)
        each.add_argument("--json", action="store_true", help="print the runs as JSON")


def _sweep(document: Document, options: argparse.Namespace) -> int:
    out = Path(options.out) if options.out else None
    if out:
        refuse_to_overwrite("the best run", out, document)
    sweep = sweeps.plan(document, options.vary, options.steps, options.until_best, options.random, options.seed)
    for note in sweep.notes:
        say(note)
    keeper, signals = Keeper(options.file, out, options.fingerprint_of_out), list[int]()
    runs = _ranked(sweep.trials, options, signals)
    best = next((outcome.document for outcome in runs.values()), None)
    place = keeper.save(best, is_final=True, is_complete=not signals) if best and out else None
    if keeper.trouble:
        say(f"{keeper.trouble}; the best run is in {place}")
    if signals:
        say(f"interrupted after {len(runs)} of {counted(len(sweep.trials), 'run')}")
    print(
        json.dumps({"runs": _as_json(runs)})
        if options.json
        else _as_text(runs) + f"\nsaved the best to {place}" * bool(place)
    )
    if signals:
        raise stopping.Stopped(signals[0])
    if out and not best:
        raise WiregradError("every run has failed, so there is none to save")
    return 1 if keeper.trouble else 0


def _find_rate(document: Document, options: argparse.Namespace) -> None:
    runs = _ranked(sweeps.rate_trials(document), options, signals := list[int]())
    if signals:
        raise stopping.Stopped(signals[0])
    runs = dict(sorted(runs.items(), key=lambda run: run[0].values[RATE]))
    rate = sweeps.suggested_rate({trial.values[RATE]: outcome for trial, outcome in runs.items()})
    advice = f"try a rate of {rate:g}" if rate else "no rate lowers the loss; see `wiregrad diagnose`"
    advice += ", the highest that was tried" * (rate == sweeps.RATES[-1])
    print(
        json.dumps({"rate": rate, "runs": _as_json(runs)}) if options.json else f"{_as_text(runs, 'train')}\n{advice}"
    )


def _ranked(trials: list[Trial], options: argparse.Namespace, signals: list[int]) -> dict[Trial, Outcome]:
    """Only the first keeps its weights."""
    runs: dict[Trial, Outcome] = {}
    with watched_workers(options.jobs, signals) as workers:
        for attempt in workers.run(trials):
            assert attempt.outcome
            runs[attempt.trial], attempt.outcome = attempt.outcome, Outcome(None)
            order = sorted(runs, key=lambda trial: (runs[trial].loss, bool(runs[trial].fault), trials.index(trial)))
            runs = {
                t: replace(runs[t], document=None, answers=None) if place else runs[t] for place, t in enumerate(order)
            }
    return runs


def _part(runs: dict[Trial, Outcome]) -> str:
    parts = (name.partition("_")[0] for outcome in runs.values() for name in outcome.metrics)
    is_validated = any(node.traits.gives_rows for trial in runs for node in trial.base.nodes.values())
    return max(parts, default="validation" if is_validated else "train")


def _as_json(runs: dict[Trial, Outcome]) -> list[dict[str, Any]]:
    failed = {f"{_part(runs)}_loss": math.inf}
    return [
        {
            "settings": trial.values,
            "metrics": {name: report.as_json(figure) for name, figure in (outcome.metrics or failed).items()},
            **({"fault": outcome.fault} if outcome.fault else {}),
        }
        for trial, outcome in runs.items()
    ]


def _as_text(runs: dict[Trial, Outcome], part: str = "") -> str:
    part = part or _part(runs)
    names = [
        name for name in _SHOWN if name == "loss" or any(f"{part}_{name}" in each.metrics for each in runs.values())
    ]
    rows = [[*next((trial.values for trial in runs), {}), f"{part} loss", *names[1:], ""]]
    for trial, outcome in runs.items():
        figures = (MEASURES[name].spelled(outcome.metrics.get(f"{part}_{name}", math.nan)) for name in names)
        rows.append(
            [
                *map(sweeps.spelled, trial.values.values()),
                *("–" if outcome.fault else f for f in figures),
                outcome.fault,
            ]
        )
    return report.table(rows)
