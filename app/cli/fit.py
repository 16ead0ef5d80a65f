"""`wiregrad fit`: from a table to a tuned model."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

from wiregrad.cli import report
from wiregrad.cli.arguments import Commands, add_jobs, assignment, say_data_notes
from wiregrad.cli.console import say
from wiregrad.cli.progress import watched_workers
from wiregrad.engine.data.bundled import BUNDLED
from wiregrad.engine.data.loading import load
from wiregrad.engine.data.settings import SETTINGS
from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.train.runs.fitting import DATA, Fitted, fit
from wiregrad.engine.train.scores import CalledOff
from wiregrad.graph import stopping
from wiregrad.graph.document import Document
from wiregrad.graph.errors import quote, sentence
from wiregrad.graph.node import Node
from wiregrad.graph.overwriting import refuse_to_overwrite
from wiregrad.keeping import Keeper


def register(commands: Commands) -> None:
    help = "build, tune and train a network for a table"
    parser = commands.add_parser("fit", help=help, description=help, allow_abbrev=False)
    parser.add_argument("table", metavar="TABLE", help="a file, or the name of a bundled table")
    parser.add_argument("--target", metavar="NAME", help="the column to predict; the last if not given")
    parser.add_argument("-o", "--out", metavar="FILE", required=True, help="save the model here")
    parser.add_argument(
        "--set", metavar="NAME=VALUE", type=assignment, nargs="+", action="extend", default=[],
        help="settings of the dataset, as in problems=drop or time=date",
    )  # fmt: skip
    add_jobs(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.set_defaults(command=_fit)


def _fit(options: argparse.Namespace) -> int:
    node, out, signals = Node("dataset", settings=_settings(options)), Path(options.out), list[int]()
    refuse_to_overwrite("the model", out, Document({DATA: node}))
    try:
        with watched_workers(options.jobs, signals) as workers:
            fitted = fit(node, None, workers)
    except CalledOff:
        raise stopping.Stopped(signals[0]) from None
    keeper = Keeper(options.out, out, options.fingerprint_of_out)
    place = keeper.save(fitted.document, is_final=True, is_complete=True)
    if keeper.trouble:
        say(f"{keeper.trouble}; the model is in {place}")
    say_data_notes(fitted.document)
    print(json.dumps(_as_json(fitted)) if options.json else f"{_as_text(fitted)}\nsaved to {place}")
    return 1 if keeper.trouble else 0


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    is_bundled = options.table in BUNDLED and not os.path.isfile(options.table)
    settings: dict[str, Any] = {"source": options.table if is_bundled else os.path.abspath(options.table)}
    settings |= {"target": options.target} if options.target else {}
    settings |= {"format": "table"} if ".txt" in Path(options.table.lower()).suffixes else {}
    declared = {setting.name: setting for setting in SETTINGS}
    for name, text in options.set:
        if name not in declared:
            check_settings("Dataset", SETTINGS, {name: text})
        is_list = declared[name].kind == "names"  # A column's name may have spaces.
        settings[name] = [each.strip() for each in text.split(",")] if is_list else declared[name].parse(text)
    return settings


def _as_json(fitted: Fitted) -> dict[str, Any]:
    def figures(named: Any) -> dict[str, Any]:
        return {name: report.as_json(figure) for name, figure in named.items()}

    return {
        "model": fitted.description,
        "metrics": figures(fitted.metrics),
        "compared_on": fitted.report.rows_in_words,
        "comparison": {title: figures(answers.figures) for title, answers in fitted.report.models.items()},
        "verdict": sentence(fitted.report.verdict),
        "tried": figures({design.in_words: loss for design, loss in fitted.tried.items()}),
    }


def _as_text(fitted: Fitted) -> str:
    dataset = load(fitted.document, DATA)
    kind = f"one of {len(dataset.classes)} classes" if dataset.classes else "a quantity"
    folds = "The table is too small to spare test rows. These are the scores of the cross-validation that chose it."
    return "\n".join(
        [
            f"The best of {len(fitted.tried)} designs for {quote(dataset.target)}, {kind}, is {fitted.description}.",
            *[folds] * (fitted.report.part == "validation"),
            "",
            report.table(fitted.report.table),
            "",
            sentence(fitted.report.verdict),
        ]
    )
