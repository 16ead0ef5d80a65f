"""Typeset text among the widgets."""

import dearpygui.dearpygui as dpg

from wiregrad.editor.draw.theme import Colour
from wiregrad.editor.draw.typeset.formulas import Style
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.editor.draw.typeset.prose import add_markdown
from wiregrad.editor.kit import scaled, style
from wiregrad.editor.kit.painter import Painter


def markdown(text: str, colour: Colour, width: float, tag: str | int = 0) -> None:
    add_markdown(column := Column(width), text, Style(style.FONT_SIZE, colour))
    add_column(column, tag)


def add_column(column: Column, tag: str | int = 0) -> None:
    drawlist = scaled.add_drawlist(width=column.width, height=round(column.height) + 1, tag=tag)
    painter = Painter(drawlist)
    painter.paint(column.shapes)
    dpg.set_item_user_data(drawlist, painter)  # It lives, and follows the theme, for as long as the drawing does.
