"""Writes a picture in the format that its name asks for."""

from collections.abc import Sequence
from pathlib import Path

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.features.exporting.picture_page import Page, page_of
from wiregrad.editor.features.exporting.png import as_png
from wiregrad.editor.features.exporting.svg import as_svg
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.walk import Walk
from wiregrad.graph.disk import write_atomically
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.streams import is_stream

FORMATS = {".svg": as_svg, ".png": as_png}
MOST_STEPS = 200


def save_picture(session: Session, path: Path) -> None:
    """Of the scope that is open, as far as the stepper has come."""
    session.catch_up()
    board = Board(session.document, session.scope, session.shown, session.times)
    board.shading = session.shading
    board.example, board.lit = session.live.example, session.lit
    save_page(page_of(board, _caption(session)), path)


def save_page(page: Page, path: Path) -> None:
    encode = FORMATS.get(path.suffix.lower(), as_svg if is_stream(path) else None)
    if encode is None:
        raise WiregradError(f"{path}: the name of a picture must end in {' or '.join(FORMATS)}")
    write_atomically(path, encode(page))


def step_paths(walk: Walk, path: Path) -> list[Path]:
    """Numbered after `path`, from the start to the last step."""
    if (count := len(walk.moments)) > MOST_STEPS:
        raise WiregradError(f"its passes take {count:,} steps, over the limit of {MOST_STEPS} for a picture of each")
    return [path.with_stem(f"{path.stem}-{step:0{max(2, len(str(count)))}}") for step in range(count + 1)]


def save_steps(document: Document, paths: Sequence[Path]) -> str:
    session = Session()
    session.open(document)
    stepper = Stepper(session)
    for position, path in enumerate(paths):
        stepper.go(position)
        save_picture(session, path)
    return f"Saved {paths[0].name} to {paths[-1].name} in {paths[0].parent}"


def _caption(session: Session) -> str:
    stepper = session.lens
    if not isinstance(stepper, Stepper):
        return ""
    heading = explain(stepper.walk, stepper.moment).heading.text if stepper.moment else "Before the forward pass"
    return f"Step {stepper.position:,} of {len(stepper.walk.moments):,}  ·  {stepper.caption}  ·  {heading}"
