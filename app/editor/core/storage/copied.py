"""Nodes as the text on the clipboard. Large weights wait in the editor's own folder, until the next such copy."""

from pathlib import Path

from wiregrad.editor.core.storage.copy_files import STEM, content_of, remove_unused_weights
from wiregrad.engine.authoring import opening
from wiregrad.graph import data_paths, reading, saving, weights_file
from wiregrad.graph.arrays import absence
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.user_folders import data_folder


def as_text(copied: Document) -> str:
    content = content_of(data_paths.moved_to(copied, None))
    if content.weights:
        try:
            _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise WiregradError(f"{_folder()}: cannot be made: {error.strerror}") from None
        saving.store(content, file := _folder() / "copied", private=True)
        remove_unused_weights(_folder(), [file])
    return content.text.decode()


def from_text(text: str) -> Document:
    pasted = reading.loads(text, weights_in=_folder())
    absences = filter(None, (absence(array) for node in pasted.nodes.values() for array in node.arrays()))
    # Weights that were missing already stay so.
    if any(weights_file.stem_of(reason.reference["file"]) == STEM for reason in absences):
        raise WiregradError("the text points to weights that are not at hand any more; copy the nodes again")
    opening.build_named(pasted, [*pasted.nodes])
    return pasted


def _folder() -> Path:
    return data_folder() / "clipboard"
