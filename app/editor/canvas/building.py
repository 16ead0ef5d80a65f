"""The commands that add many nodes at once: a formula, and the backward pass. Each is one step of the history."""

from collections.abc import Collection

from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.commands import Command
from wiregrad.editor.draw.geometry import Rect
from wiregrad.engine.authoring.formulas.graphs import Addition, add_as_group, add_formula
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.graph import edits, layout
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.node import TOP, display_name, join, node_of

_BLOCK_GAP = 90
_MOST_LISTED = 5


class Building:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._session = workspace, workspace.session
        self._before_formula: object = None
        self.expand_command = Command(
            "Teach",
            "Expand backward",
            (),
            self.expand_backward,
            lambda: self._session.document.header.loss is not None,
            help="Turn the backward pass into ordinary nodes, which can be differentiated again",
        )

    @property
    def is_formula_undone(self) -> bool:
        history = self._session.history
        return history.position is self._before_formula and history.can_redo

    def formula(self, text: str, as_node: bool = False) -> None:
        """Raises `WiregradError`, with nothing changed, if the formula cannot be built."""
        session, gesture = self._session, object()
        self._before_formula = session.history.position
        add = add_as_group if as_node else add_formula
        addition = add(session.document, session.program_trace, session.scope, text)
        if not session.apply(addition.edit, gesture):
            raise WiregradError(session.notice.text if session.notice else "the formula cannot be added")
        nodes = session.document.nodes
        read = {join(session.scope, node_of(source)) for path in addition.added for _, source in nodes[path].wires()}
        self._lay_out(addition.added, gesture, after=read.difference(addition.added))
        session.history.end_gesture()
        session.selection = frozenset(addition.added[-1:] if as_node else ())
        self._workspace.frame(addition.added and [*addition.added, *read])
        report = _group_report(addition) if as_node else _formula_report(addition, session.document)
        session.tell(" ".join([*_sentences(addition.remarks), report]))

    def remarks(self, text: str) -> list[str]:
        """On a formula that is being typed. One that cannot be built yet has none."""
        session = self._session
        try:
            return _sentences(add_formula(session.document, session.trace, session.scope, text).remarks)
        except WiregradError:
            return []

    def expand_backward(self) -> None:
        session, gesture = self._session, object()
        try:
            expansion = expand_backward(session.document)
        except WiregradError as error:
            session.complain(f"Not expanded: {error}")
            return
        opened = [
            display_name(p, session.document.nodes[p]) for p in expansion.flattened if p in session.document.nodes
        ]
        session.enter(TOP)
        if not session.apply(expansion.edit, gesture):
            return
        forward = session.document.children().keys() - set(expansion.added)
        if opened:
            self._lay_out(forward, gesture, alone=True)
        self._lay_out(expansion.added, gesture, after=forward)
        session.history.end_gesture()
        self._workspace.frame(self._workspace.board.paths)
        opening = f"Opened up {_listed(opened)}. " if opened else ""
        session.tell(
            f"{opening}The backward pass is now {counted(len(expansion.added), 'node')}. "
            "For second derivatives, select one named ∂…/∂… and press L to make it the loss."
        )

    def _lay_out(
        self, paths: Collection[str], gesture: object, after: Collection[str] = (), alone: bool = False
    ) -> None:
        """Arrange nodes as a block, to the right of those in `after`, and below whatever is in the way."""
        session, board, block = self._session, self._workspace.board, set(paths)
        sizes = board.sizes
        places = layout.arrange(session.document, session.scope, {path: sizes[path] for path in sorted(block)})
        others = [Rect.at(box.rect.corner, *sizes[path]) for path, box in board.boxes.items() if path not in block]
        left = top = 0.0
        if others and not alone:
            anchor = board.bounds(after) if after else Rect.around(others)
            left = anchor.right + layout.COLUMN_GAP if after else anchor.left
            top = max([anchor.top, *(rect.bottom + _BLOCK_GAP for rect in others if rect.right > left)])
        session.apply(edits.move(session.document, {p: (left + x, top + y) for p, (x, y) in places.items()}), gesture)


def _sentences(remarks: list[str]) -> list[str]:
    return [f"Note: {remark}." for remark in remarks]


def _formula_report(addition: Addition, document: Document) -> str:
    if not addition.added:
        return f"Set {_listed(addition.reused)}" if addition.reused else "That exists already"
    reused = f", using the existing {_listed(addition.reused)}" if addition.reused else ""
    renamed = "".join(f" The earlier {old} is now {new}." for old, new in addition.renamed.items())
    free = [display_name(p, document.nodes[p]) for p in addition.added if document.nodes[p].traits.is_variable]
    made = f" New inputs and weights: {_listed(free)}." if free else ""
    return f"Built {counted(len(addition.added), 'node')}{reused}.{made}{renamed}"


def _group_report(addition: Addition) -> str:
    return f"Made the node '{addition.added[-1]}'. To use it in other graphs, choose Graph ▸ Save to palette."


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + f" and {len(names) - _MOST_LISTED:,} more" * (len(names) > _MOST_LISTED)
