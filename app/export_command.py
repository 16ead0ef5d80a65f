"""`wiregrad export`, and `wiregrad load-weights`, which brings back what an export has learned."""

import argparse
from pathlib import Path

from wiregrad import api
from wiregrad.engine.destinations import refuse_to_overwrite
from wiregrad.engine.export.verify import verify
from wiregrad.engine.weight_files import load_weights
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


def export_command(document: Document, options: argparse.Namespace) -> None:
    refuse_to_overwrite("the export", Path(options.out), document, api.locate(options.file))
    api.export(api.Graph(document), options.out, to=options.to)
    if options.verify:
        verdict = verify(document, options.to)
        if not verdict.agrees:
            raise WiregradError(str(verdict))
        print(verdict)


def load_weights_command(document: Document, options: argparse.Namespace) -> None:
    refuse_to_overwrite("the graph", Path(options.out), document, Path(options.weights))
    edit = load_weights(document, Path(options.weights))
    document.apply(edit)
    api.save(api.Graph(document), options.out)
    print(f"loaded {', '.join(edit.nodes)}; saved to {options.out}")
