"""Writes a picture in the format that its name asks for."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.hall import stage
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.features.exporting.picture_page import Page, page_of
from wiregrad.editor.features.exporting.png import as_png
from wiregrad.editor.features.exporting.svg import as_svg
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.streams import is_stream

FORMATS = (".svg", ".png", ".pdf")
MOST_STEPS = 200
_SLIDE = 1920, 1080


class Manner(NamedTuple):
    in_hall: bool = False
    by_cells: bool = False
    has_background: bool = False
    digits: int | None = None


def picture_of(session: Session, manner: Manner) -> Page:
    """Of the scope that is open, as far as the stepper has come."""
    session.catch_up()
    if manner.in_hall:
        page = Page(_SLIDE, stage.screen(session, _SLIDE).shapes)
    else:
        board = Board(session.document, session.scope, session.shown, session.times)
        board.shading, board.is_figure = session.shading, True
        board.example, board.lit = session.live.example, session.lit
        page = page_of(board, _caption(session))
    return page.on_background() if manner.has_background else page


def save_page(page: Page, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in FORMATS and not is_stream(path):
        raise WiregradError(f"{path}: the name of a picture must end in {', '.join(FORMATS[:-1])} or {FORMATS[-1]}")
    write_atomically(path, _as_pdf([page]) if suffix == ".pdf" else as_png(page) if suffix == ".png" else as_svg(page))


def _as_pdf(pages: Iterator[Page] | Sequence[Page]) -> bytes:
    from wiregrad.editor.features.exporting.pdf import as_pdf  # It takes a tenth of a second to load.

    return as_pdf(pages)


class Steps:
    """Every step of both passes, from before the first. It works on a copy, so it may go on in the background."""

    def __init__(self, document: Document, manner: Manner) -> None:
        self._session, self._manner = Session(), manner
        self._session.open(document.copy())
        self._session.digits = manner.digits
        self._stepper = Stepper(self._session)
        self._stepper.go_by_cells(manner.by_cells)
        self.count = self._stepper.count
        if self.count > MOST_STEPS:
            raise WiregradError(
                f"its passes take {self.count:,} steps, over the limit of {MOST_STEPS} for a picture of each"
            )

    def paths(self, path: Path) -> list[Path]:
        """One PDF holds them all. Other pictures are numbered after `path`."""
        if path.suffix.lower() == ".pdf":
            return [path]
        return [path.with_stem(f"{path.stem}-{n:0{max(2, len(str(self.count)))}}") for n in range(self.count + 1)]

    def save(self, path: Path) -> str:
        if (paths := self.paths(path)) == [path]:
            write_atomically(path, _as_pdf(self._pages()))
            return f"Saved {counted(self.count + 1, 'page')} in {path}"
        for each, page in zip(paths, self._pages(), strict=True):
            save_page(page, each)
        return f"Saved {paths[0].name} to {paths[-1].name} in {paths[0].parent}"

    def _pages(self) -> Iterator[Page]:
        self._stepper.go(0)
        for _ in range(self.count + 1):
            yield picture_of(self._session, self._manner)
            self._stepper.step(1)


def _caption(session: Session) -> str:
    stepper = session.lens
    if not isinstance(stepper, Stepper):
        return ""
    heading = told.heading.text if (told := stepper.explanation) else "Before the forward pass"
    return f"Step {stepper.position:,} of {len(stepper.walk.moments):,}  ·  {stepper.caption}  ·  {heading}"
