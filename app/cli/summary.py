"""`wiregrad summary`: a model, layer by layer."""

import argparse

from wiregrad.cli import report
from wiregrad.cli.arguments import Commands, count, on_graph
from wiregrad.engine.run.trace import Plan
from wiregrad.engine.train.summary import TITLES, Summary
from wiregrad.graph.document import Document
from wiregrad.graph.node import TOP


def register(commands: Commands) -> None:
    parser = on_graph(commands, "summary", "list shapes, parameters, operations and memory by layer", _summary)
    parser.add_argument("--depth", metavar="N", type=count, default=2, help="how many levels of groups to open")


def _summary(document: Document, options: argparse.Namespace) -> None:
    summary = Summary(document, Plan(document))
    lines = [*summary.lines(TOP, options.depth), summary.line(TOP)]
    print(
        report.table([TITLES, *(line._replace(name="  " * line.path.count("/") + line.name).cells for line in lines)])
    )
