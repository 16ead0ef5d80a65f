"""Choosing a file: the folder on show, and what a typed name means."""

import os
from dataclasses import dataclass
from pathlib import Path

from wiregrad.graph.errors import WiregradError


@dataclass(frozen=True)
class FileRequest:
    title: str
    verb: str
    """On the button that confirms."""
    folder: Path
    suffixes: tuple[str, ...]
    """Of the files to list. The first is added to a new name that has none of them."""
    name: str = ""
    must_exist: bool = False
    is_folder: bool = False
    """Whether a folder is wanted, and no file."""


@dataclass(frozen=True)
class Entry:
    name: str
    is_folder: bool


def with_suffix(path: Path, request: FileRequest) -> Path:
    return path if path.name.lower().endswith(request.suffixes) else path.with_name(path.name + request.suffixes[0])


class Browser:
    def __init__(self, request: FileRequest) -> None:
        self.request = request
        self.folder = request.folder
        self.entries: list[Entry] = []
        for folder in (request.folder, *request.folder.parents):
            try:
                self.enter(folder)
            except WiregradError:
                continue
            break

    def enter(self, folder: Path) -> None:
        try:
            with os.scandir(folder) as listing:
                found = [Entry(item.name, os.path.isdir(item)) for item in listing if not item.name.startswith(".")]
        except OSError as error:
            raise WiregradError(f"{folder}: cannot be opened: {error.strerror}") from None
        wanted = (
            entry for entry in found if entry.is_folder or (self._has_suffix(entry.name) and not self.request.is_folder)
        )
        self.folder = folder
        self.entries = sorted(wanted, key=lambda entry: (not entry.is_folder, entry.name.casefold()))

    def make_folder(self, name: str) -> None:
        """Within the one on show, and go into it."""
        if not name.strip():
            raise WiregradError("Type a name for the new folder.")
        folder = Path(os.path.abspath(self.folder / name.strip()))
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WiregradError(f"{folder}: cannot be made: {error.strerror}") from None
        self.enter(folder)

    def folder_named(self, name: str) -> Path:
        """With no name, the one on show."""
        path = Path(os.path.abspath(self.folder / os.path.expanduser(name.strip())))
        if not os.path.isdir(path):
            raise WiregradError(f"There is no folder {path}")
        return path

    def submit(self, name: str) -> Path | None:
        """The file that a name or a whole path stands for. A folder is entered instead, which gives None."""
        if not name.strip():
            raise WiregradError("Choose a file, or type its name.")
        path = Path(os.path.abspath(self.folder / os.path.expanduser(name.strip())))
        if os.path.isdir(path) or name.strip().endswith(("/", os.sep)):
            self.enter(path)
            return None
        if not os.path.isdir(path.parent):
            raise WiregradError(f"There is no folder {path.parent}")
        if self.request.must_exist and os.path.exists(path):
            return path
        completed = with_suffix(path, self.request)
        if self.request.must_exist and not os.path.exists(completed):
            raise WiregradError(f"There is no file {path}")
        return completed

    def _has_suffix(self, name: str) -> bool:
        return name.lower().endswith(self.request.suffixes)
