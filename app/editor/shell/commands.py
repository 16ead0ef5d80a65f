"""The commands that belong to the editor as a whole rather than to one of its views."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from wiregrad import assets
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.files import Files
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.graph import edits, limits, reading

RECENT_MENU, VERSIONS_MENU = "File/Open recent", "File/Earlier versions"
_PRECISIONS = {"float64": "About 16 digits.", "float32": "About 7 digits, in half the memory."}


class _Limit(NamedTuple):
    menu: str
    subject: str
    variable: str
    in_force: Callable[[], float]
    choices: tuple[float, ...]


_LIMITS = (
    _Limit(
        "Options/Tensor size limit", "one tensor", limits.TENSOR_LIMIT_VARIABLE, limits.tensor_gib, (0.25, 1, 4, 16, 64)
    ),
    _Limit("Options/Memory limit of a pass", "a pass", limits.PASS_LIMIT_VARIABLE, limits.pass_gib, (2, 4, 8, 32, 128)),
)


def opening(files: Files, preferences: Preferences) -> list[Command]:
    return [
        Command("File", "New", ("Ctrl+N",), files.new, while_typing=True),
        Command("File", "Open…", ("Ctrl+O",), files.open, while_typing=True),
        *recent(files, preferences),
        Command("File", "Reload", (), files.reload, lambda: files.origin.path is not None, help="From the disk"),
        *versions(files),
    ]


def versions(files: Files) -> list[Command]:
    listed = [Command(VERSIONS_MENU, v.title, (), partial(files.open_version, v)) for v in files.versions.listed]
    return listed or [Command(VERSIONS_MENU, "Nothing has been discarded or replaced", (), files.new, lambda: False)]


def recent(files: Files, preferences: Preferences) -> list[Command]:
    return [
        *(Command(RECENT_MENU, str(path), (), partial(files.open_path, path)) for path in preferences.recent),
        Command(RECENT_MENU, "Clear this list", (), preferences.clear_recent, lambda: bool(preferences.recent)),
    ]


def saving(files: Files) -> list[Command]:
    return [
        Command("File", "Save", ("Ctrl+S",), files.save, while_typing=True),
        Command("File", "Save as…", ("Ctrl+Shift+S",), files.save_as, while_typing=True),
    ]


def examples(files: Files) -> list[Command]:
    return [
        Command("Examples", name, (), partial(files.open_example, name), help=reading.read(path).header.about)
        for name, path in assets.examples().items()
    ]


def history(session: Session) -> list[Command]:
    return [
        Command("Edit", "Undo", ("Ctrl+Z",), session.undo, lambda: session.history.can_undo),
        Command("Edit", "Redo", ("Ctrl+Shift+Z", "Ctrl+Y"), session.redo, lambda: session.history.can_redo),
    ]


def options(session: Session) -> list[Command]:
    return [
        *(_precision(session, dtype) for dtype in reading.DTYPES),
        *(_limit(session, limit, gib) for limit in _LIMITS for gib in limit.choices),
    ]


def _precision(session: Session, dtype: str) -> Command:
    def is_chosen() -> bool:
        return session.document.header.dtype == dtype

    def choose() -> None:
        if not is_chosen() and session.apply(edits.update_header(session.document, dtype=dtype)):
            session.tell(f"This graph now computes in {dtype}")

    return Command("Options/Precision", dtype, (), choose, checked=is_chosen, help=_PRECISIONS[dtype])


def _limit(session: Session, limit: _Limit, gib: float) -> Command:
    def choose() -> None:
        os.environ[limit.variable] = f"{gib:g}"
        session.recompute()
        session.tell(f"Until the editor closes, {limit.subject} may take {gib:g} GiB")

    return Command(limit.menu, f"{gib:g} GiB", (), choose, checked=lambda: limit.in_force() == gib)
