"""The face of a dataset node."""

from collections.abc import Iterator
from pathlib import PurePath

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.boxes import FOOTER_HEIGHT, NodeBox
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.structure_art import ports_face
from wiregrad.editor.core.data_status import summary
from wiregrad.editor.draw.datasets import thumbnail
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Shape, Text
from wiregrad.editor.draw.text import clipped


def data_face(board: Board, box: NodeBox) -> Iterator[Shape]:
    rect, dataset = box.rect, board.trace.dataset(box.path)
    side = rect.bottom - FOOTER_HEIGHT - box.header.bottom - 8
    picture = Rect.at((rect.left + 8, box.header.bottom + 7), side, side)
    if dataset:
        yield from thumbnail(dataset, picture)
        facts = clipped(summary(dataset), 13, rect.width - 12)
        yield Text((rect.centre[0], rect.bottom - FOOTER_HEIGHT / 2), facts, 13, THEME.muted, CENTRE)
    else:
        yield Box(picture, THEME.field, 4)
        yield Text(picture.centre, "no rows", 13, THEME.faint, CENTRE)
    yield from ports_face(board, box)


def source_title(box: NodeBox, room: float) -> str:
    return clipped(PurePath(str(box.node.settings.get("source", ""))).name, 15, room)
