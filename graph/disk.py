"""Replacing a file safely."""

import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

from wiregrad.graph.errors import WiregradError

# No save takes this long, so a draft of this age has no writer.
_ABANDONED_SECONDS = 600


def write_atomically(path: Path, content: bytes) -> None:
    """Afterwards the file is wholly new, or wholly as it was."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".wiregrad-{secrets.token_hex(6)}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise WiregradError(f"{path}: cannot be written: it is not a regular file")
        # Replacing a file takes only the folder's permission. And to root, every file is writable.
        if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
            raise WiregradError(f"{path}: cannot be written: it is read-only")
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WiregradError(f"{path}: cannot be written: {error.strerror}") from None
    _remove_abandoned_drafts(target.parent)


def _remove_abandoned_drafts(folder: Path) -> None:
    """A process that is killed while it saves leaves one."""
    with suppress(OSError):
        for draft in folder.glob(f".wiregrad-{'[0-9a-f]' * 12}.tmp"):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()
