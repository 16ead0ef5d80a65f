"""Faults in users' data, each with the settings that get past it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wiregrad.graph.errors import WiregradError, quote


@dataclass(frozen=True)
class Remedy:
    title: str
    settings: dict[str, object]  # of the dataset node


class DataProblem(WiregradError):
    """A fault at a place in a data file. `summary` is the message without the remedies."""

    def __init__(
        self,
        path: Path | str,
        cause: str,
        *,
        row: int | None = None,
        column: str | None = None,
        cell: str | None = None,
        remedies: tuple[Remedy, ...] = (),
    ) -> None:
        self.path, self.row, self.column, self.cell, self.remedies = Path(path), row, column, cell, remedies
        place = self.path.name + (f", row {row}" if row else "") + (f", column {quote(column)}" if column else "")
        self.cause = cause
        self.summary = f"{place}: {cause}"
        ways = "; or ".join(map(_spelled_out, remedies))
        super().__init__(f"{self.summary}. To go on: {ways}" if ways else self.summary)


def _spelled_out(remedy: Remedy) -> str:
    settings = ", ".join(f"{name} to {quote(value)}" for name, value in remedy.settings.items())
    return f"{remedy.title[:1].lower()}{remedy.title[1:]}" + f" (set {settings})" * bool(settings)


@contextmanager
def reading_file(path: Path, limit: int) -> Iterator[None]:
    """Refuse what is not a file of at most `limit` bytes, and word the system's errors for users."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise DataProblem(path, "this is not a file")
        check_bytes(path, "the file is", size, limit)
        yield
    except OSError as error:
        raise WiregradError(f"cannot read {path}: {error.strerror or error}") from error


def check_bytes(path: Path, subject: str, size: int, limit: int) -> None:
    if size > limit:
        raise DataProblem(path, f"{subject} {size / 1e6:,.1f} MB, over the limit of {limit / 1e6:,g} MB")
