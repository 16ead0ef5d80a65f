"""The editing commands of the canvas. Each is one step of the history."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from wiregrad.editor.canvas import note_art, placing, splicing
from wiregrad.editor.canvas.board import Wire
from wiregrad.editor.canvas.boxes import COMPACT_SIZE, NodeBox
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.inspection import has_weights
from wiregrad.editor.core.numbers import parse_number
from wiregrad.editor.core.storage.copied import as_text, from_text
from wiregrad.editor.draw.geometry import Rect
from wiregrad.engine.authoring import catalog, layers, sources
from wiregrad.engine.authoring.starter import is_without_numbers
from wiregrad.engine.lowering.seeds import with_free_seeds
from wiregrad.graph import edits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document, Header
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.kinds import traits_of
from wiregrad.graph.node import TOP, Node, Point, Port, join, node_of, scope_of

_NUDGE = 28
_LOSSES = "Losses"


class Socket(NamedTuple):
    """An input of a node."""

    path: str
    port: Port


LooseEnd: TypeAlias = str | Socket | Wire | None
"""What a new node is joined to: a source, a socket, or both ends of a wire."""


def ports_for(document: Document, box: NodeBox, source: str) -> list[Port]:
    """A node's inputs, in the order in which a wire would take them. What cannot learn is a loss's target."""
    traits = document.nodes[join(scope_of(box.path), node_of(source))].traits
    is_target = source.endswith(".y") if traits.gives_rows else traits.is_constant
    return [*reversed([*box.inputs])] if is_target and catalog.op_of(box.node).category == _LOSSES else [*box.inputs]


class Actions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._session = workspace, workspace.session

    def select_all(self) -> None:
        self._session.selection = frozenset(self._workspace.board.paths)

    def delete(self) -> None:
        """The selected nodes, or else the wire that was clicked."""
        session = self._session
        if wire := session.chosen_wire:
            session.apply(catalog.connect(session.document, *wire, None))
        else:
            session.apply(edits.delete(session.document, session.selection))

    def copy(self) -> str:
        """The selection as the text of a graph file."""
        session = self._session
        copied = Document(edits.extract(session.document, session.selection), Header(session.document.header.dtype))
        copied.folder, count = session.document.folder, len(copied.wiring())
        if node_of(loss := session.document.header.loss or "") in session.selection:
            copied.apply(edits.update_header(copied, loss=loss))
        session.tell(
            f"Copied {counted(count, 'node')}" + "; outputs stay in their group" * (count < len(session.selection))
        )
        return as_text(copied)

    def delete_copied(self) -> None:
        """Delete what `copy` takes of the selection, which is all but the outputs."""
        session = self._session
        copied = [path for path in session.selection if session.document.nodes[path].op != "output"]
        session.apply(edits.delete(session.document, copied))

    def paste(self, text: str, centre: Point) -> None:
        try:
            pasted = from_text(text)
        except WiregradError as error:
            self._session.complain(f"Nothing to paste: {error if text.strip() else 'the clipboard is empty'}")
            return
        nodes = self._fitting(pasted)
        rects = [Rect.at(node.at, *COMPACT_SIZE) for path, node in nodes.items() if node.at and scope_of(path) == TOP]
        bounds = Rect.around(rects) if rects else Rect(0, 0, 0, 0)
        offset = round(centre[0] - bounds.centre[0]), round(centre[1] - bounds.centre[1])
        taken = {box.rect.corner for box in self._workspace.board.boxes.values()}
        while any(rect.shifted(*offset).corner in taken for rect in rects):
            offset = offset[0] + _NUDGE, offset[1] + _NUDGE
        paths = self._insert(nodes, offset, gesture := object())
        if paths and (loss := pasted.header.loss):
            new_ids = dict(zip((path for path in nodes if scope_of(path) == TOP), paths, strict=True))
            self._make_first_loss(new_ids[node_of(loss)] + loss.removeprefix(node_of(loss)), gesture)
        self._workspace.keep_in_view(paths)

    def duplicate(self, with_wires: bool = True) -> None:
        session = self._session
        if session.selection:
            height = self._workspace.board.bounds(session.selection).height
            offset = _NUDGE, min(height, 200) + _NUDGE
            edit, paths = edits.duplicate(session.document, session.selection, offset, with_wires)
            if session.apply(with_free_seeds(session.document, layers.with_new_weights(edit))):
                session.selection = frozenset(paths)

    def add(self, entry: catalog.Entry, at: Point, loose_end: LooseEnd = None) -> None:
        """Add a node about a world point, and join it to the source or the socket that a loose wire comes from."""
        session, gesture = self._session, object()
        width, height = COMPACT_SIZE
        left = at[0] - (0 if isinstance(loose_end, str) else width if isinstance(loose_end, Socket) else width / 2)
        if entry.key in layers.LAYERS and is_without_numbers(session.document):
            # A network trains twice as fast in it, and nobody reads its digits.
            session.apply(edits.update_header(session.document, dtype="float32"), gesture)
        paths = self._insert(entry.nodes(), (round(left), round(at[1] - height / 2)), gesture)
        if not paths:
            return
        document, box = session.document, self._workspace.board.boxes[paths[0]]
        if catalog.op_of(box.node).category == _LOSSES:
            self._make_first_loss(box.path, gesture)
        if isinstance(loose_end, Wire):
            splicing.insert(self._workspace, box.path, loose_end, gesture)
        elif isinstance(loose_end, Socket) and box.outputs and loose_end.path in document.nodes:
            session.apply(catalog.connect(document, *loose_end, box.outputs[0]), gesture)
        elif isinstance(loose_end, str) and box.inputs:
            session.apply(
                catalog.connect(document, box.path, ports_for(document, box, loose_end)[0], loose_end), gesture
            )

    def add_note(self, at: Point) -> None:
        """Above whatever is at that point."""
        ((name, note),) = next(entry for entry in catalog.entries() if traits_of(entry.key).is_note).nodes().items()
        rect = Rect.about(at, *note_art.size(note)).raised_above(Rect(*row) for row in self._workspace.board.rects)
        self._insert({name: note}, (round(rect.left), round(rect.top)))

    def unwire(self, wire: Wire) -> None:
        if wire.path in self._session.document.nodes:
            self._session.apply(catalog.connect(self._session.document, wire.path, wire.port, None))

    def type_number(self, path: str, text: str) -> None:
        document = self._session.document
        try:
            number = parse_number(text)
            if path in document.nodes and number != document.nodes[path].value:
                self._session.apply(sources.assign(document, path, frozen_array(number)))
        except WiregradError as error:
            self._session.complain(error)

    def can_make_loss(self) -> bool:
        return bool(self.possible_losses())

    def possible_losses(self) -> list[str]:
        """The outputs of the one selected node, scalars first. Only the top level has a loss."""
        if len(self._session.selection) != 1 or self._session.scope != TOP:
            return []
        box = self._workspace.board.boxes[next(iter(self._session.selection))]
        is_scalar = (getattr(shown.value, "ndim", None) == 0 for shown in box.readings)
        return [source for source, _ in sorted(zip(box.outputs, is_scalar, strict=False), key=lambda pair: not pair[1])]

    def make_loss(self, source: str | None = None) -> None:
        session, source = self._session, source or self.possible_losses()[0]
        if source != session.document.header.loss:
            session.apply(edits.update_header(session.document, loss=source))
            session.tell(f"The loss is now {source}")

    def selected_weights(self) -> list[str]:
        return [path for path in self._session.selection if has_weights(self._session.document, path)]

    def are_frozen(self) -> bool:
        nodes = [self._session.document.nodes[path] for path in self.selected_weights()]
        return bool(nodes) and all(node.settings.get("frozen") for node in nodes)

    def toggle_frozen(self) -> None:
        frozen, gesture = None if self.are_frozen() else True, object()
        for path in self.selected_weights():
            self._session.apply(edits.configure(self._session.document, path, frozen=frozen), gesture)

    def auto_layout(self) -> None:
        session, board = self._session, self._workspace.board
        moved = {path: at for path, at in placing.laid_out(board).items() if at != board.boxes[path].node.at}
        session.apply(edits.move(session.document, moved))
        self.fit_all()

    def fit_all(self) -> None:
        self._workspace.frame(self._workspace.board.paths)

    def frame_selection(self) -> None:
        self._workspace.frame(self._session.selection or self._workspace.board.paths)

    def zoom(self, factor: float, about: Point | None = None) -> None:
        camera = self._workspace.camera
        self._workspace.camera = camera.zoomed(factor, about or camera.screen.centre)

    def _make_first_loss(self, source: str, gesture: object) -> None:
        session = self._session
        if session.scope == TOP and session.document.header.loss is None:
            session.apply(edits.update_header(session.document, loss=source), gesture)

    def _fitting(self, pasted: Document) -> Mapping[str, Node]:
        """The nodes, less those that have no meaning in this scope, such as a memory outside a loop."""
        session = self._session
        offered = {entry.key for entry in catalog.entries(session.document, session.scope)}
        misfits = [path for path, node in pasted.children().items() if node.traits.inside and node.op not in offered]
        if misfits:
            pasted.apply(edits.delete(pasted, misfits))
            session.tell(f"Left out {counted(len(misfits), 'node')} that can stand only inside a group or a loop")
        return pasted.nodes

    def _insert(self, nodes: Mapping[str, Node], offset: Point, gesture: object = None) -> list[str]:
        session = self._session
        edit, paths = edits.insert(session.document, session.scope, nodes, offset)
        if not session.apply(with_free_seeds(session.document, edit), gesture):
            return []
        session.selection = frozenset(paths)
        return paths
