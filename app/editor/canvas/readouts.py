"""Values and gradients put into words."""

import math
import re
from collections.abc import Callable

import numpy as np

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.boxes import NodeBox, is_tensor
from wiregrad.editor.numbers import format_number
from wiregrad.engine import catalog
from wiregrad.engine.layers import parameter_count
from wiregrad.engine.shapes import shape_text
from wiregrad.engine.trace import Flow, Reading
from wiregrad.engine.trees import Tree
from wiregrad.graph.errors import counted
from wiregrad.graph.grouping import BOUNDARY_OPS
from wiregrad.graph.node import PORT_OPS, Array, display_name, id_of

_MOST_LISTED = 6


def magnitude(array: Tree[Array]) -> float:
    """The size of a number, or the L2 norm of a tensor or of all that a tuple holds."""
    if isinstance(array, tuple):
        return math.hypot(*map(magnitude, array))
    if array.ndim == 0:
        return abs(float(array))
    if 0 < (squares := float(np.vdot(array, array))) < math.inf:
        return math.sqrt(squares)
    # The squares may have overflowed or vanished, so scale first.
    largest = float(np.abs(array).max(initial=0))
    return largest * float(np.linalg.norm(array / largest)) if 0 < largest < math.inf else largest


def brief(value: Tree[Array]) -> str:
    """A number itself, a tensor's shape, or those of a tuple's members."""
    if isinstance(value, tuple):
        return _listed(value, brief)
    return shape_text(value.shape).replace(" ", "").join("[]") if value.ndim else format_number(float(value))


def member_brief(value: Tree[Array]) -> str:
    """As `brief`, beside an index such as [0], for which a shape in brackets would be mistaken."""
    if isinstance(value, tuple) or not value.ndim:
        return brief(value)
    return "shape " * (value.ndim == 1) + brief(value).strip("[]")


def form(value: Tree[Array]) -> str:
    return _listed(value, form) if isinstance(value, tuple) else shape_text(value.shape)


def _listed(members: tuple[Tree[Array], ...], describe: Callable[[Tree[Array]], str]) -> str:
    return f"({', '.join([*map(describe, members[:_MOST_LISTED]), *'…' * (len(members) > _MOST_LISTED)])})"


def gradient_text(grad: Tree[Array], is_tangent: bool = False) -> str:
    if not isinstance(grad, tuple) and grad.ndim == 0:
        return format_number(float(grad), signed=True, digits=3)
    return f"{'norm' if is_tangent else '‖∇‖'} {format_number(magnitude(grad), digits=3)}"


def wire_text(reading: Reading) -> str:
    """Nothing where the graph as a whole is unfinished, since every wire would say the same."""
    if reading.grad is not None:
        return gradient_text(reading.grad, reading.is_tangent)
    if reading.flow is Flow.HIDDEN:
        return "?"
    return "" if reading.value is None or reading.flow in (Flow.NO_LOSS, Flow.PENDING) else str(reading.flow)


def summary(array: Tree[Array], signed: bool = False) -> str:
    if isinstance(array, tuple):
        return _listed(array, lambda m: f"[{summary(m, signed)}]" if is_tensor(m) else summary(m, signed))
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
    written = re.sub(r"[A-Za-z_]+", lambda word: names.get(word[0], word[0]), catalog.op_of(box.node).formula)
    return re.sub(r"\((\([^()]*\))\)", r"\1", written)


def role(board: Board, box: NodeBox) -> str:
    """Where the value of a port, a step or a memory comes from, or where that of an output goes."""
    if box.node.op == "output":
        return "".join(source_name(board, source) for _, source in box.node.wires())
    if box.node.op not in PORT_OPS:
        return ""
    if box.node.op == "memory":
        return "from the last step"
    outer = board.document.nodes[board.scope].inputs.get(id_of(box.path)) if board.scope else None
    return "" if outer is None else f"a frame of {outer}" if box.node.op == "step" else f"from {outer}"


def contents(board: Board, box: NodeBox) -> str:
    """What a group or a loop amounts to."""
    parameters = parameter_count(board.document, box.path)
    if box.node.op == "recurrent":
        steps = board.trace.step_count(box.path, board.times)
        size = f"↻ {counted(steps, 'step')}" if steps else "↻ not run"
    else:
        size = counted(sum(node.op not in BOUNDARY_OPS for node in board.document.children(box.path).values()), "node")
    return f"{size}  ·  {counted(parameters, 'parameter')}" if parameters else size


def trouble(board: Board, path: str) -> str:
    """Why this node is at fault, or that it is the first to make a NaN or inf."""
    return board.troubles[path].message if path in board.troubles else ""
