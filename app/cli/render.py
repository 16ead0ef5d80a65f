"""`wiregrad render`: a picture of a graph, with no window."""

import argparse

from wiregrad import api
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.draw import theme
from wiregrad.editor.features.exporting.pictures import save_picture
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.overwriting import refuse_to_overwrite


def render_command(document: Document, options: argparse.Namespace) -> None:
    refuse_to_overwrite("the picture", options.out, document, api.locate(options.file))
    session = Session()
    session.open(document)
    if session.trace.refusal:
        raise session.trace.refusal
    if options.step is not None:
        stepper = Stepper(session)
        if options.step > (count := len(stepper.walk.moments)):
            raise WiregradError(f"there is no step {options.step}: its passes take {counted(count, 'step')}")
        stepper.go(options.step)
    before = theme.current()
    theme.use(options.theme)
    try:
        save_picture(session, options.out)
    finally:
        theme.use(before)
