"""`wiregrad formula`."""

import argparse
from pathlib import Path

from wiregrad.cli import console, report
from wiregrad.cli.arguments import Commands, assignment
from wiregrad.engine.authoring.formulas.formula import Formula, read_value
from wiregrad.engine.authoring.formulas.graphs import whole_graph
from wiregrad.engine.syntax.tokens import FormulaError, plain_name
from wiregrad.graph import saving
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import TOP


def register(commands: Commands) -> None:
    parser = commands.add_parser("formula", help="build a graph from a formula", allow_abbrev=False)
    parser.add_argument("text", metavar="TEXT", help='such as "L = (w*x + b - y)^2"')
    parser.add_argument(
        "--set", metavar="NAME=VALUE", type=assignment, nargs="+", action="extend", default=[], help="as in x=[1,2]"
    )
    parser.add_argument("-o", "--out", metavar="FILE", help="write the graph here, rather than print its numbers")
    parser.set_defaults(command=_formula)


def _formula(options: argparse.Namespace) -> None:
    formula = Formula(options.text, {plain_name(name): _value(name, text) for name, text in options.set})
    document, trace, remarks = whole_graph(formula)
    for remark in remarks:
        console.say(remark)
    if formula.unset:
        names = ", ".join(term.name for term in formula.unset[:10]) + ", …" * (len(formula.unset) > 10)
        console.say(f"no value was set for {names}, so defaults are used")
    if options.out:
        # Imported here, so that the other commands start sooner.
        from wiregrad.editor.canvas.board import Board

        # A board gives each node a place, by the size that it has on the canvas.
        saving.save(Board(document, TOP, trace).document, Path(options.out))
    else:
        print(report.run_table(document, trace, None))


def _value(name: str, text: str) -> Array:
    try:
        return read_value(text)
    except WiregradError as error:
        raise WiregradError(f"--set {name}: {error.cause if isinstance(error, FormulaError) else error}") from None
