"""`wiregrad export`, and `wiregrad load-weights`, which brings back what an export has learned."""

import argparse
import sys
from pathlib import Path

from wiregrad import api
from wiregrad.engine.data.loading import data_notes
from wiregrad.engine.export import write_export
from wiregrad.engine.export.files import purposes
from wiregrad.engine.export.verify import verify
from wiregrad.engine.train.weight_files import load_weights
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.overwriting import refuse_if_changed, refuse_to_overwrite
from wiregrad.graph.streams import is_stream


def export_command(document: Document, options: argparse.Namespace) -> None:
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


def load_weights_command(document: Document, options: argparse.Namespace) -> None:
    refuse_to_overwrite("the graph", Path(options.out), document, Path(options.weights))
    loaded, earlier = load_weights(document, Path(options.weights)), set(data_notes(document))
    document.apply(loaded.edit)
    refuse_if_changed(Path(options.out), options.fingerprint_of_out)
    api.save(api.Graph(document), options.out)
    for note in data_notes(document):
        if note not in earlier:
            print(f"wiregrad: {note}", file=sys.stderr)
    print(f"loaded {loaded.summary}; saved to {options.out}")
