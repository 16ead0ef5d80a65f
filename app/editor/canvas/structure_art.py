"""The faces of groups, loops, branches, tuples and text."""

from collections.abc import Iterator

from wiregrad.editor.canvas import look, readouts
from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.boxes import (
    FOOTER_HEIGHT,
    LINE_HEIGHT,
    MOST_LINES,
    PICTURE_BAND,
    PORT_NAME_SIZE,
    PORT_PITCH,
    READOUT_WIDTH,
    SUMMARY_HEIGHT,
    WIDEST_PORT_NAME,
    NodeBox,
    output_name,
)
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.core import figures
from wiregrad.editor.draw.colours import faded
from wiregrad.editor.draw.shapes import CENTRE, RIGHT, Box, Line, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width, wrapped
from wiregrad.engine.authoring import catalog
from wiregrad.engine.run.trace import Flow
from wiregrad.graph.errors import counted


def ports_face(board: Board, box: NodeBox) -> Iterator[Shape]:
    """Inputs by name on the left; outputs on the right, each with its value or shape."""
    rect = box.rect
    for port, name in box.inputs.items():
        y, is_wired = box.input_point(port)[1], box.node.inputs.get(port) is not None
        is_read = is_wired and board.trace.wire(box.path, port, board.times).flow is not Flow.SKIPPED
        name = clipped(name, PORT_NAME_SIZE, WIDEST_PORT_NAME)
        if box.node.op == "if" and port != 0 and is_read:
            width = text_width(name, PORT_NAME_SIZE) + 14
            yield Box(rect._replace(top=y - 10, right=rect.left + 4 + width, bottom=y + 10), faded(THEME.good, 70), 5)
        yield Text((rect.left + 11, y), name, PORT_NAME_SIZE, THEME.text if is_read else THEME.faint)
    names_width = min(WIDEST_PORT_NAME, max((text_width(n, PORT_NAME_SIZE) for n in box.inputs.values()), default=0))
    for source, reading in zip(box.outputs, box.readings, strict=False):
        x, y = rect.right - 11, box.output_point(source)[1]
        if name := clipped(output_name(source), PORT_NAME_SIZE, WIDEST_PORT_NAME):
            yield Text((x, y), name, PORT_NAME_SIZE, THEME.text, RIGHT)
            x -= text_width(name, PORT_NAME_SIZE) + 7
        if reading.value is not None:
            text = (figures.member_brief if box.node.op == "unpack" else figures.brief)(reading.value)
            room = max(READOUT_WIDTH, x - rect.left - names_width - 22)
            size = max(11, min(15 if name else 20, room / text_width(text, 1)))
            yield Text((x, y), clipped(text, size, room + 1), size, THEME.link, RIGHT)
    if box.has_body:
        top = rect.bottom - FOOTER_HEIGHT
        if summary := clipped(readouts.summary(board, box), 14, rect.width - 12):
            above = top - PICTURE_BAND * box.shows_tensor
            yield Text((rect.centre[0], above - SUMMARY_HEIGHT / 2 - 4), summary, 14, THEME.text, CENTRE)
        yield Line(((rect.left, top), (rect.right, top)), look.NODE_BORDER)
        contents = clipped(readouts.contents(board, box), 13, rect.width - 12)
        yield Text((rect.centre[0], top + FOOTER_HEIGHT / 2), contents, 13, THEME.muted, CENTRE)


def tuple_face(box: NodeBox) -> Iterator[Shape]:
    rect, members, top = box.rect, box.reading.value, box.header.bottom + 14
    if members is None:
        yield Text((rect.centre[0], top), str(box.reading.flow), 14, THEME.faint, CENTRE)
        return
    shown = members if len(members) <= MOST_LINES else members[: MOST_LINES - 1]
    for row, member in enumerate(shown):
        y = top + PORT_PITCH * row
        yield Text((rect.left + 12, y), f"[{row}]", 13, THEME.muted)
        yield Text((rect.left + 38, y), clipped(figures.member_brief(member), 15, rect.width - 48), 15, THEME.text)
    if len(shown) < len(members) or not members:
        rest = f"and {counted(len(members) - len(shown), 'other')}" if members else "empty"
        yield Text((rect.centre[0], top + PORT_PITCH * len(shown)), rest, 13, THEME.muted, CENTRE)
    grad = box.reading.grad
    caption = str(box.reading.flow) if grad is None else figures.gradient_text(box.reading)
    ink = THEME.faint if grad is None else look.gradient_ink(grad)
    yield Text((rect.centre[0], rect.bottom - 14), caption, 14, ink, CENTRE)


def text_face(box: NodeBox) -> Iterator[Shape]:
    sheet, value = box.rect._replace(top=box.header.bottom).grown(-4), box.reading.value
    yield Box(sheet, THEME.field, 4)
    text = None if value is None else catalog.text_of(box.node, value)
    if not text:
        yield Text(sheet.centre, "no text", 14, THEME.faint, CENTRE)
        return
    for row, line in enumerate(wrapped(text.replace("\n", "↵ "), 17, sheet.width - 16, MOST_LINES)):
        yield Text((sheet.left + 9, sheet.top + 12 + LINE_HEIGHT * row), line, 17, THEME.text)
