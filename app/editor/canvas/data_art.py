"""The face of a dataset node."""

from collections.abc import Iterator
from pathlib import PurePath

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.boxes import FOOTER_HEIGHT, NodeBox
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.canvas.structure_art import ports_face
from wiregrad.editor.core.data_status import summary
from wiregrad.editor.core.tensor_views import views_of
from wiregrad.editor.core.tensors import Subject, subject_of
from wiregrad.editor.draw import tensors
from wiregrad.editor.draw.datasets import target_text, thumbnail
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Shape, Text, placed
from wiregrad.editor.draw.text import clipped


def data_face(board: Board, box: NodeBox, zoom: float) -> Iterator[Shape]:
    """Points in a plane are shown all together. Of other data it shows the example that the pictures follow."""
    rect, dataset = box.rect, board.trace.dataset(box.path)
    side = rect.bottom - FOOTER_HEIGHT - box.header.bottom - 8
    picture = Rect.at((rect.left + 8, box.header.bottom + 7), side, side)
    if dataset:
        subject = subject_of(board.document, board.trace, f"{box.path}.x", box.reading, board.example)
        tensor = subject.tensor() if box.reading.value is not None and subject.batch else None
        if tensor and tensor.rows_of and (dataset.image_shape or dataset.is_sequence):
            # The data has a gradient only when the user asks what a number depends on.
            half = tensors.Half(tensor, views_of(tensor)[0], tensor.grad is not None, board.lit.get(subject.source))
            drawing = tensors.draw(half, Rect(0, 0, side * zoom, side * zoom))
            yield from (placed(shape, picture.corner, 1 / zoom) for shape in drawing.shapes)
        else:
            yield from thumbnail(dataset, picture)
        for line, words in enumerate(_about(subject) if tensor and tensor.rows_of else ()):
            at = rect.right - 11, picture.bottom - 24 + 16 * line
            yield Text(at, clipped(words, 14, rect.right - picture.right - 16), 14, THEME.text, RIGHT)
        facts = clipped(summary(dataset), 13, rect.width - 12)
        yield Text((rect.centre[0], rect.bottom - FOOTER_HEIGHT / 2), facts, 13, THEME.muted, CENTRE)
    else:
        yield Box(picture, THEME.field, 4)
        yield Text(picture.centre, "no rows", 13, THEME.faint, CENTRE)
    yield from ports_face(board, box)


def _about(subject: Subject) -> list[str]:
    assert subject.batch
    (dataset, _, y), example = subject.batch, subject.example
    if dataset.is_sequence:
        return [example.title]
    return [example.title, f"{'y =' if example.is_row else 'taken as'} {target_text(dataset, y[example.row % len(y)])}"]


def source_title(box: NodeBox, room: float) -> str:
    return clipped(PurePath(str(box.node.settings.get("source", ""))).name, 15, room)
