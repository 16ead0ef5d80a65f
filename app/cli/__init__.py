"""The `wiregrad` command. Each of its commands has a file here, whose `register` declares its arguments."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stdout
from importlib.metadata import version
from pathlib import Path

from wiregrad.cli import (
    assign,
    check,
    console,
    diagnose,
    edit,
    examples,
    explain,
    export,
    fit,
    formula,
    generate,
    grade,
    import_model,
    load_weights,
    predict,
    publish,
    render,
    run,
    summary,
    sweep,
    train,
)
from wiregrad.engine.run import blas
from wiregrad.graph import limits, reading, stopping, streams
from wiregrad.graph.disk import try_writing
from wiregrad.graph.errors import WiregradError

_COMMANDS = (
    edit, run, train, fit, sweep, predict, generate, diagnose, check, explain, render, import_model, export, formula,
    summary, load_weights, assign, grade, publish, examples,
)  # fmt: skip


def main(argv: Sequence[str] | None = None) -> int:
    with console.guarded():
        try:
            try:
                return _dispatch(_options(list(sys.argv[1:] if argv is None else argv)))
            finally:
                sys.stdout.flush()
        except (WiregradError, console.OutputFailed, MemoryError) as error:
            console.say(str(error) or "there is not enough memory")
            return 1
        except KeyboardInterrupt as stop:
            return stop.status if isinstance(stop, stopping.Stopped) else 130


def _options(words: list[str]) -> argparse.Namespace:
    parser, commands = _parser()
    if not words or (words[0] not in commands and not words[0].startswith("-")):
        words.insert(0, "edit")
    if words[0] == "formula" and words[1:] and words[1][:1] == "-" and words[1][:2] not in ("--", "-h", "-o"):
        words = [words[0], *words[2:], "--", words[1]]  # Otherwise a formula such as -x^2 is taken for an option.
    options = parser.parse_args(words)
    options.check_usage(options)
    return options


def _dispatch(options: argparse.Namespace) -> int:
    limits.chosen()
    with ExitStack() as stack:
        stack.enter_context(blas.managed())
        if getattr(options, "out", None):
            out = Path(options.out)
            try_writing(out)
            # Taken before the graph is read, which may be the same file.
            options.fingerprint_of_out = reading.fingerprint(out)
            # A signal then ends the command by an exception, so that no draft or half of an export is left.
            stack.enter_context(stopping.handling(stopping.stop_at_once))
            if streams.descriptor_of(out) == 1:
                stack.enter_context(redirect_stdout(sys.stderr))
        return options.command(options) or 0


def _parser() -> tuple[argparse.ArgumentParser, list[str]]:
    parser = argparse.ArgumentParser(
        prog="wiregrad",
        description="Wire up a computation graph and watch its gradients. `wiregrad [FILE]` opens the editor.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"wiregrad {version('wiregrad')}")
    parser.set_defaults(check_usage=lambda options: None, fingerprint_of_out=None)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.register(commands)
    return parser, list(commands.choices)
