"""The commands that make, open and take apart groups and loops. Each is one step of the history."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from wiregrad.editor.canvas.boxes import NodeBox
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.inspection import selected_node
from wiregrad.editor.draw.geometry import Rect
from wiregrad.engine.authoring import repeating
from wiregrad.engine.authoring.unroll import unroll
from wiregrad.graph import edits, grouping, layout
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.node import Point, id_of, is_identifier, scope_of


class StructureActions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._session = workspace, workspace.session

    def selected(self, *ops: str) -> str | None:
        """The one selected node, if it has one of these ops or none are given."""
        path = selected_node(self._session)
        return path if path and (not ops or self._session.document.nodes[path].op in ops) else None

    def enter(self) -> None:
        self._session.enter(self._only().path)

    def leave(self) -> None:
        session, scope = self._session, self._session.scope
        session.enter(scope_of(scope))
        session.selection = frozenset({scope})

    def group(self) -> None:
        with self._step("Not grouped") as gesture:
            self._fold("group", gesture)

    def make_recurrent(self) -> None:
        """Turn the selected group, or else a new group of the selection, into a loop."""
        session = self._session
        with self._step("No loop was made") as gesture:
            path = self.selected("group") or self._fold("loop", gesture)
            if path and session.apply(grouping.make_recurrent(session.document, path), gesture):
                session.tell("Now a loop. Open it, and right-click a port to make it a step or a memory.")

    def repeat(self) -> None:
        """Add a copy of the selected group or layer, or else of a new group of the selection."""
        session = self._session
        with self._step("Not repeated") as gesture:
            if path := self.selected("group", "recurrent") or self._fold("block", gesture):
                count = max(1, len(repeating.copies_of(session.document, path))) + 1
                if session.apply(repeating.set_count(session.document, path, count).edit, gesture):
                    session.tell(
                        f"Now {count} copies in a row. An edit to one changes all; the inspector has the count."
                    )

    def switch_entrance(self, op: str) -> None:
        with self._step("Not changed") as gesture:
            self._session.apply(grouping.switch_entrance(self._session.document, self._only().path, op), gesture)

    def selected_groups(self) -> list[str]:
        return sorted(path for path in self._session.selection if self._session.document.nodes[path].op == "group")

    def ungroup(self) -> None:
        session, freed = self._session, set[str]()
        with self._step("Not ungrouped") as gesture:
            # With no plain group among them, the refusal says what to do instead.
            for path in self.selected_groups() or [min(session.selection)]:
                stood = self._workspace.board.boxes[path].rect
                edit, paths = grouping.ungroup(session.document, path)
                if session.apply(edit, gesture):
                    self._settle(paths, stood, gesture)
                    freed.update(paths)
            session.selection = frozenset(freed)

    def unroll(self) -> None:
        session, loop = self._session, self._only()
        with self._step("Not unrolled") as gesture:
            edit, paths = unroll(session.document, session.program_trace, loop.path, session.times)
            if session.apply(edit, gesture):
                self._settle(paths, loop.rect, gesture, _by_step(paths))
                self._workspace.frame(self._workspace.board.paths)
                session.tell(f"Unrolled into {counted(len(paths), 'node')}")

    def rename(self, path: str, text: str) -> None:
        """Change the name that a node shows. Text that cannot be an id becomes its label, except on a port."""
        session, name = self._session, text.strip()
        node = session.document.nodes.get(path)
        if node is None or name == node.label:
            return
        with self._step("Not renamed") as gesture:
            if node.label or not (is_identifier(name) or node.traits.is_boundary):
                session.apply(edits.update(session.document, path, label=name), gesture)
            else:
                edit, new_path = grouping.rename(session.document, path, name)
                if session.apply(edit, gesture) and scope_of(new_path) == session.scope:
                    session.selection = frozenset({new_path})

    @contextmanager
    def _step(self, refusal: str) -> Iterator[object]:
        """A gesture for edits that are undone together, and that are all taken back if one is refused."""
        gesture = object()
        try:
            yield gesture
        except WiregradError as error:
            self._session.cancel_gesture(gesture)
            self._session.complain(f"{refusal}: {error}")

    def _only(self) -> NodeBox:
        (path,) = self._session.selection
        return self._workspace.board.boxes[path]

    def _fold(self, stem: str, gesture: object) -> str | None:
        session = self._session
        edit, path = grouping.group(session.document, session.selection, stem)
        if not session.apply(edit, gesture):
            return None
        self._settle([path], self._workspace.board.boxes[path].rect, gesture)
        session.selection = frozenset({path})
        session.tell(f"Made '{id_of(path)}'. Double-click it to go inside.")
        return path

    def _settle(self, paths: Collection[str], stood: Rect, gesture: object, steps: Sequence[list[str]] = ()) -> None:
        """Put new nodes where the one that they replace stood, and move the rest aside if they are in the way."""
        session = self._session
        is_placed = all(session.document.nodes[path].at for path in paths)
        board = self._workspace.board
        sizes = board.sizes
        others = {path: Rect.at(box.rect.corner, *sizes[path]) for path, box in board.boxes.items()}
        new = {path: others.pop(path) for path in paths}
        if not is_placed:
            arrange = partial(layout.arrange_steps, steps=steps) if steps else layout.arrange
            places = arrange(session.document, session.scope, {path: sizes[path] for path in paths})
            new = {path: Rect.at(at, *sizes[path]) for path, at in places.items()}
        elif not any(box.path in others for path in paths for box in board.nodes_in(board.boxes[path].rect)):
            return
        session.apply(edits.move(session.document, _with_room(new, others, stood)), gesture)


def _by_step(unrolled: list[str]) -> list[list[str]]:
    """The nodes of each time step, in running order. Their ids carry the step: `new_3`, `x_3_time`."""
    steps: dict[str, list[str]] = {}
    for path in unrolled:
        if step := re.search(r"_(\d+)[a-z_]*$", id_of(path)):
            steps.setdefault(step[1], []).append(path)
    # By a node in the middle of each, since a shared weight such as `w_1` comes before them all.
    return sorted(steps.values(), key=lambda step: unrolled.index(step[len(step) // 2]))


def _with_room(new: dict[str, Rect], others: dict[str, Rect], stood: Rect) -> dict[str, Point]:
    """Places for a block of new nodes, and for the nodes to the right of it, which give way."""
    bounds = Rect.around(new.values())
    dy = round(stood.centre[1] - bounds.centre[1])
    later = {path: rect for path, rect in others.items() if rect.left >= stood.centre[0]}
    level = (
        r for p, r in others.items() if p not in later and r.bottom > bounds.top + dy and r.top < bounds.bottom + dy
    )
    left = max([stood.left, *(rect.right + layout.COLUMN_GAP for rect in level)])
    push = max([0, *(left + bounds.width + layout.COLUMN_GAP - rect.left for rect in later.values())])
    places = {path: rect.shifted(left - bounds.left, dy).corner for path, rect in new.items()}
    return places | {path: rect.shifted(push, 0).corner for path, rect in later.items() if push}
