"""Notices when another program changes the open file."""

import time
from contextlib import suppress

from wiregrad.editor.session import Session

_SECONDS_BETWEEN_LOOKS = 1.0


class DiskWatch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen: object = None
        self._next_look = 0.0

    def update(self) -> None:
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            self.look()

    def look(self) -> None:
        session, path = self._session, self._session.path
        with suppress(OSError):
            if path and (seen := (path, path.stat().st_mtime_ns)) != self._seen:
                self._seen = seen
                if session.is_changed_on_disk:
                    session.complain(f"{path.name} has been changed by another program. File ▸ Reload opens it anew.")
