"""The named colours, each with a dark and a light form.

Code that describes a picture never asks which theme is on. Whatever finally draws a colour passes it through `shown`.
"""

from dataclasses import dataclass
from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int, int]

CLEAR: Colour = (0, 0, 0, 0)

_current = "dark"


class Themed(tuple[int, int, int, int]):
    """The dark theme's colour, which also knows the light theme's."""

    light: Colour


def themed(dark: tuple[int, ...], light: tuple[int, ...]) -> Colour:
    """Red, green, blue and, unless it is opaque, alpha."""
    colour = Themed(_rgba(*dark))
    colour.light = _rgba(*light)
    return colour


def _rgba(red: int, green: int, blue: int, alpha: int = 255) -> Colour:
    return red, green, blue, alpha


def in_light(colour: Colour) -> Colour:
    return colour.light if isinstance(colour, Themed) else colour


def shown(colour: Colour) -> Colour:
    """The form of a colour under the theme that is on."""
    return in_light(colour) if _current == "light" else _rgba(*colour)


def current() -> str:
    return _current


def use(name: str) -> None:
    global _current
    _current = name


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
    """The accent, fit for text and thin lines."""
    selection: Colour
    good: Colour
    warning: Colour
    error: Colour
    error_fill: Colour
    alarm: Colour
    """Behind the status bar while it shows an error."""
    veil: Colour
    """Over the window while a dialog is open."""


THEME = Theme(
    background=themed((20, 22, 27), (250, 250, 252)),
    bar=themed((23, 25, 32), (229, 232, 238)),
    panel=themed((28, 31, 39), (240, 242, 246)),
    raised=themed((36, 40, 51), (255, 255, 255)),
    field=themed((17, 19, 24), (226, 230, 238)),
    control=themed((48, 54, 68), (213, 218, 229)),
    hovered=themed((61, 69, 87), (197, 204, 219)),
    pressed=themed((74, 84, 106), (176, 186, 206)),
    border=themed((52, 58, 73), (198, 204, 216)),
    text=themed((228, 232, 240), (24, 28, 38)),
    muted=themed((154, 163, 181), (76, 85, 103)),
    faint=themed((110, 119, 138), (112, 120, 138)),
    accent=(52, 105, 190, 255),
    accent_hovered=(68, 125, 214, 255),
    on_accent=(255, 255, 255, 255),
    link=themed((112, 170, 255), (20, 84, 180)),
    selection=themed((255, 209, 102), (150, 84, 0)),
    good=themed((104, 204, 164), (12, 108, 72)),
    warning=themed((255, 190, 92), (142, 80, 0)),
    error=themed((255, 128, 134), (180, 28, 44)),
    error_fill=themed((122, 36, 48), (176, 40, 56)),
    alarm=themed((92, 26, 36), (255, 216, 218)),
    veil=themed((8, 9, 12, 160), (60, 66, 80, 110)),
)
