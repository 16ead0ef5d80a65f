"""Replacing files safely: a draft is written beside each, and then renamed over it."""

import errno
import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wiregrad.graph import drafts, streams
from wiregrad.graph.drafts import Bytes
from wiregrad.graph.errors import WiregradError

# A virus scanner or a syncing program holds a new file for a moment.
_BLOCKED = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.ETXTBSY)
_PAUSES = (0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 1.0)


def write_atomically(path: Path, content: Bytes, *, private: bool = False) -> None:
    """Afterwards the file is wholly new, or wholly as it was."""
    write_together({path: content}, private=private)


def write_together(files: Mapping[Path, Bytes], *, private: bool = False, like: Path | None = None) -> None:
    """Afterwards the files are all new, or all as they were. A `private` one is for its owner's eyes only.

    New files take the permissions of `like`, if that exists. A pipe or a device is written to, not replaced, once
    nothing but a rename can fail.
    """
    targets = {path: _target(path) for path in files if not streams.is_stream(path)}
    all_but_last = list(targets)[:-1]  # Only these may have to be put back.
    with ExitStack() as litter:
        new, old = {}, {}
        for path, target in targets.items():
            with _blaming(path):
                new[path] = litter.enter_context(drafts.draft_of(target, files[path], private, like))
                if path in all_but_last and target.exists():
                    old[path] = litter.enter_context(drafts.draft_of(target, target.read_bytes(), private))
        for path in [path for path in files if path not in targets]:
            with _blaming(path):
                streams.write(path, drafts.in_pieces(files[path]))
        with ExitStack() as undoing:
            for path, target in targets.items():
                with _blaming(path):
                    _rename(new[path], target)
                if path in all_but_last:
                    undoing.callback(_put_back, path, old.get(path), target)
            undoing.pop_all()


def try_writing(path: Path, content: Bytes = b"") -> None:
    """Fail as writing this would, and change nothing."""
    with _blaming(path):
        if streams.is_stream(path):
            streams.check(path)
        else:
            with drafts.draft_of(_target(path), content, private=True):
                pass


def _target(path: Path) -> Path:
    """The file that `path` leads to, if it may be replaced."""
    target = Path(os.path.realpath(path))
    with _blaming(path), suppress(FileNotFoundError):
        if not target.parent.is_dir():
            raise WiregradError(f"{path}: cannot be written: its folder does not exist")
        file, folder = target.stat(), target.parent.stat()
        if not stat.S_ISREG(file.st_mode):
            kind = "a folder" if stat.S_ISDIR(file.st_mode) else "not a regular file"
            raise WiregradError(f"{path}: cannot be written: it is {kind}")
        # Replacing a file takes only the folder's permission. And to root, every file is writable.
        if not (os.access(target, os.W_OK) and file.st_mode & 0o222):
            raise WiregradError(f"{path}: cannot be written: it is read-only")
        if folder.st_mode & stat.S_ISVTX and os.geteuid() not in (0, file.st_uid, folder.st_uid):
            raise WiregradError(f"{path}: cannot be written: in this folder only its owner may replace it")
    return target


def _rename(draft: Path, target: Path) -> None:
    for pause in _PAUSES:
        try:
            draft.replace(target)
            return
        except OSError as error:
            if error.errno not in _BLOCKED:
                raise
        time.sleep(pause)
    draft.replace(target)


def _put_back(path: Path, old: Path | None, target: Path) -> None:
    try:
        if old:
            _rename(old, target)
        else:
            target.unlink()
    except OSError as error:
        raise WiregradError(
            f"{path}: is new, but the files that go with it are not, and it cannot be put back: {error.strerror}"
        ) from None


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WiregradError(f"{path}: cannot be written: {error.strerror or error}") from None
