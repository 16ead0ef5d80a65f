"""How a node is drawn."""

import math
from collections.abc import Iterator

import numpy as np

from wiregrad.editor.canvas import data_art, look, note_art, pictures, readouts, structure_art
from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.boxes import CAPTION_HEIGHT, HEADER_HEIGHT, Face, NodeBox, output_name
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.core import figures, pooling
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.draw.colours import NON_FINITE, blend, faded
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Disc, Shape, Text, Triangle, placed
from wiregrad.editor.draw.text import clipped, text_width, wrapped
from wiregrad.editor.draw.theme import CLEAR, Colour
from wiregrad.engine.authoring import catalog
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.trace import Flow
from wiregrad.graph.node import COPIES, display_name, scope_of
from wiregrad.graph.training_settings import FROZEN, LOSS, can_be_trained, inherited

RADIUS = 7
_NOTE_WIDTH = 190
_BOUNDARY_BADGES = {"port": "→ PORT", "step": "▸ STEP", "memory": "↻ MEMORY", "output": "OUTPUT →", "until": "■ UNTIL"}


def detailed(board: Board, box: NodeBox, selected: bool, zoom: float) -> Iterator[Shape]:
    rect = box.rect
    if box.face is Face.NOTE:
        yield from note_art.draw(box.node, rect, selected)
        return
    colour = _colour(board, box)
    yield Box(rect.shifted(0, 4).grown(1), look.SHADOW, RADIUS + 2)
    for depth in (8, 4) if box.has_body else ():
        # Cards behind it say that there is more inside.
        yield Box(rect.grown(-depth).shifted(0, 2 * depth), blend(colour, THEME.background, 0.3 + depth / 25), RADIUS)
    yield from _badge(board, box, colour)
    yield Box(rect, THEME.raised, RADIUS)
    yield Box(box.header, colour, RADIUS)
    yield Box(rect._replace(top=rect.top + HEADER_HEIGHT / 2, bottom=rect.top + HEADER_HEIGHT), colour)
    yield from _header(board, box)
    yield from _face(board, box, zoom)
    yield from _picture(board, box, zoom)
    if _is_greyed(board, box):
        # The header is grey already, and must stay legible: a class is asked what that node will be.
        yield Box(rect._replace(top=box.header.bottom), faded(THEME.background, 130), RADIUS)
    edge = _edge_colour(board, box, selected)
    yield Box(rect, CLEAR, RADIUS, edge or look.NODE_BORDER, 2 if edge else 1)
    yield from _ports(box, THEME.faint if _is_greyed(board, box) else THEME.text)


def plain(board: Board, box: NodeBox, selected: bool, zoom: float) -> Iterator[Shape]:
    """For a distance: a coloured box with its name and value in large type."""
    rect, value = box.rect, box.reading.value
    if box.face is Face.NOTE:
        yield from note_art.draw(box.node, rect, selected)
        return
    colour = _colour(board, box)
    yield Box(rect, blend(colour, look.IDLE_HEADER, 0.2), RADIUS, _edge_colour(board, box, selected) or CLEAR, 2 / zoom)
    x, y = rect.centre
    name = clipped(display_name(box.path, box.node), 30, rect.width - 8)
    yield Text((x, y - 16), name, 30, faded(THEME.on_accent, 130 if _is_greyed(board, box) else 255), CENTRE)
    if value is not None:
        text = board.shading.words.get(box.path, "") if board.shading else figures.brief(value)
        text = text or "–"
        size = max(18, min(28, (rect.width - 8) / text_width(text, 1)))
        yield Text((x, y + 17), clipped(text, size, rect.width - 7), size, faded(THEME.on_accent, 200), CENTRE)


def note(board: Board, box: NodeBox) -> tuple[Rect, list[Shape]] | None:
    """What is wrong with a node, in a balloon beneath it."""
    message = readouts.trouble(board, box.path)
    if not message:
        return None
    lines = wrapped(message, 13, _NOTE_WIDTH, 5)
    width = max(text_width(line, 13) for line in lines) + 16
    x, top = box.rect.centre[0], box.rect.bottom + 8
    rect = Rect.at((x - width / 2, top), width, 16 * len(lines) + 8)
    fill = THEME.error_fill if board.troubles[box.path].is_fault else look.WARNING_FILL
    shapes: list[Shape] = [Triangle(((x, top - 6), (x + 7, top + 1), (x - 7, top + 1)), fill), Box(rect, fill, 5)]
    shapes += [Text((x, top + 12 + 16 * row), line, 13, THEME.on_accent, CENTRE) for row, line in enumerate(lines)]
    return rect, shapes


