"""Text files, in the encodings that spreadsheets and editors write."""

from pathlib import Path

from charset_normalizer import CharsetMatch, from_path

from wiregrad.engine.data.problems import DataProblem, reading_file
from wiregrad.graph import limits

NOT_TEXT = "this is not text in UTF-8, UTF-16 or Windows-1252; save it again as UTF-8"


def decoded(path: Path) -> CharsetMatch:
    # Tables of numbers look like noise to a detector that expects prose, hence the threshold.
    match = from_path(
        path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, preemptive_behaviour=False
    ).best()
    if match is None:
        raise DataProblem(path, NOT_TEXT)
    return match


def read_text(path: Path | str) -> str:
    """The whole text, for character models, with every line ending as one line feed."""
    path = Path(path)
    with reading_file(path, limits.TEXT_BYTES):
        text = str(decoded(path))
    if "\0" in text:
        raise DataProblem(path, NOT_TEXT)
    if not text:
        raise DataProblem(path, "the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")
