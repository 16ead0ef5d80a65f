"""Standard output and error, which may be full, closed, or a terminal that has gone."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast


class OutputFailed(Exception):
    """Nothing more can be printed. It is no `WiregradError`, since neither the file nor the graph is at fault."""


def say(message: object) -> None:
    print(f"wiregrad: {message}", file=sys.stderr)


@contextmanager
def guarded() -> Iterator[None]:
    """Within it, a result that cannot be printed raises `OutputFailed`, and a remark that cannot is dropped."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a file or a pipe in the local code page, which has no ∂.
            is_utf8_due = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if is_utf8_due else None, errors="backslashreplace")
    results, remarks = _Guarded(sys.stdout, is_vital=True), _Guarded(sys.stderr, is_vital=False)
    with redirect_stdout(cast(TextIO, results)), redirect_stderr(cast(TextIO, remarks)):
        yield


class _Guarded:
    def __init__(self, stream: TextIO | None, is_vital: bool) -> None:
        """Python has None for a stream that was closed at the start."""
        self._stream, self._is_vital = stream or _Closed(), is_vital

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._watching():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._watching():
            self._stream.flush()

    @contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # What is left in the buffer would fail again when Python flushes it at exit.
            with suppress(OSError), open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self._is_vital:
                raise OutputFailed(f"standard output cannot be written: {error.strerror or error}") from None


class _Closed(io.StringIO):
    def write(self, text: str) -> int:
        raise OSError(errno.EBADF, "it is closed")
