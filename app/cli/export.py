"""`wiregrad export`: standalone Python, ONNX, or the weights alone."""

import argparse
from pathlib import Path

from wiregrad import api
from wiregrad.cli.arguments import Commands, on_graph
from wiregrad.engine.export import FORMATS, TARGETS, write_export
from wiregrad.engine.export.files import purposes
from wiregrad.engine.export.verify import verify
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.overwriting import refuse_to_overwrite
from wiregrad.graph.streams import is_stream


def register(commands: Commands) -> None:
    parser = on_graph(commands, "export", "write standalone Python, an ONNX model or the weights", _export)
    parser.add_argument("--verify", action="store_true", help="run the export, and compare it with the canvas")
    parser.add_argument("--to", choices=[*TARGETS, *FORMATS], default="numpy", help="the library or the format")
    parser.add_argument("-o", "--out", metavar="OUT", required=True, help="the file to write")


def _export(document: Document, options: argparse.Namespace) -> None:
    script = Path(options.out)
    refuse_to_overwrite("the export", script, document, api.locate(options.file))
    api.sound_trace(document)
    for purpose in purposes(write_export(document, options.to, script)):
        print(purpose)
    if options.verify:
        verdict = verify(document, options.to, None if is_stream(script) else script)
        if not verdict.agrees:
            raise WiregradError(str(verdict))
        print(verdict)
