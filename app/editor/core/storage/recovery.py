"""Offers the work that an editor left unsaved when it crashed or was killed."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from wiregrad.editor.core.background import Job
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.live_pass import Opened
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.autosave import Autosave
from wiregrad.editor.core.storage.copy_files import read_copy, read_origin
from wiregrad.editor.core.storage.files import Action, Files, Prompts
from wiregrad.editor.core.storage.spare_copies import SpareCopy, abandoned
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted

_FAILURE = "This work cannot be recovered"
_TAKEN = "Another Wiregrad window has recovered or discarded this work meanwhile."


class Recovery:
    def __init__(self, session: Session, files: Files, prompts: Prompts, autosave: Autosave) -> None:
        self._session = session
        self._files = files
        self._prompts = prompts
        self._autosave = autosave
        self.command = Command("File", "Recover unsaved work…", (), self._offer_or_explain)

    def offer(self, index: int = 0) -> bool:
        """False if there is nothing to recover."""
        copies = abandoned(self._autosave.home)
        if not copies:
            return False
        index %= len(copies)
        written, copy = copies[index]
        origin = read_origin(copy.file)
        answers: dict[str, Action] = {
            "Recover": partial(self._read, copy),
            "Discard": partial(self._with_claim, copy, self._discard),
        }
        title = "Recover unsaved work?"
        if len(copies) > 1:
            answers["Next"] = partial(self.offer, index + 1)
            title += f" ({index + 1} of {len(copies)})"
        message = (
            f"Wiregrad ended before the changes to {origin.path or origin.name} were saved. "
            + ("That file is whole, as it was last saved. " if origin.path and os.path.exists(origin.path) else "")
            + f"A copy was kept on {time.strftime('%d %B at %H:%M', time.localtime(written))}.\n\n"
            "Cancel leaves it under File ▸ Recover unsaved work. Discard moves it to File ▸ Earlier versions."
        )
        if runs := len(copy.run_files):
            message += f"\n\nThe copy also has {counted(runs, 'run')} of a sweep, which Discard deletes."
        self._prompts.ask(title, message, answers)
        return True

    def _offer_or_explain(self) -> None:
        if not self.offer():
            self._session.tell("There is no unsaved work to recover")

    def _with_claim(self, copy: SpareCopy, act: Callable[[SpareCopy], None]) -> None:
        """`act` must see to it that the copy is released."""
        if copy.file.exists() and copy.claim():
            act(copy)
        else:
            self._prompts.alert(_FAILURE, _TAKEN)

    def _read(self, copy: SpareCopy) -> None:
        runs: list[Document] = []

        def read() -> Document:
            if not copy.file.exists():
                raise WiregradError(_TAKEN)
            for file in copy.run_files:
                with suppress(WiregradError):  # One damaged run must not cost the rest.
                    runs.append(read_copy(file))
            return read_copy(copy.file)

        def replace_work(opened: Opened) -> None:
            self._files.leave(partial(self._with_claim, copy, partial(self._recover, opened, runs)))

        self._files.read(read, replace_work, _FAILURE)

    def _recover(self, opened: Opened, runs: list[Document], copy: SpareCopy) -> None:
        origin = read_origin(copy.file)
        path = Path(origin.path) if origin.path else None
        self._files.show(opened, path, f"Recovered {origin.name}. It is not saved yet.", stem=origin.name)
        self._session.mark_unsaved(origin.fingerprint)
        if self._files.side_work:
            self._files.side_work.take_back(runs)
        self._autosave.update()
        # The old copy goes only once there is a new one.
        self._session.disk.add(lambda: copy.remove() if self._autosave.flush() else copy.release(), Job.result)

    def _discard(self, copy: SpareCopy) -> None:
        def move() -> None:
            with suppress(WiregradError):  # A damaged copy is worth nothing.
                self._files.versions.keep_discarded(read_copy(copy.file), read_origin(copy.file))
            copy.remove()

        self._session.disk.add(move, lambda job: job.result() or self.offer())
