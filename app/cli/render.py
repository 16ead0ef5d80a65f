"""`wiregrad render`: a picture of a graph, with no window."""

import argparse
from pathlib import Path

from wiregrad import api
from wiregrad.cli.arguments import Commands, add_digits, count, on_graph
from wiregrad.editor.core.storage.preferences import THEMES
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.overwriting import refuse_to_overwrite


def register(commands: Commands) -> None:
    parser = on_graph(commands, "render", "draw the graph with its values and gradients", _render)
    parser.add_argument("-o", "--out", metavar="OUT.svg", type=Path, required=True, help="the file: .svg, .png or .pdf")
    parser.add_argument("--theme", choices=THEMES, default="light", help="the colours (default: light)")
    parser.add_argument("--background", action="store_true", help="fill the background, which is otherwise clear")
    parser.add_argument("--hall", action="store_true", help="draw the hall view, with each step's working")
    add_digits(parser, None)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--steps", action="store_true", help="every step: as the pages of a PDF, or as numbered files")
    parser.add_argument("--step", metavar="N", type=count, help="show only as far as step N of `wiregrad explain`")
    what.add_argument("--node", metavar="PATH", help="draw this node's value and gradient, as the viewer does")
    parser.add_argument("--example", metavar="N", type=count, help="the row that pictures follow, counted from 0")


def _render(document: Document, options: argparse.Namespace) -> None:
    # Imported here, so that the other commands start sooner.
    from wiregrad.editor.core.session import Session
    from wiregrad.editor.core.stepper import Stepper
    from wiregrad.editor.draw import theme
    from wiregrad.editor.features.exporting.pictures import Manner, Steps, picture_of, save_page
    from wiregrad.editor.features.viewer.saving import numbered_example, save_node

    refuse_to_overwrite("the picture", options.out, document, api.locate(options.file))
    session = Session()
    session.open(document)
    session.digits, manner = options.digits, Manner(options.hall, options.hall, options.background, options.digits)
    if session.trace.refusal:
        raise session.trace.refusal
    if options.example is not None:
        session.follow_example(numbered_example(session, options.example))
    if options.step is not None:
        stepper = Stepper(session)
        if options.step > (count := len(stepper.walk.moments)):
            raise WiregradError(f"there is no step {options.step}: its passes take {counted(count, 'step')}")
        stepper.go(options.step)
    before = theme.current()
    theme.use(options.theme)
    try:
        if options.steps:
            print(Steps(document, manner).save(options.out))
        elif options.node is None:
            save_page(picture_of(session, manner), options.out)
        else:
            save_node(session, options.node, options.example, options.out)
    finally:
        theme.use(before)
