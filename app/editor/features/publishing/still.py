"""The picture that stands for a graph until the player is live."""

from wiregrad.editor.core.session import Session
from wiregrad.editor.draw import theme
from wiregrad.editor.features.exporting.pictures import Manner, picture_of
from wiregrad.editor.features.exporting.svg import as_svg
from wiregrad.graph.document import Document


def still_picture(document: Document, theme_name: str, has_background: bool = False, veil: str = "") -> str:
    """As the text of an SVG element."""
    session, before = Session(), theme.current()
    session.open(document.copy())
    session.set_veil(veil)
    theme.use(theme_name)
    try:
        return as_svg(picture_of(session, Manner(has_background=has_background))).decode().partition("\n")[2]
    finally:
        theme.use(before)
