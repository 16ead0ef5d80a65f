"""Turn the text of a table's columns into numbers and words, settling the decimal mark on the way."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.data import cells
from wiregrad.engine.data.columns import Column, Kind
from wiregrad.graph.errors import quote

Blocks = list[str]  # a column's cells, packed
_MARKS = {"point": ".", "comma": ","}
_SIGNS = {
    "%": "Percentages in {} were divided by 100.",
    "$€£¥₹": "Currency signs in {} were left out.",
    "(": "Numbers in brackets in {} are negative.",
}
_THOUSANDS = {
    mark: re.compile(rf"^ *([+-]?[1-9]\d{{0,2}}[{other}]\d{{3}}) *$", re.MULTILINE) for mark, other in (".,", ",.")
}


class ColumnText:
    """A column's blocks, in a buffer that all columns share.

    The system takes one large buffer back when it is freed. It would not take back thousands of small strings.
    """

    def __init__(self, buffer: bytearray) -> None:
        self._buffer = buffer
        self._spans: list[slice] = []

    def extend(self, texts: Sequence[str]) -> None:
        start = len(self._buffer)
        self._buffer += cells.pack(texts).encode()
        self._spans.append(slice(start, len(self._buffer)))

    def __iter__(self) -> Iterator[str]:
        return (self._buffer[span].decode() for span in self._spans)


def convert(
    path: Path,
    named: dict[str, ColumnText],
    row_numbers: NDArray[np.int64],
    decimal: str,
    separator: str,
    notes: list[str],
) -> Iterator[Column]:
    stated = _MARKS.get(decimal)
    units = {name: _shared_unit(next(iter(text))) for name, text in named.items()}
    shown = {name: set() if stated else _marks_shown(_without(units[name], text)) for name, text in named.items()}
    in_file = set[str]().union(*shown.values())
    for name, text in named.items():
        blocks = _without(units[name], text)
        mark = stated or _choose_mark(blocks, shown[name], in_file, separator)
        column = _column(path, name, blocks, row_numbers, mark, strict=bool(stated))
        if units[name]:
            notes.append(f"The unit {quote(units[name].strip())} in {quote(name)} was left out.")
        if column.kind == "number":
            notes += _remarks(name, blocks, None if stated else mark, shown[name])
        yield column


def _without(unit: str, text: ColumnText) -> Blocks:
    ending = re.compile(rf"(?<=\d){re.escape(unit)} *$", re.MULTILINE)
    return [ending.sub("", block) if unit else block for block in text]


def _shared_unit(block: str) -> str:
    """The one unit that most of the first cells end in. Cells with another then count as stray words."""
    start = [cell for cell in block.split("\n")[:30] if cell.strip()]
    units = [unit for unit in map(cells.unit, start) if unit]
    return units[0] if 2 * len(units) > len(start) and len(set(units)) == 1 else ""


def _marks_shown(blocks: Blocks) -> set[str]:
    start = blocks[0].split("\n")[:30]
    if sum(map(cells.is_word, start)) > sum(map(cells.is_number, start)):
        return set()
    return {mark for mark in ".," if any(cells.shows_mark(block, mark) for block in blocks)}


def _choose_mark(blocks: Blocks, in_column: set[str], in_file: set[str], separator: str) -> str | None:
    """The column's own numbers decide, then the other columns'. None leaves 1,234 and 1.234 unread."""
    shown = in_column or in_file
    if len(shown) == 1:
        return next(iter(shown))
    # Where nothing hints at decimal commas, a point is a point.
    hinted = shown or separator == ";" or any("," in block for block in blocks)
    return None if hinted else "."


def _column(
    path: Path, name: str, blocks: Blocks, row_numbers: NDArray[np.int64], mark: str | None, strict: bool
) -> Column:
    parts = []
    for block in blocks:
        bare = cells.bare_numbers(block, mark)
        parts.append(cells.numbers(block, mark, strict) if bare is None else bare)
    values = np.concatenate(parts)
    values.flags.writeable = False
    unread = np.isnan(values)
    codes, words = _words(blocks, unread)
    counts = np.bincount(codes[unread], minlength=len(words)).tolist()
    wordy = sum(count for word, count in zip(words, counts, strict=True) if cells.is_word(word))
    missing = sum(count for word, count in zip(words, counts, strict=True) if word.casefold() in cells.MISSING)
    kind: Kind = "text" if 2 * wordy > len(values) - missing else "number"
    if kind == "text" and not unread.all():
        codes, words = _words(blocks, np.ones_like(unread))
    return Column(name, kind, path, row_numbers, values, codes, words)


def _words(blocks: Blocks, wanted: NDArray[np.bool_]) -> tuple[NDArray[np.int32], list[str]]:
    """The distinct texts of the wanted cells, and each cell's place among them."""
    if not wanted.any():
        return np.broadcast_to(np.int32(-1), wanted.shape), []
    codes = np.full(len(wanted), -1, np.int32)
    places: dict[str, int] = {}
    start = 0
    for block in blocks:
        texts = block.split("\n")
        indices = np.flatnonzero(wanted[start : start + len(texts)])
        chosen = [texts[index] for index in indices.tolist()]
        known = {text: places.setdefault(cells.tidy(text), len(places)) for text in dict.fromkeys(chosen)}
        codes[start + indices] = [known[text] for text in chosen]
        start += len(texts)
    return codes, list(places)


def _remarks(name: str, blocks: Blocks, inferred: str | None, shown: set[str]) -> Iterator[str]:
    """Say wherever a number is not simply the digits in its cell."""
    if len(shown) == 2:
        yield f"{quote(name)} has both decimal points and decimal commas."
    for block in blocks if inferred else ():
        if inferred and ("," if inferred == "." else ".") in block and (found := _THOUSANDS[inferred].search(block)):
            value = cells.spell(cells.number(found[1], inferred))
            yield f"{found[1]} in {quote(name)} was read as {value}, as other numbers have '{inferred}' for decimals."
            break
    for signs, remark in _SIGNS.items():
        marked = (
            cell for block in blocks for sign in signs if sign in block for cell in block.split("\n") if sign in cell
        )
        if any(map(cells.is_number, marked)):
            yield remark.format(quote(name))
