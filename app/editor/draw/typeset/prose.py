"""Text with formulas between dollar signs: plain as in a note, or Markdown as in a lesson. Markup stays text."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from wiregrad.editor.draw.shapes import Line, Text
from wiregrad.editor.draw.text import BASELINE, Face, text_width
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.draw.typeset import latex
from wiregrad.editor.draw.typeset.formulas import ASCENT, Block, Piece, Style, in_a_row, pieces, word
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.graph.errors import WiregradError

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

# With no space inside either sign and no digit after the second, so that "$5 or $10" is not one.
_INLINE = re.compile(r"(?<!\\)\$(?![\s$])([^$]{1,2000})(?<![\s\\])\$(?!\d)")
_DISPLAYED = re.compile(r"(?<!\\)\$\$([^$]{1,4000})\$\$")
_LONGEST_WORD = 24


def add_plain(column: Column, text: str, style: Style) -> None:
    """Line by line. A formula that cannot be read is shown as it was typed."""
    for number, part in enumerate(_DISPLAYED.split(text)):
        if number % 2 and _is_readable(part):
            _add_displayed(column, part, style)
            continue
        for line in (f"$${part}$$" if number % 2 else part).strip().splitlines():
            row: list[Piece] = []
            for place, each in enumerate(_INLINE.split(line)):
                is_formula = place % 2 and _is_readable(each)
                row += _inline(each, style) if is_formula else words(f"${each}$" if place % 2 else each, style)
            column.words(row, style.size)


def add_markdown(column: Column, text: str, style: Style, left: float = 0) -> None:
    for number, part in enumerate(_DISPLAYED.split(text)):
        if number % 2:
            _add_displayed(column, part, style, left)
        else:
            _add_blocks(column, _markdown().parse(part), style, left)


def check_formulas(text: str) -> None:
    """Raise what `add_markdown` would."""
    for number, part in enumerate(_DISPLAYED.split(text)):
        inline = (child for token in _markdown().parse(part) for child in token.children or ())
        for source in [part] if number % 2 else (child.content for child in inline if child.type == "formula"):
            latex.parse(source)


def escaped(text: str) -> str:
    """Markdown that reads as this text."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def _is_readable(source: str) -> bool:
    try:
        latex.parse(source)
    except WiregradError:
        return False
    return True


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Only lessons need it.

    reader = MarkdownIt("commonmark", {"html": False}).disable(["link", "image", "autolink", "reference"])
    reader.inline.ruler.before("escape", "formula", _read_formula)
    return reader


def _read_formula(state: "StateInline", silent: bool) -> bool:
    if found := _INLINE.match(state.src, state.pos):
        if not silent:
            state.push("formula", "", 0).content = found[1]
        state.pos = found.end()
    return bool(found)


def _add_displayed(column: Column, source: str, style: Style, left: float = 0) -> None:
    column.skip(0.4 * style.size)
    column.equation(source, style._replace(size=style.size * 1.1), left + 0.8 * style.size)


def _add_blocks(column: Column, tokens: Sequence["Token"], style: Style, left: float) -> None:
    size, is_heading = style.size, False
    for token in tokens:
        match token.type:
            case "inline":
                for row in _rows(token.children or (), style, is_heading):
                    column.words(row, size, left)
            case "paragraph_open" if not token.hidden:
                column.skip(0.5 * size)
            case "heading_open" | "heading_close":
                is_heading = token.nesting > 0
                column.skip(0.7 * size if is_heading else 0)
            case "list_item_open":
                column.skip(0.3 * size)
                middle = (0.14 + ASCENT - BASELINE) * size
                column.put([Text((0, middle), f"{token.info}." if token.info else "•", size, THEME.muted)], 0, left)
                left += 1.3 * size
            case "blockquote_open" | "blockquote_close" | "list_item_close":
                left += 1.3 * size * token.nesting
            case "code_block" | "fence":
                column.skip(0.4 * size)
                for line in token.content.splitlines():
                    column.words([*words(line, style._replace(colour=THEME.link))], size, left + 0.8 * size)
            case "hr":
                column.put([Line(((0, size / 2), (column.width - left, size / 2)), THEME.border)], size, left)


def _rows(tokens: Sequence["Token"], style: Style, is_heading: bool) -> Iterator[list[Piece]]:
    row: list[Piece] = []
    depth = {"strong": int(is_heading), "em": 0}
    for token in tokens:
        if token.tag in depth:
            depth[token.tag] += token.nesting
        elif token.type == "hardbreak":
            yield row
            row = []
        elif token.type == "formula":
            row += _inline(token.content, style)
        else:
            face: Face = "mono" if token.tag == "code" else "italic" if depth["em"] else "sans"
            row += words(token.content or " ", style, bool(depth["strong"]) and face == "sans", face)
    yield row


def _inline(source: str, style: Style) -> list[Piece]:
    return pieces(latex.parse(source), style._replace(is_compact=True))


def words(text: str, style: Style, bold: bool = False, face: Face = "sans") -> Iterator[Piece]:
    """A line does not end within x = 3. A very long word may be broken anywhere."""
    for each in re.findall(rf"\s+|(?:\S| (?==)|(?<==) ){{1,{_LONGEST_WORD}}}", text):
        if each.isspace():
            yield Piece(Block(0, 0, 0), text_width(" ", style.size, bold), "space")
        else:
            yield Piece(word(each, style, face, bold))


def on_one_line(text: str, style: Style) -> Block:
    """A short piece of Markdown."""
    inline = [child for token in _markdown().parseInline(text) for child in token.children or ()]
    return in_a_row(piece for row in _rows(inline, style, False) for piece in row)
