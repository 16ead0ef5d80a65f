"""`wiregrad load-weights`, which brings back what an export has learned."""

import argparse
from pathlib import Path

from wiregrad import api
from wiregrad.cli import console
from wiregrad.cli.arguments import Commands, on_graph
from wiregrad.engine.data.loading import data_notes
from wiregrad.engine.train.weight_files import load_weights
from wiregrad.graph.document import Document
from wiregrad.graph.overwriting import refuse_if_changed, refuse_to_overwrite


def register(commands: Commands) -> None:
    parser = on_graph(commands, "load-weights", "take weights that were trained elsewhere", _load_weights)
    parser.add_argument(
        "weights", metavar="WEIGHTS", help="a .safetensors file, or the .npz that a script wrote with --save"
    )
    parser.add_argument("-o", "--out", metavar="FILE", required=True, help="save the graph here")


def _load_weights(document: Document, options: argparse.Namespace) -> None:
    refuse_to_overwrite("the graph", Path(options.out), document, Path(options.weights))
    loaded, earlier = load_weights(document, Path(options.weights)), set(data_notes(document))
    document.apply(loaded.edit)
    refuse_if_changed(Path(options.out), options.fingerprint_of_out)
    api.save(api.Graph(document), options.out)
    for note in data_notes(document):
        if note not in earlier:
            console.say(note)
    print(f"loaded {loaded.summary}; saved to {options.out}")
