"""The colours of the panels and their text."""

from dataclasses import dataclass
from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int, int]

CLEAR: Colour = (0, 0, 0, 0)


@dataclass(frozen=True)
class Theme:
    background: Colour
    """Behind the graph and the plots."""
    bar: Colour
    panel: Colour
    raised: Colour
    """Cards, menus and dialogs."""
    field: Colour
    control: Colour
    hovered: Colour
    pressed: Colour
    border: Colour
    text: Colour
    muted: Colour
    faint: Colour
    accent: Colour
    accent_hovered: Colour
    on_accent: Colour
    link: Colour
    """The accent, light enough for text and thin lines."""
    selection: Colour
    good: Colour
    warning: Colour
    error: Colour
    error_fill: Colour
    veil: Colour
    """Over the window while a dialog is open."""


DARK = Theme(
    background=(20, 22, 27, 255),
    bar=(23, 25, 32, 255),
    panel=(28, 31, 39, 255),
    raised=(36, 40, 51, 255),
    field=(17, 19, 24, 255),
    control=(48, 54, 68, 255),
    hovered=(61, 69, 87, 255),
    pressed=(74, 84, 106, 255),
    border=(52, 58, 73, 255),
    text=(228, 232, 240, 255),
    muted=(154, 163, 181, 255),
    faint=(110, 119, 138, 255),
    accent=(52, 105, 190, 255),
    accent_hovered=(68, 125, 214, 255),
    on_accent=(255, 255, 255, 255),
    link=(112, 170, 255, 255),
    selection=(255, 209, 102, 255),
    good=(104, 204, 164, 255),
    warning=(255, 190, 92, 255),
    error=(255, 128, 134, 255),
    error_fill=(122, 36, 48, 255),
    veil=(8, 9, 12, 160),
)
