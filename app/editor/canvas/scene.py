"""The picture of a graph. Only what is in view is drawn, and with less detail the more there is of it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.canvas import look, node_art, pictures, spotlight, wire_art, wire_labels
from wiregrad.editor.canvas.board import Board, Wire
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.colours import NON_FINITE
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Line, Shape
from wiregrad.graph.node import Port, node_of

# Badges, balloons and the names of ports reach past their node.
_OVERHANG = 90
MOST_SPECKS = 2000
_MOST_MARKS = 50
_SPECKS_MARGIN_PIXELS = 200


class Detail(Enum):
    """With the least zoom, and the most nodes in view, at which each is used."""

    FULL = (0.42, 120)
    PLAIN = (0.16, 400)
    SPECKS = (0.0, float("inf"))


@dataclass
class Scene:
    """Shapes in world coordinates. Whatever runs along the wires goes between the two lists."""

    detail: Detail
    below: list[Shape] = field(default_factory=list)
    above: list[Shape] = field(default_factory=list)
    wires: list[wire_art.WireArt] = field(default_factory=list)
    labels: dict[Wire, Rect] = field(default_factory=dict)
    frames: list[pictures.Frame] = field(default_factory=list)
    """The pictures that are still to be made, and to be laid on top."""


class Sight(NamedTuple):
    """What a scene holds, by index. While that stays the same, panning only slides the picture."""

    detail: Detail
    nodes: list[int]
    wires: list[int]


def sight(board: Board, camera: Camera, density: float = 1, patience: int = 1) -> Sight:
    area, zoom = camera.view.grown(_OVERHANG), camera.zoom * density
    nodes = board.node_indices(area)
    detail = next(level for level in Detail if zoom >= level.value[0] and len(nodes) <= patience * level.value[1])
    if detail is Detail.SPECKS:
        # Well past the edges, to the lines of a coarse grid, or something would come or go at every pixel of a pan.
        cell = _SPECKS_MARGIN_PIXELS / camera.zoom
        area = Rect(*(cell * math.floor(edge / cell + (side > 1)) for side, edge in enumerate(area.grown(cell))))
        return Sight(detail, board.node_indices(area).tolist(), board.wire_indices(area).tolist())
    wires = _nearest_wires(board, board.wire_indices(area), camera, 2 * patience * int(detail.value[1]))
    return Sight(detail, nodes.tolist(), wires.tolist())


def compose(
    board: Board,
    camera: Camera,
    selection: Collection[str] = (),
    lifted: Wire | None = None,
    chosen: tuple[str, Port] | None = None,
    density: float = 1,
    patience: int = 1,
    every_wire: bool = False,
) -> Scene:
    """`lifted` is a wire that the user holds, and so is left out. `chosen` is where a clicked wire ends.

    `density` is in pixels per point. `patience` multiplies the number of nodes that are drawn in detail. Wires
    past the number that are drawn in detail are left out, or with `every_wire` drawn plain.
    """
    (detail, nodes, wires), zoom = sight(board, camera, density, patience), camera.zoom * density
    if detail is Detail.SPECKS:
        return _specks(board, camera, np.array(nodes, np.intp), np.array(wires, np.intp), selection)
    scene = Scene(detail)
    boxes = sorted((board.boxes[board.paths[index]] for index in nodes), key=lambda box: box.path in selection)
    shown = (board.wires[index] for index in wires)
    arts = [wire_art.wire_art(board, wire) for wire in shown if wire != lifted]
    for index in np.setdiff1d(board.wire_indices(camera.view), wires) if every_wire else ():
        scene.below += wire_art.plain(wire_art.wire_art(board, board.wires[index]))
    scene.below += spotlight.glows(board, arts, selection, chosen)
    if detail is Detail.PLAIN:
        scene.below += [shape for art in arts for shape in wire_art.plain(art, 1.5)]
        scene.above = [shape for box in boxes for shape in node_art.plain(board, box, box.path in selection, zoom)]
        return scene
    notes = [note for box in boxes if (note := node_art.note(board, box))]
    scene.wires = arts
    scene.below += [shape for art in arts for shape in wire_art.detailed(art)]
    scene.labels, scene.above = wire_labels.labels(
        board, arts, [box.rect.grown(4) for box in boxes] + [r for r, _ in notes]
    )
    for box in boxes:
        scene.above += node_art.detailed(board, box, box.path in selection, zoom)
    for number, box in enumerate(boxes):
        frame = pictures.frame_of(board, box)
        if frame and not frame.is_quick and not any(frame.rect.meets(later.rect) for later in boxes[number + 1 :]):
            scene.frames.append(frame)
    scene.above += [shape for _, shapes in notes for shape in shapes]
    scene.above += [*spotlight.ring(board), *spotlight.factors(board, chosen), *spotlight.running_sums(boxes)]
    return scene


def _nearest_wires(board: Board, wires: NDArray[np.intp], camera: Camera, most: int) -> NDArray[np.intp]:
    """One node can have thousands of wires. Those that lie mostly in view matter most."""
    if len(wires) <= most:
        return wires
    reach = np.abs(board.wire_ends[wires] - np.tile(camera.view.centre, 2)).sum(axis=1)
    return np.sort(wires[np.argsort(reach, kind="stable")[:most]])


def _specks(
    board: Board, camera: Camera, nodes: NDArray[np.intp], wires: NDArray[np.intp], selection: Collection[str]
) -> Scene:
    scene, pixel = Scene(Detail.SPECKS), 1 / camera.zoom
    kept, _ = _thinned(board.wire_ends[wires], 2 * pixel)
    for index, (x0, y0, x1, y1) in zip(wires[kept], board.wire_ends[wires[kept]].tolist(), strict=True):
        colour, _, _ = wire_art.style(board, wire := board.wires[index], board.carried(wire))
        scene.below.append(Line(((x0, y0), (x1, y1)), colour, pixel))
    kept, cell = _thinned(board.rects[nodes, :2], 2 * pixel)
    for index in nodes[kept]:
        path, rect = board.paths[index], Rect(*board.rects[index].tolist())
        if len(kept) < len(nodes):
            rect = Rect.at((rect.left // cell * cell, rect.top // cell * cell), cell, cell).grown(-cell / 8)
        else:
            rect = Rect.at(rect.corner, max(rect.width, 2 * pixel), max(rect.height, 2 * pixel))
        own = (
            look.shade(board.shading.levels.get(path))
            if board.shading
            else look.node_colour(board.document.nodes[path])
        )
        colour = THEME.selection if path in selection else own
        scene.above.append(Box(rect, colour))
    marks = {node_of(board.document.header.loss or ""): look.LOSS}
    for path, trouble in islice(board.troubles.items(), _MOST_MARKS):
        marks[path] = THEME.error if trouble.is_fault else NON_FINITE
    for path, colour in marks.items():
        if path in board.boxes:
            scene.above.append(Box(board.boxes[path].rect.grown(2 * pixel), colour))
    return scene


def _thinned(points: NDArray[np.float64], cell: float) -> tuple[NDArray[np.intp], float]:
    """The rows to keep, one for each cell of a grid that is coarse enough to leave few; and the size of a cell."""
    kept = np.arange(len(points))
    while len(kept) > MOST_SPECKS:
        cell *= 1.4
        cells = np.floor(points / cell).astype(np.int64)
        keys = cells @ (1_000_003 ** np.arange(points.shape[1], dtype=np.int64))
        kept = np.unique(keys, return_index=True)[1]
    return kept, cell
