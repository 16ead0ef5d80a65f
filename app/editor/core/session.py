"""The editing state that the canvas and the panels share."""

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wiregrad.editor.core.background import Lane
from wiregrad.editor.core.lens import Lens, Quiz, veiled
from wiregrad.editor.core.live_pass import LivePass, Pass
from wiregrad.editor.core.shading import Shading
from wiregrad.engine.authoring.layers import Refit, is_fittable
from wiregrad.engine.authoring.linking import linked
from wiregrad.engine.data.loading import STILL_LOADING
from wiregrad.engine.run.trace import Trace
from wiregrad.engine.train.diagnosis import Finding
from wiregrad.engine.train.examples import Example
from wiregrad.graph import edits, reading
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.history import History
from wiregrad.graph.node import TOP, Port, enclosing, scope_of


@dataclass(frozen=True, eq=False)
class Notice:
    text: str
    is_error: bool = False


class Session:
    """Views poll this once a frame, and redraw when `revision` or `selection` has changed."""

    def __init__(self) -> None:
        self.revision = 0
        self.notice: Notice | None = None
        self._lanes = Lane("live pass"), Lane("lens"), Lane("disk"), Lane("replay")
        self.passes, self.lenses, self.disk, self.replays = self._lanes
        self.is_training = False
        self.digits: int | None = None
        """Of the figures in explanations, if the user has chosen."""
        self.open(Document())

    def wait_at_most(self, seconds: float) -> None:
        """From now on, work that takes longer goes on in the background, and `poll` must be called."""
        for lane in self._lanes:
            lane.patience = seconds

    def open(self, document: Document, path: Path | None = None, first: Pass | None = None) -> None:
        """`first` is the document's pass, if that was made when it was read."""
        self.document = document
        self.path = path
        self.fingerprint = reading.fingerprint(path) if path else None
        """Of the file, when it was last opened or saved."""
        self.history = History(document)
        self.scope = TOP
        """The body that the canvas shows."""
        self.selection: frozenset[str] = frozenset()
        self.to_reveal: str | None = None
        """A node that the canvas has yet to bring into view."""
        self.lens: Lens | None = None
        """Stepping, practice or forward mode. Each is on for as long as it is the lens."""
        self._veil = ""
        self.lit: Mapping[str, Array] = {}
        """By source, the cells that a followed number came from or feeds."""
        self.shading: Shading | None = None
        self.findings: list[Finding] = []
        self._wire: tuple[str, Port] | None = None
        self._steps: dict[str, int] = {}
        self._edited_in: dict[object, str] = {}
        """For each position of the history, the scope that was in view when its edit was made."""
        self._saved_position = self.history.position
        self._other_files: dict[object, tuple[Path | None, object, str | None]] = {}
        """For an edit after which the graph went to another file: the file on the other side of it."""
        self._unfitted: dict[object, bool] = {}
        """The positions of the history at which layers have yet to be sized, with whether an edit called for that."""
        self.live = LivePass(document, self.passes, first)
        self.revision += 1

    def enter(self, scope: str) -> None:
        self.scope, self.selection = scope, frozenset()
        self._changed()

    def reveal(self, path: str) -> None:
        self.enter(scope_of(path))
        if path in self.document.nodes:
            self.selection, self.to_reveal = frozenset({path}), path

    @property
    def chosen_wire(self) -> tuple[str, Port] | None:
        """The node and port at which the clicked wire ends, until it is gone or something else is selected."""
        if self._wire:
            path, port = self._wire
            node = self.document.nodes.get(path)
            if self.selection or scope_of(path) != self.scope or not (node and node.inputs.get(port)):
                self._wire = None
        return self._wire

    def choose_wire(self, wire: tuple[str, Port] | None) -> None:
        if wire != self._wire:
            self._wire = wire
            self.revision += 1

    @property
    def loops(self) -> list[str]:
        """The loops around the current scope, outermost first."""
        return [path for path in enclosing(self.scope) if self.document.nodes[path].traits.repeats]

    @property
    def times(self) -> tuple[int, ...]:
        """The time step on show in each of `loops`."""
        times: tuple[int, ...] = ()
        for loop in self.loops:
            times += (max(0, min(self._steps.get(loop, 0), self.trace.step_count(loop, times) - 1)),)
        return times

    def set_time(self, loop_path: str, step: int) -> None:
        self._steps[loop_path] = step
        self.revision += 1

    @property
    def trace(self) -> Trace:
        """The values and gradients of the document as it stands; while `is_stale`, as they were a moment ago."""
        return self.live.trace

    @property
    def program_trace(self) -> Trace:
        """As `trace`, but with the program of the nodes and wires that there are, even if that must be waited for."""
        if self.is_provisional:
            self.catch_up()
        return self.trace

    @property
    def data_version(self) -> object:
        """Compares equal until a data file is read again, or can no longer be."""
        return [feed.dataset.preprocessing for feed in self.trace.lowered.datasets.values()]

    @property
    def is_stale(self) -> bool:
        return self.live.is_stale

    @property
    def is_provisional(self) -> bool:
        """Stale, and with other nodes or wires than the last pass had."""
        return self.live.is_provisional

    @property
    def is_ready_to_run(self) -> bool:
        """Whether the latest pass has the document's own program, with all its data."""
        return not self.is_provisional and STILL_LOADING not in self.trace.faults.values()

    @property
    def is_busy(self) -> bool:
        return any(lane.is_busy for lane in self._lanes)

    def poll(self) -> bool:
        """Call once a frame. True while anything is under way."""
        before = self.live.latest
        has_news = [lane.poll() for lane in self._lanes]
        self._fit_layers()
        is_stale = self.is_stale
        if any(has_news) or self.live.latest is not before:
            self.revision += 1
        return is_stale or self.is_busy

    def catch_up(self) -> None:
        """Compute now, however long it takes."""
        while self.is_stale:
            self.passes.finish()
            self.live.hand_over_refit(self._take_refit)
            self.revision += 1

    def finish_fitting(self) -> None:
        """For what must have the document whole, such as a save."""
        if self.live.wants_fit:
            self.catch_up()

    @property
    def shown(self) -> Trace:
        """What the canvas and the inspector read: the trace, through the lens if there is one."""
        if self.veil:
            return veiled(self.trace, self.veil)
        return self.lens.view(self.trace) if self.lens else self.trace

    @property
    def veil(self) -> str:
        """Why no gradient at all is shown, if none is."""
        return "They are your homework." if self.document.header.assignment else self._veil

    @property
    def hides_gradients(self) -> bool:
        """For views that find gradients by a pass of their own, which `shown` does not cover."""
        return bool(self.veil) or (isinstance(self.lens, Quiz) and self.lens.question is not None)

    def set_veil(self, reason: str) -> None:
        if reason != self._veil:
            self._veil = reason
            self.look_through(None)

    def look_through(self, lens: Lens | None) -> None:
        """Also call it when what the lens shows has changed."""
        if lens and self.veil:
            raise WiregradError(f"The gradients are hidden. {self.veil}")
        self.lens = lens
        self.revision += 1

    def switch_mode(self) -> None:
        live = self.live
        live.training = not live.training
        mode = (
            "as the next training step does, on its batch and with dropout on"
            if live.training
            else "as in use, with dropout off"
        )
        self.tell(f"The canvas computes {mode}")
        self.revision += 1

    def follow_example(self, example: Example) -> None:
        self.live.example = example
        self.revision += 1

    def redraw(self) -> None:
        self.revision += 1

    def recompute(self) -> None:
        """Forget cached results, after a change to something outside the document."""
        self.live.forget()
        self.revision += 1

    def refit(self) -> None:
        """As `recompute`, where the layers may no longer fit: after the data has changed."""
        self.live.forget()
        self._unfitted.setdefault(self.history.position, False)
        self._changed()

    @property
    def has_unsaved_work(self) -> bool:
        return self.history.position is not self._saved_position

    @property
    def is_changed_on_disk(self) -> bool:
        path = self.path
        return path is not None and os.path.exists(path) and reading.fingerprint(path) != self.fingerprint

    def mark_saved(self, path: Path, position: object, fingerprint: str | None) -> None:
        """The document was at that `position` of its history when the save began."""
        self.path, self._saved_position, self.fingerprint = path, position, fingerprint
        self.revision += 1

    def let_undo_restore_the_file(self) -> None:
        """Call after an edit, and before saving it under a name that the user did not choose."""
        self._other_files[self.history.position] = self.path, self._saved_position, self.fingerprint

    def _cross_to_other_file(self) -> None:
        if other := self._other_files.get(self.history.position):
            self.let_undo_restore_the_file()
            self.path, self._saved_position, self.fingerprint = other

    def mark_kept(self) -> None:
        """For work that is safe somewhere other than in a file of its own."""
        self._saved_position = self.history.position

    def mark_unsaved(self, fingerprint: str | None) -> None:
        """For work that is in no file, and began from the one with that fingerprint."""
        self._saved_position, self.fingerprint = object(), fingerprint

    def apply(self, edit: Edit, gesture: Hashable | None = None) -> bool:
        """Make an edit; or, if it is refused, say why and return False."""
        return self._apply(partial(linked, self.document, edit), gesture)

    def become(self, other: Document, gesture: Hashable | None = None) -> bool:
        """As an edit, take on another state of this graph, such as that of an earlier step or run."""
        return self._apply(partial(edits.becoming, self.document, other), gesture)

    def _apply(self, make: Callable[[], Edit], gesture: Hashable | None) -> bool:
        history = self.history
        position, continues = history.position, gesture is not None and gesture == history.gesture
        structure = self.document.structure_version
        try:
            history.apply(edit := make(), gesture)
        except WiregradError as error:
            self.complain(error)
            return False
        if position in self._unfitted or self.document.structure_version is not structure:
            self._unfitted[history.position] = True
        if edit:
            self._edited_in[history.position] = self._edited_in.pop(position, self.scope) if continues else self.scope
        self._changed()
        return True

    def cancel_gesture(self, gesture: Hashable) -> None:
        self.history.cancel_gesture(gesture)
        self._changed()

    def undo(self) -> None:
        self.notice = None
        self.scope = self._edited_in.get(self.history.position, self.scope)
        self._cross_to_other_file()
        self.history.undo()
        self._changed()

    def redo(self) -> None:
        if self.history.can_redo:
            self.history.redo()
            self._cross_to_other_file()
            self.scope = self._edited_in.get(self.history.position, self.scope)
        self._changed()

    def tell(self, text: str) -> None:
        self.notice = Notice(text)

    def complain(self, error: WiregradError | str) -> None:
        self.notice = Notice(str(error), is_error=True)

    def _fit_layers(self) -> None:
        position, live = self.history.position, self.live
        live.wants_fit = position in self._unfitted and any(map(is_fittable, self.document.nodes.values()))
        if live.wants_fit:
            live.ask()
        live.hand_over_refit(self._take_refit)
        if not (live.wants_fit and live.is_provisional):
            self._unfitted.pop(position, None)

    def _take_refit(self, refit: Refit) -> None:
        """It belongs to the edit that called for it, unless that is saved already."""
        self.live.wants_fit = False
        if self._unfitted.pop(self.history.position, False) and self.has_unsaved_work:
            self.history.amend(refit.edit)
        else:
            self.history.apply(refit.edit)
        if refit.note:
            self.tell(refit.note)
        self._keep_to_what_exists()

    def _changed(self) -> None:
        self._keep_to_what_exists()
        self._fit_layers()

    def _keep_to_what_exists(self) -> None:
        nodes = self.document.nodes
        while self.scope and (self.scope not in nodes or not nodes[self.scope].traits.has_body):
            self.scope = scope_of(self.scope)
        self.selection = frozenset(path for path in self.selection if path in nodes and scope_of(path) == self.scope)
        self.revision += 1
