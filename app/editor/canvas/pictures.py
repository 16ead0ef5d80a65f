"""The pictures of tensors on the canvas. Small ones are drawn with their node, and the others on a thread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.boxes import NodeBox
from wiregrad.editor.core import pooling
from wiregrad.editor.core.figures import is_tensor
from wiregrad.editor.core.tensor_views import view_of_lit
from wiregrad.editor.core.tensors import Subject, Tensor, attention_in, subject_of
from wiregrad.editor.draw import tensors
from wiregrad.editor.draw.colours import blend
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Box, Shape, Text, placed
from wiregrad.editor.draw.text import wrapped
from wiregrad.editor.draw.theme import THEME
from wiregrad.engine.authoring import layers, repeating
from wiregrad.engine.run.trace import Flow
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import join

GAP = 8
_MOST_AT_ONCE = 256
_MOST_TILES = 16


@dataclass(frozen=True, eq=False)
class Frame:
    """Where a node shows a value and its gradient, side by side."""

    path: str
    rect: Rect
    subject: Subject
    lit: Array | None

    @property
    def is_quick(self) -> bool:
        value, lowered = self.subject.reading.value, self.subject.lowered
        return value is None or (value.size <= _MOST_AT_ONCE and value.ndim <= 2 and not lowered.given_meanings)

    def shapes(self, zoom: float) -> list[Shape]:
        """About the frame's own corner."""
        reading, width = self.subject.reading, (self.rect.width - GAP) / 2
        left = Rect(0, 0, width, self.rect.height)
        if reading.value is None:
            waiting = str(reading.flow) if reading.flow is Flow.PENDING else "no value"
            return [*_absence(left, waiting), *_absence(left.shifted(width + GAP, 0), str(reading.flow))]
        tensor = Tensor.plain(reading) if self.is_quick else self.subject.tensor()
        half, shapes = _half(tensor, self.lit), list[Shape]()
        for is_gradient, rect in ((False, left), (True, left.shifted(width + GAP, 0))):
            if is_gradient and reading.grad is None:
                shapes += _absence(rect, str(reading.flow))
                continue
            drawing = tensors.draw(replace(half, is_gradient=is_gradient), Rect(0, 0, width * zoom, rect.height * zoom))
            shapes += [placed(shape, rect.corner, 1 / zoom) for shape in drawing.shapes]
        return shapes


def shown_source(board: Board, box: NodeBox) -> str:
    """A node shows the first output that the loss depends on, or what it is given. Attention comes first."""
    block = repeating.block_of(board.document, box.path)
    if layers.layer_of(board.document.nodes[block]) and (attention := attention_in(board.document, block)):
        return attention[0]
    used = (source for source, each in zip(box.outputs, box.readings, strict=False) if each.flow is not Flow.NO_PATH)
    return join(board.scope, next(used, box.outputs[0]) if box.outputs else box.node.inputs.get(0) or "")


def frame_of(board: Board, box: NodeBox) -> Frame | None:
    if not (rect := box.picture):
        return None
    source = shown_source(board, box)
    reading = board.trace.node(source, board.times) if box.has_body else box.reading
    if reading.value is not None and not is_tensor(reading.value):
        return None
    lit = board.lit.get(source)
    lit = lit if lit is not None and lit.shape == np.shape(reading.value) else None
    return Frame(box.path, rect, subject_of(board.document, board.trace, source, reading, board.example), lit)


def _half(tensor: Tensor, lit: Array | None) -> tensors.Half:
    """Where nothing says which slice matters, all are laid over one another, so that no outlier is lost."""
    if tensor.value.ndim > 2 and not any(tensor.axes):
        value, grad = (None if array is None else pooling.as_matrix(array) for array in (tensor.value, tensor.grad))
        assert value is not None
        tensor, lit = Tensor(value, grad, (None, None)), None if lit is None else pooling.as_matrix(lit.astype(np.int8))
    return tensors.Half(tensor, view_of_lit(tensor, lit), lit=lit, most_tiles=_MOST_TILES)


def _absence(rect: Rect, words: str) -> list[Shape]:
    (x, y), lines = rect.centre, wrapped(words, 13, rect.width - 2, 3)
    texts = (
        Text((x, y + 13 * (n - len(lines) / 2 + 0.5)), line, 13, THEME.faint, CENTRE) for n, line in enumerate(lines)
    )
    return [Box(rect, blend(THEME.raised, THEME.field, 0.5), 3), *texts]


def developed(frames: Sequence[Frame], zoom: float) -> dict[str, list[Shape]]:
    return {frame.path: frame.shapes(zoom) for frame in frames}


def in_place(frames: Sequence[Frame], pictures: dict[str, list[Shape]]) -> list[Shape]:
    return [placed(shape, frame.rect.corner) for frame in frames for shape in pictures.get(frame.path, ())]
