"""The `wiregrad` command."""

import argparse
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias, cast

from wiregrad import api, assets
from wiregrad.cli import console, report
from wiregrad.cli.export import export_command, load_weights_command
from wiregrad.cli.formula import assignment, formula_command
from wiregrad.cli.train import train_command
from wiregrad.editor.core.storage.preferences import THEMES
from wiregrad.engine.authoring import sources
from wiregrad.engine.data.loading import data_notes
from wiregrad.engine.data.settings import PROBLEMS, READING
from wiregrad.engine.export import TARGETS
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.run.check import check_gradients
from wiregrad.engine.run.profile import profile
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.explain import written_out
from wiregrad.engine.teaching.walk import Walk
from wiregrad.engine.train.predictions import predict_file
from wiregrad.graph import limits, reading, stopping, streams
from wiregrad.graph.disk import try_writing
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.overwriting import refuse_to_overwrite

_Act: TypeAlias = Callable[[Document, argparse.Namespace], int | None]
"""A command on a graph. It may return an exit status."""

_FILE_HELP = "a graph file (*.wg.json), or the name of a bundled example"
_MOST_FAULTS_LISTED = 20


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
    return parser.parse_args(words)


def _dispatch(options: argparse.Namespace) -> int:
    limits.chosen()
    with ExitStack() as stack:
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
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def on_graph(name: str, help: str, act: _Act) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        command.add_argument("file", metavar="FILE", help=_FILE_HELP)
        command.set_defaults(command=_with_graph, act=act)
        return command

    edit = commands.add_parser("edit", help="open the editor")
    edit.add_argument("file", metavar="FILE", nargs="?", help=_FILE_HELP)
    edit.set_defaults(command=_edit)

    run = on_graph("run", "one forward and backward pass", _run)
    run.add_argument("--json", action="store_true", help="print every value and gradient as JSON")
    run.add_argument("--profile", action="store_true", help="also give the time of each node and group")

    train = on_graph("train", "train the weights", train_command)
    length = train.add_mutually_exclusive_group(required=True)
    length.add_argument("--steps", metavar="N", type=_count, help="how many updates to make")
    length.add_argument("--epochs", metavar="N", type=_count, help="or how many times to go through the dataset")
    train.add_argument("--out", metavar="FILE", help="save the trained graph here")
    train.add_argument("--reset", action="store_true", help="first put the weights back to where training began")
    train.set_defaults(fingerprint_of_out=None)
    train.add_argument("--json", action="store_true", help="print the losses and weights as JSON")

    predict = on_graph("predict", "predict for the rows of a table", _predict)
    predict.add_argument("table", metavar="TABLE", type=Path, help="the new rows, with the columns used in training")
    predict.add_argument("-o", "--out", metavar="OUT.csv", type=Path, help="write here, not to standard output")
    predict.add_argument("--keep", action="store_true", help="also write the columns that are no features, such as ids")
    for setting in (*READING, PROBLEMS):
        predict.add_argument(f"--{setting.name}", choices=setting.choices or None, help=setting.help)

    on_graph("check", "compare every gradient with finite differences", _check)

    explain = on_graph("explain", "print the forward and the backward pass, step by step", _explain)
    explain.add_argument("--latex", action="store_true", help="print LaTeX, for a document that loads amsmath")

    render = on_graph("render", "draw the graph with its values and gradients", _render)
    render.add_argument("-o", "--out", metavar="OUT.svg", type=Path, required=True, help="the file: .svg or .png")
    render.add_argument("--theme", choices=THEMES, default="light", help="the colours (default: light)")
    render.add_argument("--step", metavar="N", type=_count, help="show only as far as step N of `wiregrad explain`")

    export = on_graph("export", "write standalone Python", export_command)
    export.add_argument("--verify", action="store_true", help="run the export, and compare it with the canvas")
    export.add_argument("--to", choices=list(TARGETS), default="numpy", help="the library that the code uses")
    export.add_argument("-o", "--out", metavar="OUT.py", required=True, help="the file to write")

    formula = commands.add_parser("formula", help="build a graph from a formula", allow_abbrev=False)
    formula.add_argument("text", metavar="TEXT", help='such as "L = (w*x + b - y)^2"')
    formula.add_argument(
        "--set", metavar="NAME=VALUE", type=assignment, nargs="+", action="extend", default=[], help="as in x=[1,2]"
    )
    formula.add_argument("-o", "--out", metavar="FILE", help="write the graph here, rather than print its numbers")
    formula.set_defaults(command=formula_command)

    load = on_graph("load-weights", "take weights that an exported script has trained", load_weights_command)
    load.add_argument("weights", metavar="WEIGHTS.npz", help="what the script wrote with --save")
    load.add_argument("-o", "--out", metavar="FILE", required=True, help="save the graph here")

    commands.add_parser("examples", help="list the bundled examples").set_defaults(command=_examples)
    return parser, list(commands.choices)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _with_graph(options: argparse.Namespace) -> int | None:
    document = reading.read(api.locate(options.file))
    if options.act is train_command and options.reset:
        document.apply(sources.reset(document))
    for note in () if options.act is _predict else data_notes(document):
        console.say(note)
    try:
        return cast(_Act, options.act)(document, options)
    except WiregradError as error:
        raise WiregradError(f"{options.file}: {error}") from None


def _edit(options: argparse.Namespace) -> None:
    # Imported here, so that the other commands never load the toolkit.
    from wiregrad.editor.shell.launch import open_editor

    open_editor(api.locate(options.file) if options.file else None)


def _run(document: Document, options: argparse.Namespace) -> None:
    trace = Trace(Plan(document), document)
    timings = profile(document) if options.profile else None
    print((report.run_json if options.json else report.run_table)(document, trace, timings))
    trace.require_sound()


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


def _check(document: Document, options: argparse.Namespace) -> None:
    _raise_all(Trace(Plan(document), document).problems)
    findings = list(check_gradients(document))
    rows = [(found.place, found.verdict, f"{found.gradient:.8g}", f"{found.estimate:.8g}") for found in findings]
    print(report.table([("node", "verdict", "gradient", "finite difference"), *rows]))
    cause = "its gradient differs from the finite difference"
    _raise_all([fault_text(found.path, cause) for found in findings if found.verdict == "differs"])


def _raise_all(faults: Sequence[str]) -> None:
    if len(faults) == 1:
        raise WiregradError(faults[0])
    if faults:
        listed, more = faults[:_MOST_FAULTS_LISTED], len(faults) - _MOST_FAULTS_LISTED
        raise WiregradError("\n  ".join([f"{len(faults):,} faults:", *listed, *[f"and {more:,} more"] * (more > 0)]))


def _explain(document: Document, options: argparse.Namespace) -> None:
    trace = api.sound_trace(document)
    trace.lowered.require_loss(document)
    for paragraph in written_out(Walk(document, trace), options.latex):
        print(paragraph)


def _render(document: Document, options: argparse.Namespace) -> None:
    # Imported here, so that the other commands start sooner.
    from wiregrad.cli.render import render_command

    render_command(document, options)


def _examples(options: argparse.Namespace) -> None:
    print(report.table((name, reading.read(path).header.about) for name, path in assets.examples().items()))
