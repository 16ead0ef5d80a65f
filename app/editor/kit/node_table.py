"""A scrolling table whose rows each stand for a node."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.session import Session
from wiregrad.editor.kit import scaled, style, widgets


class NodeTable:
    def __init__(self, session: Session, tag: str, columns: Mapping[str, int]) -> None:
        """`columns` gives each title a width in pixels, or 0 for a share of the rest. The first names the node."""
        self._session, self._tag = session, tag
        self._count = 0
        with dpg.table(scrollY=True, freeze_rows=1, pad_outerX=True, show=False) as self._table:
            for title, width in columns.items():
                scaled.add_table_column(label=title, width_fixed=width > 0, init_width_or_weight=width)
        dpg.bind_item_font(self._table, style.SMALL)
        dpg.bind_item_theme(self._table, style.make_theme(metrics={"FramePadding": (4, 1), "CellPadding": (5, 1)}))

    def clear(self) -> None:
        dpg.delete_item(self._table, children_only=True, slot=1)
        dpg.hide_item(self._table)
        self._count = 0

    @contextmanager
    def row(self, path: str, name: str) -> Iterator[None]:
        """Add the other cells within. A click on the row reveals the node."""
        dpg.show_item(self._table)
        with dpg.table_row(parent=self._table):
            dpg.add_selectable(
                label=widgets.safe_label(name[:200]),
                span_columns=True,
                tag=f"{self._tag}.{self._count}",
                callback=lambda item: self._reveal(item, path),
            )
            yield
        self._count += 1

    def _reveal(self, item: widgets.Item, path: str) -> None:
        if dpg.does_item_exist(item):
            dpg.set_value(item, False)
        if path in self._session.document.nodes:
            self._session.reveal(path)
        elif path:
            self._session.tell(f"'{path}' is no longer in the graph.")
