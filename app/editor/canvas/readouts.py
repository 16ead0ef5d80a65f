"""Values and gradients put into words."""

import math
import re

import numpy as np

from wiregrad.editor.canvas.board import Board, NodeBox
from wiregrad.editor.numbers import format_number
from wiregrad.engine import catalog
from wiregrad.engine.trace import Flow, Reading
from wiregrad.graph.node import Array, display_name

_MOST_LISTED = 6


def magnitude(array: Array) -> float:
    """The size of a number, or the L2 norm of a tensor."""
    if array.ndim == 0:
        return abs(float(array))
    if 0 < (squares := float(np.vdot(array, array))) < math.inf:
        return math.sqrt(squares)
    # The squares may have overflowed or vanished, so scale first.
    largest = float(np.abs(array).max(initial=0))
    return largest * float(np.linalg.norm(array / largest)) if 0 < largest < math.inf else largest


def gradient_text(grad: Array) -> str:
    if grad.ndim == 0:
        return format_number(float(grad), signed=True, digits=3)
    return f"‖∇‖ {format_number(magnitude(grad), digits=3)}"


def wire_text(reading: Reading) -> str:
    """Nothing where the graph as a whole is unfinished, since every wire would say the same."""
    if reading.grad is not None:
        return gradient_text(reading.grad)
    return "" if reading.value is None or reading.flow is Flow.NO_LOSS else str(reading.flow)


def summary(array: Array, signed: bool = False) -> str:
    if array.ndim == 0:
        return format_number(float(array), signed, digits=6)
    if array.size == 0:
        return "empty"
    if array.size <= _MOST_LISTED:
        return ",  ".join(format_number(number, signed, digits=3) for number in array.flat)
    low, high = (format_number(number, signed, digits=3) for number in (array.min(), array.max()))
    return f"{low} to {high},  norm {format_number(magnitude(array), digits=3)}"


def source_name(board: Board, source: str) -> str:
    owner = board.owner(source)
    return display_name(owner.path, owner.node) + "".join(source.partition(".")[1:])


def formula(board: Board, box: NodeBox) -> str:
    """The op's formula, written with the names of the nodes that feed it."""
    names = {box.inputs[port]: source_name(board, source) for port, source in box.node.wires()}
    names = {port: name if re.fullmatch(r"[\w.]+", name) else f"({name})" for port, name in names.items()}
    return re.sub(r"[A-Za-z_]+", lambda word: names.get(word[0], word[0]), catalog.op_of(box.node).formula)


def trouble(board: Board, path: str) -> str:
    """Why this node is at fault, or that it is the first to make a NaN or inf."""
    first = board.trace.first_non_finite
    return board.trace.faults.get(path) or (first.message if first and first.path == path else "")
