"""The colours of the canvas. One that differs between the themes is `themed(dark, light)`; blends keep both."""

from wiregrad.editor.core import figures
from wiregrad.editor.draw.colours import blend, gradient_colour, gradient_level
from wiregrad.editor.draw.theme import THEME as THEME
from wiregrad.editor.draw.theme import Colour, themed
from wiregrad.engine.authoring import catalog
from wiregrad.engine.ir.tuples import Tree
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Node

GRID = blend(THEME.background, THEME.text, 0.04)
SHADOW = themed((0, 0, 0, 70), (30, 40, 70, 28))
NODE_BORDER = blend(THEME.border, THEME.text, 0.08)
IDLE_WIRE = themed((96, 103, 120), (146, 153, 168))
SKIPPED_WIRE = themed((52, 56, 67), (212, 216, 224))
NOTE = themed((62, 56, 32), (255, 246, 194))
NOTE_EDGE = themed((112, 100, 52), (220, 198, 110))
IDLE_HEADER = themed((56, 63, 80), (104, 112, 130))
WARNING_FILL = themed((109, 86, 52), (142, 90, 10))
LOSS: Colour = (198, 66, 88, 255)

_COLD, _WARM, _HOT = (28, 58, 132, 255), (134, 46, 140, 255), (214, 72, 24, 255)
_OTHER: Colour = (84, 94, 116, 255)
_SOURCES: dict[str, Colour] = {"input": (38, 124, 110, 255), "weight": (122, 84, 192, 255), "const": _OTHER}
_STRUCTURE: dict[str, Colour] = {
    "group": (46, 128, 78, 255),
    "recurrent": (176, 84, 48, 255),
    "port": (46, 128, 78, 255),
    "step": (22, 132, 140, 255),
    "memory": (176, 84, 48, 255),
    "output": (132, 116, 36, 255),
    "until": (150, 60, 60, 255),
}
_CATEGORIES: dict[str, Colour] = {
    "Sources": _SOURCES["input"],
    "Data": (28, 128, 132, 255),
    "Arithmetic": (50, 102, 184, 255),
    "Functions": (34, 118, 158, 255),
    "Activations": (170, 102, 38, 255),
    "Reductions": (88, 96, 186, 255),
    "Shape": (96, 118, 62, 255),
    "Losses": (158, 68, 122, 255),
    "Structure": (74, 104, 128, 255),
}


def node_colour(node: Node) -> Colour:
    return _SOURCES.get(node.op) or _STRUCTURE.get(node.op) or _CATEGORIES.get(catalog.op_of(node).category, _OTHER)


def shade(level: float | None) -> Colour:
    """From cold to hot, and dark enough for white text all the way."""
    if level is None:
        return IDLE_HEADER
    return blend(_COLD, _WARM, 2 * level) if level < 0.5 else blend(_WARM, _HOT, 2 * level - 1)


def gradient_ink(grad: Tree[Array]) -> Colour:
    """A wire's colour, fit for text."""
    return blend(gradient_colour(gradient_level(figures.magnitude(grad)), figures.sign(grad)), THEME.text, 0.4)


def entry_colour(entry: catalog.Entry) -> Colour:
    return node_colour(next(node for path, node in entry.nodes().items() if "/" not in path))
