"""The card that explains what the pointer rests on."""

from collections.abc import Iterator
from typing import NamedTuple

from wiregrad.editor.canvas import look, readouts
from wiregrad.editor.canvas.board import Board, Wire
from wiregrad.editor.canvas.boxes import Face, output_name
from wiregrad.editor.canvas.hits import Hit, OnInput, OnNumber, OnOutput
from wiregrad.editor.canvas.look import THEME
from wiregrad.editor.core import figures
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Box, Shape, Text
from wiregrad.editor.draw.text import clipped, text_width, wrapped
from wiregrad.editor.draw.theme import Colour
from wiregrad.engine.authoring import catalog
from wiregrad.engine.run.trace import Flow, Reading
from wiregrad.engine.teaching.names import source_name
from wiregrad.graph.node import Point

_TEXT_WIDTH, _KEY_WIDTH, _LINE, _PADDING = 300, 66, 19, 11
_MOST_OUTPUTS = 6


class Card(NamedTuple):
    title: str
    rows: tuple[tuple[str, str], ...] = ()
    footer: str = ""
    colour: Colour = THEME.text


def describe(board: Board, hit: Hit) -> Card | None:
    if hit is None:
        return None
    box = board.boxes[hit.path]
    if box.face is Face.NOTE:
        return None
    name = source_name(board.document, box.path)
    if isinstance(hit, Wire):
        title = f"{readouts.source_name(board, hit.source)}  →  {name}"
        reading = board.carried(hit)
        footer = "" if reading.grad is None else "This wire's own share. A node adds up the shares of its wires."
        if reading.is_tangent:
            footer = "Going forwards, every wire carries the whole tangent of its source."
        elif box.node.is_delayed(hit.port):
            footer = "The memory holds this value at the next step, and the gradient comes back from there."
        return Card(title, _rows(reading, "share"), footer)
    if isinstance(hit, OnInput):
        wired = box.node.inputs.get(hit.port) is not None
        return Card(
            f"Input {box.inputs[hit.port]}", (), "Drag to move or remove the wire." if wired else "Drag to wire."
        )
    if isinstance(hit, OnOutput):
        rows = _rows(box.readings[box.outputs.index(hit.source)]) if box.face is Face.PORTS else ()
        return Card(f"Output {readouts.source_name(board, hit.source)}", rows, "Drag to an input, or to empty space.")
    op = catalog.op_of(box.node)
    rows = _rows(box.reading)
    if box.has_body or box.node.op == "unpack":
        shown = zip(box.outputs[:_MOST_OUTPUTS], box.readings, strict=False)
        rows = tuple((output_name(s), r.note if r.value is None else figures.summary(r.value)) for s, r in shown)
    elif box.node.traits.trains and board.times and (total := board.trace.weight_gradient(box.path)) is not None:
        rows = (*_rows(box.reading, "this step"), ("all steps", figures.summary(total, True)))
    trouble = readouts.trouble(board, box.path)
    rows = tuple(row for row in rows if row[1] != trouble)
    if box.inputs and (formula := readouts.formula(board, box)):
        rows = (("formula", formula), *rows)
    advice = "Drag sideways to change it, or click to type." if isinstance(hit, OnNumber) else op.help
    advice += " Double-click to go inside." * box.has_body
    return Card(f"{name}  ·  {op.title}", rows, trouble or advice)


def _rows(reading: Reading, word: str = "gradient") -> tuple[tuple[str, str], ...]:
    if reading.value is None:
        return (("value", reading.note or "none"),)
    gradient = reading.note or str(reading.flow) if reading.grad is None else figures.summary(reading.grad, True)
    if reading.flow is Flow.PARTIAL:
        gradient += f" from {reading.note}"
    return (
        ("shape", figures.form(reading.value)),
        ("value", figures.summary(reading.value)),
        ("tangent" if reading.is_tangent else "so far" if reading.flow is Flow.PARTIAL else word, gradient),
    )


def draw(card: Card, pointer: Point, screen: Rect) -> Iterator[Shape]:
    """Beside the pointer, on whichever side there is room."""
    texts = [Text((0, 0), clipped(card.title, 15, _TEXT_WIDTH, True), 15, card.colour, bold=True)]
    y = _LINE + 2
    for key, content in card.rows:
        texts.append(Text((0, y), clipped(key, 14, _KEY_WIDTH - 4), 14, THEME.muted))
        for line in wrapped(content, 14, _TEXT_WIDTH - _KEY_WIDTH, 5):
            texts.append(Text((_KEY_WIDTH, y), line, 14, THEME.text))
            y += _LINE
    for line in wrapped(card.footer, 13, _TEXT_WIDTH, 6) if card.footer else ():
        texts.append(Text((0, y), line, 13, THEME.muted))
        y += _LINE - 2
    width = max(text.at[0] + text_width(text.text, text.size, text.bold) for text in texts) + 2 * _PADDING
    height = texts[-1].at[1] + 2 * _PADDING + 14
    left = max(4, min(pointer[0] + 16, screen.right - width - 4))
    top = pointer[1] + 22 if pointer[1] + 26 + height < screen.bottom else max(4, pointer[1] - 16 - height)
    rect = Rect.at((left, top), width, height)
    yield Box(rect.shifted(0, 3).grown(2), look.SHADOW, 9)
    yield Box(rect, THEME.panel, 7, THEME.pressed)
    for text in texts:
        yield text._replace(at=(left + _PADDING + text.at[0], top + _PADDING + 7 + text.at[1]))
