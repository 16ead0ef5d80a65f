"""The list in which a kind of node is looked for."""

from wiregrad.editor.kit import entry_row, style, widgets
from wiregrad.editor.kit.picker import Picker
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.authoring.catalog import Entry

_WIDTH, _HEIGHT = 300, 350
_ROWS = 8


class SearchBox(Picker[Entry]):
    def __init__(self) -> None:
        super().__init__("search-field", _WIDTH, _HEIGHT, _ROWS)

    def _add_row(self, entry: Entry, is_chosen: bool) -> widgets.Item:
        row = entry_row.add(entry, f"search.{entry.key}", self._list)
        entry_row.highlight(f"search.{entry.key}", is_chosen)
        return row

    def _describe(self, entry: Entry) -> None:
        widgets.text(widgets.shortened(entry.formula or entry.title, self.text_width), THEME.link, parent=self._list)
        widgets.text(entry.help, THEME.muted, style.SMALL, wrap=self.text_width, parent=self._list)
