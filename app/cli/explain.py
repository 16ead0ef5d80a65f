"""`wiregrad explain`: both passes, written out."""

import argparse

from wiregrad import api
from wiregrad.cli.arguments import Commands, add_digits, on_graph
from wiregrad.engine.teaching.explain import written_out
from wiregrad.engine.teaching.notation import with_digits
from wiregrad.engine.teaching.walk import Walk
from wiregrad.graph.document import Document


def register(commands: Commands) -> None:
    parser = on_graph(commands, "explain", "print the forward and the backward pass, step by step", _explain)
    parser.add_argument("--latex", action="store_true", help="print LaTeX, for a document that loads amsmath")
    add_digits(parser, 6)


def _explain(document: Document, options: argparse.Namespace) -> None:
    trace = api.sound_trace(document)
    trace.lowered.require_loss(document)
    with with_digits(options.digits):
        for paragraph in written_out(Walk(document, trace), options.latex):
            print(paragraph)
