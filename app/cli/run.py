"""`wiregrad run`: every value and gradient of one pass."""

import argparse

from wiregrad.cli import report
from wiregrad.cli.arguments import Commands, on_graph
from wiregrad.engine.run.profile import profile
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph.document import Document


def register(commands: Commands) -> None:
    parser = on_graph(commands, "run", "one forward and backward pass", _run)
    parser.add_argument("--json", action="store_true", help="print every value and gradient as JSON")
    parser.add_argument("--profile", action="store_true", help="also give the time of each node and group")


def _run(document: Document, options: argparse.Namespace) -> None:
    trace = Trace(Plan(document), document)
    timings = profile(document) if options.profile else None
    print((report.run_json if options.json else report.run_table)(document, trace, timings))
    trace.require_sound()
