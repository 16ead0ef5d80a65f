"""Notices when another program changes or removes the open file."""

import time
from contextlib import suppress

from wiregrad.editor.core.session import Session

_SECONDS_BETWEEN_LOOKS = 1.0


class DiskWatch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen: object = None
        self._next_look = 0.0

    def update(self) -> None:
        if time.monotonic() >= self._next_look and not self._session.disk.is_busy:
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            self.look()

    def look(self) -> None:
        session, path = self._session, self._session.path
        if path is None:
            return
        changed_at = None
        with suppress(OSError):
            changed_at = path.stat().st_mtime_ns
        if (path, changed_at) == self._seen:
            return
        self._seen = path, changed_at
        if changed_at is None:
            session.mark_unsaved(session.fingerprint)
            session.complain(f"{path.name} is no longer on the disk. Save writes it again.")
        elif session.is_changed_on_disk:
            session.complain(f"{path.name} has been changed by another program. File ▸ Reload opens it anew.")