def _face(board: Board, box: NodeBox, zoom: float) -> Iterator[Shape]:
    match box.face:
        case Face.SCALAR:
            return _scalar_body(board, box)
        case Face.TENSOR:
            return _tensor_body(board, box)
        case Face.TUPLE:
            return structure_art.tuple_face(box)
        case Face.TEXT:
            return structure_art.text_face(box)
        case Face.DATA:
            return data_art.data_face(board, box, zoom)
        case _:
            return structure_art.ports_face(board, box)


def _is_greyed(board: Board, box: NodeBox) -> bool:
    return box.is_skipped and box.path not in board.troubles


def _colour(board: Board, box: NodeBox) -> Colour:
    if board.shading:
        return look.shade(board.shading.levels.get(box.path))
    if board.is_loss(box):
        return look.LOSS
    return look.IDLE_HEADER if _is_greyed(board, box) else look.node_colour(box.node)


def _edge_colour(board: Board, box: NodeBox, selected: bool) -> Colour | None:
    if selected:
        return THEME.selection
    if readouts.trouble(board, box.path):
        trouble = board.troubles[box.path]
        return THEME.error if trouble.is_fault else THEME.warning if trouble.is_warning else NON_FINITE
    return look.LOSS if board.is_loss(box) else None


def badge_text(board: Board, box: NodeBox) -> str:
    loss = f"◎ LOSS {output_name(board.document.header.loss or '')}".strip()
    role = _BOUNDARY_BADGES.get(box.node.op, "")
    is_frozen = can_be_trained(box.node) and inherited(board.document.nodes, box.path, FROZEN) is True
    follows = box.node.settings.get(LOSS) if can_be_trained(box.node) else None
    marks = {loss: board.is_loss(box), "❄ FROZEN": is_frozen, role: bool(role)}
    marks[f"TRAINS ON {clipped(str(follows), 12, 90, True)}"] = bool(follows) and not is_frozen
    if board.shading and box.path in board.shading.words:
        marks[board.shading.words[box.path]] = True
    return "  ".join(mark for mark, applies in marks.items() if applies)


def _badge(board: Board, box: NodeBox, colour: Colour) -> Iterator[Shape]:
    if text := badge_text(board, box):
        rect = Rect.at((box.rect.left + 8, box.rect.top - 17), text_width(text, 12, True) + 14, 22)
        yield Box(rect, colour if box.node.op in _BOUNDARY_BADGES or board.is_loss(box) else look.IDLE_HEADER, 5)
        yield Text((rect.centre[0], rect.top + 9), text, 12, THEME.on_accent, CENTRE, bold=True)


def _header(board: Board, box: NodeBox) -> Iterator[Shape]:
    op, rect = catalog.op_of(box.node), box.rect
    y = rect.top + HEADER_HEIGHT / 2
    room = rect.width - 18
    name = display_name(box.path, box.node)[:200]
    size = next((size for size in (17, 16, 15) if text_width(name, size, True) <= room), 14)
    name = clipped(name, size, room, True)
    yield Text((rect.left + 9, y), name, size, THEME.on_accent, bold=True)
    room -= text_width(name, size, True) + 8
    if box.face is Face.TENSOR:
        value = box.reading.value
        choices = [] if value is None else [shape_text(value.shape), f"{value.ndim}-d"]
    elif box.face is Face.DATA:
        choices = [data_art.source_title(box, room)]
    elif box.node.op in _BOUNDARY_BADGES:
        choices = []
    elif box.face is not Face.SCALAR:
        choices = ["tuple"] if box.face is Face.TUPLE else [op.title] * (COPIES not in box.node.settings) + [op.symbol]
    else:
        choices = [readouts.formula(board, box), op.symbol, op.title] if box.inputs else [op.title.lower()]
    if kind := next(
        (text for text in choices if text and text.lower() != name.lower() and text_width(text, 15) <= room), ""
    ):
        yield Text((rect.right - 9, y), kind, 15, faded(THEME.on_accent, 220), RIGHT)


