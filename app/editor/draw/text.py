"""Text measured from the bundled font, so that a scene needs no window."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, TypeAlias

from PIL import ImageFont

from wiregrad import assets

Face: TypeAlias = Literal["sans", "italic", "mono"]
_FONTS = {"sans": "DejaVuSans", "italic": "DejaVuSerif-Italic", "mono": "DejaVuSansMono"}
EM, BASELINE = 0.859, 0.297
"""The font's size, and how far its baseline lies below the middle of a line, as shares of the line's height."""
_MEASURING_SIZE = 1000
_LONGEST_TEXT = 2000


@lru_cache(64)
def font(bold: bool, size: float = _MEASURING_SIZE, face: Face = "sans") -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(bold, face), size, layout_engine=ImageFont.Layout.BASIC)


def font_file(bold: bool, face: Face = "sans") -> Path:
    """Only the sans face has a bold form."""
    return assets.FOLDER / "fonts" / f"{'DejaVuSans-Bold' if bold else _FONTS[face]}.ttf"


@cache
def _advance(character: str, bold: bool, face: Face = "sans") -> float:
    return font(bold, face=face).getlength(character) / _MEASURING_SIZE * EM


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
