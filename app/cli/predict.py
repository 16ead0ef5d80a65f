"""`wiregrad predict`: a trained graph's answers for new rows."""

import argparse
from pathlib import Path

from wiregrad import api
from wiregrad.cli import console
from wiregrad.cli.arguments import Commands, on_graph
from wiregrad.engine.data.settings import PROBLEMS, READING
from wiregrad.engine.train.predictions import predict_file
from wiregrad.graph.document import Document
from wiregrad.graph.overwriting import refuse_to_overwrite


def register(commands: Commands) -> None:
    parser = on_graph(commands, "predict", "predict for new rows, pictures or text", _predict, with_notes=False)
    parser.add_argument(
        "table",
        metavar="TABLE",
        type=Path,
        help="a table with the columns used in training, an array, a text, a picture or a folder of them",
    )
    parser.add_argument("-o", "--out", metavar="OUT.csv", type=Path, help="write here, not to standard output")
    parser.add_argument("--keep", action="store_true", help="also write the columns that are no features, such as ids")
    for setting in (*READING, PROBLEMS):
        parser.add_argument(f"--{setting.name}", choices=setting.choices or None, help=setting.help)


def _predict(document: Document, options: argparse.Namespace) -> None:
    if options.out:
        refuse_to_overwrite("the predictions", options.out, document, options.table, api.locate(options.file))
    predictions = predict_file(document, options.table, vars(options))
    for note in predictions.notes:
        console.say(note)
    if options.out:
        predictions.write(options.out)
    else:
        print(predictions.as_csv(), end="")
