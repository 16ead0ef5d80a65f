"""Text files, in the encodings that spreadsheets and editors write."""

from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from wiregrad.engine.data.problems import NOT_TEXT, DataProblem, reading_file
from wiregrad.graph import limits


def decoded(path: Path) -> CharsetMatch:
    """The file's start, which is all of any but the largest tables."""
    with path.open("rb") as file:
        start = bytearray(file.read(limits.DECODED_BYTES))
        while start[-1:] >= b"\x80" and (more := file.read(2)):  # do not stop inside a character
            start += more
    # Tables look like noise to a judge of prose. Given nothing to judge, it takes the first encoding that fits.
    match = from_bytes(
        start, steps=1, chunk_size=0, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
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
