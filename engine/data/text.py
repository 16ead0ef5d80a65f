"""Text files, in the encodings that spreadsheets and editors write, or in the one that the user names."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase, TextIOWrapper
from pathlib import Path
from typing import NamedTuple, TextIO

from wiregrad.engine.data.problems import DataProblem, Remedy, check_bytes, reading_file
from wiregrad.graph import limits
from wiregrad.graph.errors import quote

ENCODINGS = {
    "utf-8": "UTF-8",
    "cp1252": "Windows-1252",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "mac-roman": "Old Mac",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}
_LAST_RESORT = "cp1252"
_ACCENTED = re.compile(rb"[A-Za-z]{0,12}(?:[\x80-\xff][\x40-\x7e]?)+[A-Za-z]{0,12}")
_WORDS_SHOWN = 3


class Opened(NamedTuple):
    text: TextIO
    raw: BufferedIOBase
    """The file on disk, which tells how far the reading has come."""
    notes: list[str]
    accents: bytes


@contextmanager
def open_text(path: Path, encoding: str | None, last_resort: str | None = None) -> Iterator[Opened]:
    """A gzip file is unpacked on the way."""
    with path.open("rb") as raw:
        stream: BufferedIOBase = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        start = bytearray()
        try:
            start += stream.read(limits.DECODED_BYTES)
            while start[-1:] >= b"\x80" and (more := stream.read(2)):  # do not stop inside a character
                start += more
            stream.seek(0)
            chosen = (
                _checked(path, encoding)
                if encoding
                else _first_that_fits(start, _checked(path, last_resort or _LAST_RESORT))
            )
            accents, notes = b"" if b"\0" in start[:200] else _accents(start), []
            if chosen == _LAST_RESORT and not encoding:
                notes.append(
                    f"The file is not UTF-8, so it was read as Windows-1252, which gives {sample(accents, chosen)}. "
                    "If those letters are wrong, choose another 'encoding'."
                )
            del start[2**20 :]
            with TextIOWrapper(stream, chosen) as text:  # type: ignore[type-var]
                yield Opened(text, raw, notes, accents)
        except UnicodeError as error:
            raise _undecodable(path, encoding, error, bytes(start)) from error
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataProblem(path, f"this gzip file is damaged or cut short ({error})") from error


def sample(accents: bytes, encoding: str) -> str:
    """Those words in that encoding; nothing if they cannot be in it."""
    with suppress(UnicodeError, LookupError):
        return ", ".join(word[:14] for word in accents.decode(encoding).split())
    return ""


def _first_that_fits(start: bytearray, last_resort: str) -> str:
    from charset_normalizer import from_bytes  # It is slow to load, and most graphs read no text.

    # Tables look like noise to a judge of prose. Given nothing to judge, it takes the first encoding that fits.
    tried = ["utf_8", "utf_16", last_resort]
    match = from_bytes(start, steps=1, chunk_size=0, cp_isolation=tried, preemptive_behaviour=False).best()
    if match is None:
        raise UnicodeError
    return match.encoding


def _checked(path: Path, encoding: str) -> str:
    try:
        " ".encode(encoding)
    except (LookupError, ValueError):
        cause = f"there is no encoding called {quote(encoding)}; among the usual ones are {', '.join(ENCODINGS)}"
        raise DataProblem(path, cause, remedies=(Remedy("Try the usual ones", {"encoding": None}),)) from None
    return codecs.lookup(encoding).name


def _accents(content: bytes | bytearray) -> bytes:
    if content.isascii():
        return b""
    first = re.search(rb"[\x80-\xff]", content := content.removeprefix(codecs.BOM_UTF8))
    words = _ACCENTED.findall(content[max(0, first.start() - 12) :][: 2**16]) if first else []
    return b" ".join([*dict.fromkeys(map(bytes, words))][:_WORDS_SHOWN])


def _undecodable(path: Path, encoding: str | None, error: UnicodeError, start: bytes) -> DataProblem:
    content = start + b"\n" + (error.object if isinstance(error, UnicodeDecodeError) else b"")
    remedies = tuple(
        Remedy(f"Read it as {title}: {words}", {"encoding": name})
        for name, title in ENCODINGS.items()
        if name != encoding
        and b"\0" not in start
        and (words := sample(_accents(content), name))
        and sample(start, name)
    )
    tried = encoding or "UTF-8, UTF-16 or Windows-1252"
    return DataProblem(
        path, f"this is not text in {tried}; choose its 'encoding', or save it again as UTF-8", remedies=remedies
    )


def read_text(path: Path, encoding: str | None, last_resort: str | None = None) -> tuple[str, list[str]]:
    """The whole text, with every line ending as one line feed, and any notes."""
    with reading_file(path, limits.TEXT_BYTES), open_text(path, encoding, last_resort) as opened:
        text = opened.text.read(limits.TEXT_BYTES + 1).removeprefix("\ufeff")
        check_bytes(path, "the text unpacks to over", len(text), limits.TEXT_BYTES)
        if "\0" in text:
            raise UnicodeError
    if not text:
        raise DataProblem(path, "the file is empty")
    return text, opened.notes
