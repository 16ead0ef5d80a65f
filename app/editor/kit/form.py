"""Widgets bound to the document: built again when their layout changes, otherwise updated in place."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakSet

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.inspection import selected_node
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.theme import Colour
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.widgets import Item
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node

CAPTION_WIDTH = 92
_forms: "WeakSet[Form]" = WeakSet()


@dataclass
class _Field:
    item: Item
    read: Callable[[], str]
    write: Callable[[str], Edit]
    shown: str = ""
    """What the form last put there; anything else was typed."""


class Form:
    """A subclass says what its widgets depend on in `layout`, and adds them in `build`."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.document = session.document
        self.path: str | None = None
        """The node that the widgets were built for, which may no longer be the selected one."""
        self.group = dpg.add_group()
        self.width = 276
        self._layout: object = None
        self._seen: object = None
        self._fields: list[_Field] = []
        self._refreshers: list[Callable[[], object]] = []
        self._complaint: Item = 0
        _forms.add(self)

    def subject(self) -> str | None:
        """The node to show now, if the form is about one."""
        return None

    def layout(self, path: str | None) -> object:
        """Something that compares equal for as long as the same widgets will do. None hides the form."""
        raise NotImplementedError

    def build(self) -> None:
        raise NotImplementedError

    def resize(self, width: int) -> None:
        self.width = width
        self.outdate()

    def update(self) -> None:
        self.commit(even_while_typing=False)
        state = (self.session.revision, self.session.selection)
        if state != self._seen:
            if self._current_layout() != self._layout:
                self.commit()
                self._rebuild()
            self._seen = state
            self.refresh()

    def refresh(self) -> None:
        for refresher in self._refreshers:
            refresher()
        for field in self._fields:
            if not dpg.is_item_active(field.item):
                field.shown = widgets.safe_text(field.read())
                dpg.set_value(field.item, field.shown)

    def commit(self, even_while_typing: bool = True) -> None:
        """Apply what has been typed."""
        for field in self._fields:
            typed = dpg.get_value(field.item)
            if dpg.is_item_deactivated(field.item):
                self.outdate()
            if typed != field.shown and (even_while_typing or not dpg.is_item_active(field.item)):
                field.shown = typed
                self._apply(partial(field.write, typed), field.item)

    def act(self, make: Callable[[], Edit], item: Item) -> None:
        """Make the edit that a click on `item` asks for."""
        self.commit()
        self._apply(make, item)

    def outdate(self) -> None:
        self._seen = None

    def on_refresh(self, refresher: Callable[[], object]) -> None:
        self._refreshers.append(refresher)

    @contextmanager
    def row(self, caption: str, explanation: str = "") -> Iterator[None]:
        """A caption, then whatever is added within, in a column of its own."""
        with dpg.group(horizontal=True):
            label = widgets.text(widgets.shortened(caption, CAPTION_WIDTH - 4), THEME.muted)
            if explanation:
                widgets.tooltip(label, explanation)
            with scaled.group(horizontal=True, indent=CAPTION_WIDTH, horizontal_spacing=4):
                yield

    def text(
        self, read: Callable[[], str], colour: Colour = THEME.text, font: str | None = None, **options: Any
    ) -> Item:
        """Wrapped text that follows the document, and takes no room while it is empty."""
        item = widgets.text("", colour, font, **{"wrap": 0, **options})

        def show() -> None:
            content = read()
            dpg.configure_item(item, default_value=widgets.safe_text(content[:2000]), show=bool(content))

        self.on_refresh(show)
        return item

    def field(self, read: Callable[[], str], write: Callable[[str], Edit], **options: Any) -> Item:
        """Text that becomes one edit when Enter is pressed or the field is left."""
        item: Item = scaled.add_input_text(**{"width": -1, "auto_select_all": True, **options})
        self._fields.append(_Field(item, read, write))
        return item

    def button(self, label: str, make: Callable[[], Edit], explanation: str, **options: Any) -> Item:
        item = widgets.button(label, lambda: self.act(make, item), **options)
        widgets.tooltip(item, explanation)
        return item

    def link(self, path: str, read: Callable[[], str], width: int, **options: Any) -> Item:
        """A button that reveals a node."""

        def select() -> None:
            if path in self.session.document.nodes:
                self.session.reveal(path)

        item = widgets.button("", select, **options)
        self.on_refresh(lambda: dpg.set_item_label(item, widgets.safe_label(widgets.shortened(read(), width))))
        return item

    def checkbox(self, read: Callable[[], bool], write: Callable[[bool], Edit], **options: Any) -> Item:
        item: Item = scaled.add_checkbox(callback=lambda _, on: self.act(partial(write, on), item), **options)
        self.on_refresh(lambda: dpg.set_value(item, read()))
        return item

    def choice(
        self, titles: Mapping[str, str], read: Callable[[], str], write: Callable[[str], Edit], **options: Any
    ) -> Item:
        """One of `titles`, by its key. If `read` gives no key, that text is shown."""
        keys = {title: key for key, title in titles.items()}
        item: Item = scaled.add_combo(
            list(keys),
            callback=lambda _, title: self.act(partial(write, keys[title]), item),
            **{"width": -1, "height_mode": dpg.mvComboHeight_Large, **options},
        )
        self.on_refresh(lambda: dpg.set_value(item, titles.get(read()) or widgets.safe_label(read())))
        return item

    def _current_layout(self) -> tuple[object, str | None, object]:
        path = self.subject()
        return self.session.document, path, self.layout(path)

    def _rebuild(self) -> None:
        self._layout = (_, self.path, layout) = self._current_layout()
        self.document, self._fields, self._refreshers, self._complaint = self.session.document, [], [], 0
        dpg.delete_item(self.group, children_only=True)
        dpg.configure_item(self.group, show=layout is not None)
        if layout is not None:
            with widgets.inside(self.group):
                self.build()

    def _apply(self, make: Callable[[], Edit], item: Item) -> None:
        self.outdate()
        if self._complaint:
            dpg.delete_item(self._complaint)
            self._complaint = 0
        if not self._still_fits():
            return
        try:
            self.session.apply(make())
        except WiregradError as error:
            self.session.complain(error)
            self._complain_below(item, str(error))

    def _still_fits(self) -> bool:
        """Whether the widgets still stand for what they were built for, selected or not."""
        if self.document is not self.session.document or (self.path and self.path not in self.document.nodes):
            return False
        return (self.document, self.path, self.layout(self.path)) == self._layout

    def _complain_below(self, item: Item, message: str) -> None:
        rows = dpg.get_item_children(self.group, 1)
        item = dpg.get_alias_id(item) if isinstance(item, str) else item
        while item not in rows:
            parent = dpg.get_item_parent(item)
            item = dpg.get_alias_id(parent) if isinstance(parent, str) else parent
        following = [*rows, 0][rows.index(item) + 1]
        self._complaint = widgets.text(message, THEME.error, style.SMALL, wrap=0, parent=self.group, before=following)


class NodeForm(Form):
    """A form about the selected node."""

    def subject(self) -> str | None:
        return selected_node(self.session)

    def layout(self, path: str | None) -> object:
        return None if path is None else self.node_layout(path)

    def node_layout(self, path: str) -> object:
        raise NotImplementedError

    @property
    def node_path(self) -> str:
        assert self.path is not None
        return self.path

    @property
    def node(self) -> Node:
        return self.document.nodes[self.node_path]


def commit_typing() -> None:
    """Apply the text that is still being typed, in whichever form."""
    for form in _forms:
        form.commit()


def section(title: str) -> Item:
    scaled.add_spacer(height=1)
    dpg.add_separator()
    return widgets.heading(title)
