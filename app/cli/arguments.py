"""What the commands' arguments have in common."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from wiregrad import api
from wiregrad.cli import console
from wiregrad.engine.data.loading import data_notes
from wiregrad.engine.teaching.notation import MOST_DIGITS
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Act: TypeAlias = Callable[[Document, argparse.Namespace], int | None]
"""A command on a graph. It may return an exit status."""

FILE_HELP = "a graph file (*.wg.json), or the name of a bundled example"


def on_graph(commands: Commands, name: str, help: str, act: Act, with_notes: bool = True) -> argparse.ArgumentParser:
    """Add a command whose first argument is a graph. `with_notes` says first what was done to its data."""
    parser = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.set_defaults(command=partial(_read_and_act, act, with_notes))
    return parser


def add_until_best(parser: argparse.ArgumentParser) -> None:
    """For a command that trains for a number of `steps` or `epochs`. With this it needs neither."""

    def require_an_end(options: argparse.Namespace) -> None:
        if options.steps is None and getattr(options, "epochs", None) is None and not options.until_best:
            parser.error("say how long to train: give --steps or --until-best")

    help = "stop once the validation loss no longer improves, and keep the best weights"
    parser.add_argument("--until-best", action="store_true", help=help)
    parser.set_defaults(check_usage=require_an_end)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", metavar="N", type=count, help="how many runs go side by side; one for each core")


def assignment(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"{quote(word)} is not NAME=VALUE; put quotes around a value that has spaces")
    return name.strip(), value


def say_data_notes(document: Document) -> None:
    for note in data_notes(document):
        console.say(note)


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _read_and_act(act: Act, with_notes: bool, options: argparse.Namespace) -> int | None:
    document = api.opened(options.file)
    if with_notes:
        say_data_notes(document)
    try:
        return act(document, options)
    except WiregradError as error:
        raise WiregradError(f"{options.file}: {error}") from None


def add_digits(parser: argparse.ArgumentParser, default: int | None) -> None:
    choices, help = range(1, MOST_DIGITS + 1), "the significant digits of each figure in the working"
    parser.add_argument("--digits", metavar="N", type=int, choices=choices, default=default, help=help)
