"""`wiregrad generate`: a trained graph goes on with a text."""

import argparse
import sys
from functools import partial
from typing import Any

from wiregrad.cli.arguments import Commands, on_graph
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.train.generation import CHOICES, LENGTH, Choosing, writer_of
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


def register(commands: Commands) -> None:
    parser = on_graph(commands, "generate", "let a network that has learned a text write", _generate, with_notes=False)
    parser.add_argument("--prompt", metavar="TEXT", default="", help="the text to go on from")
    for setting in (LENGTH, *CHOICES):
        flag = f"--{setting.name.replace('_', '-')}"
        parser.add_argument(flag, type=partial(_parsed, setting), default=setting.default, help=setting.help)


def _parsed(setting: Setting, text: str) -> Any:
    try:
        return setting.check(setting.parse(text))
    except WiregradError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _generate(document: Document, options: argparse.Namespace) -> None:
    choosing = Choosing(**{setting.name: getattr(options, setting.name) for setting in CHOICES})
    writer = writer_of(document)
    writer.chances(options.prompt, choosing)  # A fault is found before anything is printed.
    if not document.header.step:
        print("note: it has not been trained yet; see `wiregrad train`", file=sys.stderr)
    print(options.prompt, end="")
    for piece in writer.write(options.prompt, options.length, choosing):
        print(piece, end="", flush=True)
    print()
