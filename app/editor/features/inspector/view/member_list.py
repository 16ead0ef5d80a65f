"""The outputs of a node, or the members of its tuple, for choosing the one that the grids show."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import figures, inspection
from wiregrad.editor.core.inspection import Member
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import CAPTION_WIDTH, NodeForm, section
from wiregrad.editor.kit.style import THEME

_MOST_ROWS = 10
_GRADIENT_COLUMN = 184


def add_member_list(
    form: NodeForm, members: Sequence[Member], chosen: Member, choose: Callable[[Member], None]
) -> None:
    section("Members of the tuple" if len({member.source for member in members}) == 1 else "Outputs")
    for number, member in enumerate(members[:_MOST_ROWS]):
        tag = f"inspector.member.{number}"
        with dpg.group(horizontal=True):
            title = widgets.shortened(member.title, CAPTION_WIDTH - 24)
            theme = style.PRIMARY if member == chosen else None
            widgets.button(title, partial(choose, member), theme, width=CAPTION_WIDTH - 8, tag=tag)
            form.text(partial(_value, form, member), indent=CAPTION_WIDTH, tag=f"{tag}.value", wrap=-1)
            form.text(partial(_gradient, form, member), THEME.muted, indent=_GRADIENT_COLUMN, tag=f"{tag}.grad")
    if rest := {member.title: member for member in members[_MOST_ROWS:]}:
        with form.row(f"{len(rest):,} more"):
            shown = chosen.title if chosen.title in rest else ""
            scaled.add_combo(list(rest), default_value=shown, width=-1, callback=lambda _, title: choose(rest[title]))


def _value(form: NodeForm, member: Member) -> str:
    value = member.of(inspection.reading(form.session, form.node_path, member.source).value)
    return "none" if value is None else figures.brief(value)


def _gradient(form: NodeForm, member: Member) -> str:
    reading = inspection.reading(form.session, form.node_path, member.source)
    return inspection.share_text(replace(reading, grad=member.of(reading.grad)))
