"""An embedding as labelled points, along the two directions in which its vectors vary most."""

import numpy as np

from wiregrad.editor.core.run.gallery import on_a_plane
from wiregrad.editor.draw.colours import NORM, ZERO, faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Disc, Line, Shape, Text
from wiregrad.editor.draw.tensors.half import Drawing, Half, Patch
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import THEME

_MOST_POINTS = 300
_LONGEST_STROKE = 0.2
"""As a share of the picture."""


def points(half: Half, rect: Rect) -> Drawing:
    """The gradient is a stroke from each point. One whose name would cover another is a dot."""
    whole = half.view.planes(half.tensor, half.tensor.value)[0]
    table = np.nan_to_num(whole[:_MOST_POINTS].astype(float), posinf=0, neginf=0)
    table /= np.abs(table).max() or 1
    size, names = 11 if rect.width < 200 else 15, half.names(half.view.rows)
    plot, flat = rect.grown(-size * 0.7), on_a_plane(table, table)
    spans = np.ptp(flat, axis=0)
    stretch = np.where(spans > 0, [plot.width, -plot.height] / np.where(spans > 0, spans, 1), 0)
    places = (flat - (flat.min(axis=0) + spans / 2)) * stretch + plot.centre
    shapes: list[Shape] = [Box(rect, ZERO, 3)]
    if half.is_gradient:
        strokes = (on_a_plane(table + half.planes[0, :_MOST_POINTS] / (half.peak or 1), table) - flat) * stretch
        strokes *= _LONGEST_STROKE * min(rect.width, rect.height) / (np.abs(strokes).max() or 1)
        ends = np.clip(places + strokes, rect[:2], rect[2:])
        shapes += [Line(((a, b), (c, d)), NORM, 1.5) for a, b, c, d in np.hstack([places, ends]).tolist()]
    taken: list[Rect] = []
    patches = []
    for row, (x, y) in enumerate(places.tolist()):
        name = names[row] if names else str(row)
        is_dim = half.lit_planes is not None and not half.lit_planes[0, row].any()
        ink = faded(THEME.muted if half.is_gradient else THEME.text, 70 if is_dim else 255)
        label = Rect.about((x, y), text_width(name, size) + 1, size * 0.8)
        if rect.contains(label) and not any(map(label.meets, taken)):
            taken.append(label)
            shapes.append(Text((x, y), name, size, ink, CENTRE))
        else:
            shapes.append(Disc((x, y), 1.5, ink))
        patches.append(Patch(label, (0, row, 0)))
    return Drawing(shapes, patches, f"first {_MOST_POINTS} of {len(whole):,}" * (len(whole) > _MOST_POINTS))
