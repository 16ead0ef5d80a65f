"""What the canvas says of a node or a wire."""

import re

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.boxes import NodeBox
from wiregrad.editor.core import figures, inspection
from wiregrad.engine.authoring import catalog, layers, repeating
from wiregrad.engine.authoring.layers import parameter_count
from wiregrad.engine.ir.program import Apply
from wiregrad.engine.ops import Op
from wiregrad.engine.run.trace import Flow, Reading
from wiregrad.engine.teaching import names
from wiregrad.engine.teaching.notation import name
from wiregrad.engine.teaching.spelling import as_drawn
from wiregrad.graph.errors import counted
from wiregrad.graph.node import id_of, join

_WORD = re.compile(r"[A-Za-z_]+")


def wire_text(reading: Reading) -> str:
    """Nothing where the graph as a whole is unfinished, since every wire would say the same."""
    if reading.grad is not None:
        return figures.share_text(reading.grad)
    if reading.flow is Flow.HIDDEN:
        return "?"
    return "" if reading.value is None or reading.flow in (Flow.NO_LOSS, Flow.PENDING) else str(reading.flow)


def source_name(board: Board, source: str) -> str:
    return names.source_name(board.document, join(board.scope, source))


def formula(board: Board, box: NodeBox) -> str:
    """The op's formula, written with the names of the nodes that feed it."""
    op, step = catalog.op_of(box.node), board.trace.lowered.applications.get(box.path)
    wired = ((title, source) for port, title in box.inputs.items() if (source := box.node.inputs.get(port)))
    terms = {title: name(source_name(board, source)) for title, source in wired}
    if step and not _says_it_all(op, step):
        return as_drawn(step, [*terms.values()]).text
    if box.node.op == "pack" and terms:
        return f"({', '.join(term.text for term in terms.values())})"
    # Left as it is, an open port b would be taken for a node of that name.
    names = dict.fromkeys(box.inputs.values() if terms else (), "?") | {port: term.text for port, term in terms.items()}
    general = inspection.formula_of(board.document, box.path)
    written = _WORD.sub(lambda word: names.get(word[0], word[0]), general)
    return re.sub(r"\((\([^()]*\))\)", r"\1", written)


def _says_it_all(op: Op, step: Apply) -> bool:
    """Whether the palette's formula holds for this node, once the names of its inputs are put in."""
    if op.name == "mul" and all(var.ndim for var in step.inputs):
        return False  # Between tensors, a dot reads as the matrix product.
    return not op.settings and {*op.ports} <= {*_WORD.findall(op.formula)} and "ᵀ" not in op.formula


def role(board: Board, box: NodeBox) -> str:
    """Where the value of a port, a step or a memory comes from, or where that of an output goes."""
    if box.node.op == "output":
        return "".join(source_name(board, source) for _, source in box.node.wires())
    if not box.node.traits.is_port:
        return ""
    if box.node.op == "memory":
        return "from the step before"
    outer = board.document.nodes[board.scope].inputs.get(id_of(box.path)) if board.scope else None
    return "" if outer is None else f"a frame of {outer}" if box.node.op == "step" else f"from {outer}"


def summary(board: Board, box: NodeBox) -> str:
    """The settings that tell one layer from the next. A repeat has those of its block."""
    block = board.document.nodes[repeating.block_of(board.document, box.path)]
    layer = layers.layer_of(block)
    return " · ".join(layer.summary(**layers.layer_settings(block))) if layer else ""


def contents(board: Board, box: NodeBox) -> str:
    """What a group or a loop amounts to."""
    parameters = parameter_count(board.document, box.path)
    if box.node.traits.repeats:
        steps = board.trace.step_count(box.path, board.times)
        size = f"↻ {counted(steps, 'step')}" if steps else "↻ not run"
    elif copies := repeating.copies_of(board.document, box.path):
        size = counted(len(copies), "block")
    else:
        size = counted(sum(not node.traits.is_boundary for node in board.document.children(box.path).values()), "node")
    return f"{size}  ·  {counted(parameters, 'parameter')}" if parameters else size


def trouble(board: Board, path: str) -> str:
    """Why this node is at fault, or that it is the first to make a NaN or inf."""
    return board.troubles[path].message if path in board.troubles else ""
