"""Text measured from the bundled font, so that a scene needs no window."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wiregrad import assets

Face: TypeAlias = Literal["sans", "italic", "mono"]
_FONTS = {"sans": "DejaVuSans", "italic": "DejaVuSerif-Italic", "mono": "DejaVuSansMono"}
EM, BASELINE = 0.859, 0.297
"""The font's size, and how far its baseline lies below the middle of a line, as shares of the line's height."""
_LONGEST_TEXT = 2000


def font_file(bold: bool, face: Face = "sans") -> Path:
    """Only the sans face has a bold form."""
    return assets.FOLDER / "fonts" / f"{'DejaVuSans-Bold' if bold else _FONTS[face]}.ttf"


@cache
def _widths(font: str) -> NDArray[np.uint16]:
    """By character, in 2,048ths of the font's size. A browser has no library to measure with."""
    with np.load(assets.FOLDER / "fonts" / "widths.npz") as tables:
        return np.asarray(tables[font])


@cache
def _advance(character: str, bold: bool, face: Face = "sans") -> float:
    return int(_widths(font_file(bold, face).stem)[min(ord(character), 0xFFFF)]) / 2048 * EM


@lru_cache(4096)
def text_width(text: str, size: float, bold: bool = False, face: Face = "sans") -> float:
    return size * sum(_advance(character, bold, face) for character in text)


@lru_cache(4096)
def clipped(text: str, size: float, width: float, bold: bool = False) -> str:
    """One line that fits the width, with an ellipsis where it was cut."""
    line = " ".join(text[:_LONGEST_TEXT].split())
    if text_width(line, size, bold) <= width:
        return line
    return line[: _fitting(line, size, width - text_width("…", size, bold), bold)].rstrip() + "…"


@lru_cache(256)
def wrapped(text: str, size: float, width: float, most_lines: int) -> tuple[str, ...]:
    lines: list[str] = []
    rest = " ".join(text[:_LONGEST_TEXT].split())
    while len(lines) < most_lines - 1 and (count := max(1, _fitting(rest, size, width, False))) < len(rest):
        cut = space if (space := rest.rfind(" ", 0, count + 1)) > 0 else count
        lines.append(rest[:cut])
        rest = rest[cut:].lstrip()
    return (*lines, clipped(rest, size, width))


def _fitting(text: str, size: float, width: float, bold: bool) -> int:
    """How many characters fit."""
    for count, character in enumerate(text):
        width -= size * _advance(character, bold)
        if width < 0:
            return count
    return len(text)
