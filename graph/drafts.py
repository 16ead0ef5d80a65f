"""The hidden file that is written first, and takes another's place once it is whole."""

import errno
import os
import re
import secrets
import socket
import stat
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

Bytes: TypeAlias = bytes | Iterable[bytes | memoryview]
"""Whole, or in pieces that need not be joined."""

_MACHINE = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
_NAME = re.compile(r"\.wiregrad-(?:(?P<writer>[0-9a-f]{8}-[0-9]+)-)?[0-9a-f]{12}\.tmp")
# No save takes this long, so a draft of this age has no writer on any machine.
_ABANDONED_SECONDS = 600
_NOT_OFFERED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM, errno.EACCES)


@contextmanager
def draft_of(target: Path, content: Bytes, private: bool, like: Path | None = None) -> Iterator[Path]:
    """A file beside `target`, at no moment more readable than it, or than `like` if the target is new.

    It goes at the end, unless it was renamed.
    """
    remove_abandoned(target.parent)
    draft = target.parent / f".wiregrad-{this_process()}-{secrets.token_hex(6)}.tmp"
    old = next((model.stat() for model in (target, like) if model and model.exists() and not private), None)
    mode = _for_another_group(old.st_mode) if old else 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                _take_permissions(draft, old)
            file.writelines(in_pieces(content))
            file.flush()
            _sync(file.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def in_pieces(content: Bytes) -> Iterable[bytes | memoryview]:
    return [content] if isinstance(content, bytes) else content


def is_draft(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def remove_abandoned(folder: Path) -> None:
    """A process that is killed while it saves leaves its draft."""
    with suppress(OSError):
        for name in filter(None, map(_NAME.fullmatch, os.listdir(folder))):
            if name["writer"] == this_process():
                continue  # It is in use, however old a share with another clock makes it look.
            with suppress(OSError):
                draft = folder / name[0]
                if has_ended(name["writer"] or "") or time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()


def this_process() -> str:
    """Names it among those of all the machines that may share a folder."""
    return f"{_MACHINE}-{os.getpid()}"


def has_ended(process: str) -> bool:
    """False if that cannot be known: for another machine, or where signal 0 is more than a question."""
    here = re.fullmatch(rf"{_MACHINE}-([0-9]{{1,9}})", process)
    if not here or os.name != "posix":
        return False
    try:
        os.kill(int(here[1]), 0)
    except OSError as error:
        return error.errno == errno.ESRCH
    return False


def _for_another_group(mode: int) -> int:
    """These permissions, with no more for the group than for everybody."""
    return mode & (0o707 | (mode & 0o007) << 3)


def _take_permissions(draft: Path, old: os.stat_result) -> None:
    """As far as that is allowed: many shares refuse both calls."""
    made = draft.stat()
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        if (made.st_uid, made.st_gid) != (old.st_uid, old.st_gid):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):
        same_group = draft.stat().st_gid == old.st_gid
        draft.chmod(stat.S_IMODE(old.st_mode) if same_group else _for_another_group(old.st_mode))


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _NOT_OFFERED:
            raise
