"""Where the parts of the window lie during a presentation."""

from typing import TypeAlias

Place: TypeAlias = tuple[int, int, int, int]
"""Left, top, width and height."""


def presented(
    usual: dict[str, Place], width: int, height: int, explains: bool, complains: bool, lesson: int
) -> dict[str, Place]:
    """The canvas, its bars and an open lesson; the side while it explains, and the status bar for an error."""
    places = {name: (left, top, across, 0) for name, (left, top, across, _) in usual.items()}
    top = usual["canvas"][1]
    if complains:
        height -= usual["status"][3]
        places["status"] = (0, height, width, usual["status"][3])
    if explains:
        side = max(usual["side"][2], width * 30 // 100)
        width -= side + 1
        places["side"] = (width + 1, top, side, height - top)
    bars = [name for name, place in usual.items() if name != "canvas" and place[::2] == usual["canvas"][::2]]
    for name in sorted(bars, key=lambda name: -usual[name][1]):
        height -= usual[name][3]
        places[name] = (0, height, width, usual[name][3])
    if lesson:
        places["lesson"] = (0, top, lesson, height - top - 1)
    left = lesson + bool(lesson)
    return places | {"canvas": (left, top, width - left, height - top)}
