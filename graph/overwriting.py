"""Keeps a result from replacing what it was made from, or what another program wrote meanwhile."""

import os
from pathlib import Path

from wiregrad.graph import reading
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


def refuse_to_overwrite(what: str, out: Path, document: Document, *others: Path | None) -> None:
    """`out` may be none of the graph's data files, and none of the `others`."""
    sources = [data_file(node.settings.get("source"), document.folder) for node in document.nodes.values()]
    for file in filter(None, [*others, *sources]):
        if os.path.exists(out) and os.path.exists(file) and os.path.samefile(out, file):
            raise WiregradError(f"{what} would overwrite {file.name}; choose another name")


def refuse_if_changed(out: Path, fingerprint: str | None) -> None:
    """The `fingerprint` is from when the work began."""
    if reading.fingerprint(out) not in (fingerprint, None):
        raise WiregradError(f"{out} has changed meanwhile, so it is left as it is")
