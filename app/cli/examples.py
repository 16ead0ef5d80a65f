"""`wiregrad examples`."""

import argparse

from wiregrad import assets
from wiregrad.cli import report
from wiregrad.cli.arguments import Commands
from wiregrad.graph import reading


def register(commands: Commands) -> None:
    commands.add_parser("examples", help="list the bundled examples").set_defaults(command=_examples)


def _examples(options: argparse.Namespace) -> None:
    print(report.table((name, reading.read(path).header.about) for name, path in assets.examples().items()))