def _scalar_body(board: Board, box: NodeBox) -> Iterator[Shape]:
    reading, x, top = box.reading, box.rect.centre[0], box.rect.top + HEADER_HEIGHT
    if (field := box.number_field) and not board.is_figure:
        y = field.centre[1]
        yield Box(field, THEME.field, 5)
        for tip, base in ((field.left + 5, field.left + 10), (field.right - 5, field.right - 10)):
            yield Triangle(((tip, y), (base, y - 4), (base, y + 4)), THEME.faint)
    value = box.node.value if reading.value is None or (field and board.is_stale) else reading.value
    if value is None:
        word = str(reading.flow) if reading.state == "skipped" else "no value"
        yield Text((x, top + 25), word, 14, THEME.faint, CENTRE)
        return
    colour = THEME.text if math.isfinite(float(value)) else THEME.warning
    text = format_number(float(value))
    yield Text((x, top + 17), text, min(22, (box.rect.width - 48) / text_width(text, 1)), colour, CENTRE)
    if reading.grad is None:
        yield Text(
            (x, top + 39), "no grad yet" if reading.flow is Flow.PENDING else str(reading.flow), 14, THEME.faint, CENTRE
        )
        return
    word, number = _gradient_word(board, box), figures.gradient_text(reading)
    left = x - (text_width(word + " ", 13) + text_width(number, 17)) / 2
    yield Text((left, top + 39), word, 13, THEME.muted)
    yield Text((left + text_width(word + " ", 13), top + 39), number, 17, look.gradient_ink(reading.grad))


def _gradient_word(board: Board, box: NodeBox) -> str:
    """Only the whole gradient is called grad. A weight in a loop gets a part of it at each time step."""
    if box.reading.is_tangent:
        return "tangent"
    if box.reading.flow is Flow.PARTIAL:
        return "so far"
    return "part" if board.times and box.node.traits.trains else "grad"


def _tensor_body(board: Board, box: NodeBox) -> Iterator[Shape]:
    rect, op = box.rect, catalog.op_of(box.node)
    room = rect.width - 24
    line = readouts.formula(board, box) if box.inputs else op.title.lower()
    line = readouts.role(board, box) or line
    line = line if line and text_width(line, 14) <= room else clipped(op.title, 14, room)
    yield Text((rect.centre[0], rect.top + HEADER_HEIGHT + 12), line, 14, THEME.text, CENTRE)


def _picture(board: Board, box: NodeBox, zoom: float) -> Iterator[Shape]:
    """Its captions, and the picture itself if that is quick to make."""
    if not (frame := pictures.frame_of(board, box)):
        return
    rect, reading = frame.rect, frame.subject.reading
    if frame.is_quick:
        yield from (placed(shape, rect.corner) for shape in frame.shapes(zoom))
    reach, y = (rect.width - pictures.GAP) / 4, rect.bottom + CAPTION_HEIGHT / 2
    caption = "value" if scope_of(frame.subject.source) == board.scope else "attention"
    if pooling.overlaid_count(np.shape(reading.value)) > 1 and not any(frame.subject.axes):
        caption = "peaks"
    yield Text((rect.left + reach, y), caption, 13, THEME.muted, CENTRE)
    if reading.grad is None:
        caption = "gradient" if reading.flow in (Flow.PENDING, Flow.HIDDEN) else "no grad"
        yield Text((rect.right - reach, y), "tangent" if reading.is_tangent else caption, 13, THEME.faint, CENTRE)
    else:
        word = _gradient_word(board, box)
        caption = figures.share_text(reading.grad, word=word) if word == "part" else figures.gradient_text(reading)
        yield Text((rect.right - reach, y), caption, 13, look.gradient_ink(reading.grad), CENTRE)


def _ports(box: NodeBox, colour: Colour) -> Iterator[Shape]:
    for port, name in box.inputs.items():
        x, y = box.input_point(port)
        yield Disc((x, y), 6, THEME.background)
        yield Disc((x, y), 4.5, colour)
        if box.node.inputs.get(port) is None:
            yield Disc((x, y), 3, THEME.background)
            if box.face is not Face.PORTS and box.node.op != "pack":
                yield Text((x - 10, y), clipped(name, 13, 80), 13, THEME.muted, RIGHT)
    for source in box.outputs:
        x, y = box.output_point(source)
        yield Disc((x, y), 6, THEME.background)
        yield Disc((x, y), 4.5, colour)
        if box.face not in (Face.PORTS, Face.DATA) and (name := output_name(source)):
            yield Text((x + 9, y - 9), clipped(name, 12, 80), 12, THEME.muted)
