"""The list in which a command or a node is looked for."""

from collections.abc import Callable, Sequence
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.canvas.minimap import Minimap
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.features.finding import matches
from wiregrad.editor.features.finding.matches import Match
from wiregrad.editor.kit import entry_row, scaled, style, widgets
from wiregrad.editor.kit.picker import Picker
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.workbench import Workbench

_WIDTH, _HEIGHT, _ROWS = 520, 412, 12
_ASIDE_WIDTH = 190
# The toolkit cannot open one modal window in the frame in which another closes.
_FRAMES_TO_CLOSE = 2


class MatchPicker(Picker[Match]):
    def __init__(self) -> None:
        super().__init__("finder-field", _WIDTH, _HEIGHT, _ROWS)

    def _add_row(self, match: Match, is_chosen: bool) -> widgets.Item:
        room = self.text_width - _ASIDE_WIDTH
        title = widgets.safe_label(widgets.shortened(match.title, room - 12))
        aside = widgets.safe_label(widgets.shortened(match.aside, _ASIDE_WIDTH - 12))
        ink, aside_ink = (THEME.text, THEME.link) if match.enabled else (THEME.faint, THEME.faint)
        with dpg.group(horizontal=True, parent=self._list) as row:
            whole = scaled.add_button(label=title, width=self.text_width, height=entry_row.HEIGHT)
            # Laid over the first, so that the row lights up as one.
            end = scaled.add_button(label=aside, width=_ASIDE_WIDTH, height=entry_row.HEIGHT, indent=room)
        dpg.bind_item_theme(whole, entry_row.cell_theme(is_chosen, ink))
        dpg.bind_item_theme(end, entry_row.cell_theme(False, THEME.on_accent if is_chosen else aside_ink, 1))
        item: widgets.Item = row
        return item

    def _describe(self, match: Match) -> None:
        widgets.text(match.detail, THEME.muted, style.SMALL, wrap=self.text_width, parent=self._list)


class Finder:
    def __init__(
        self, session: Session, preferences: Preferences, minimap: Minimap, commands: Callable[[], Sequence[Command]]
    ) -> None:
        self._session, self._preferences, self._minimap = session, preferences, minimap
        self.picker = MatchPicker()
        self._waiting: Match | None = None
        self._frames_to_wait = 0
        minimap.is_wanted = preferences.minimap
        find = partial(self._open, "Find a node: type its name", "No node matches.", partial(matches.nodes, session))
        search = partial(
            self._open, "Search the commands", "No command matches.", lambda text: matches.commands(commands(), text)
        )
        self.commands = [
            Command("Edit", "Find a node…", ("Ctrl+Shift+F",), find, lambda: bool(session.document.nodes)),
            Command("View", "Minimap", ("M",), self._toggle_minimap, checked=lambda: minimap.is_wanted),
            Command("Help", "Search the commands…", ("F3", "Ctrl+Shift+P"), search),
        ]

    def update(self) -> bool:
        if self.picker.is_open:
            self.picker.update()
        elif match := self._waiting:
            self._frames_to_wait -= 1
            if self._frames_to_wait < 0:
                self._waiting = None
                (match.run if match.enabled else partial(self._session.tell, match.detail))()
            return True
        return self.picker.is_open or self._waiting is not None

    def _open(self, hint: str, nothing: str, offer: Callable[[str], list[Match]]) -> None:
        self.picker.open(((scaled.get_viewport_client_width() - _WIDTH) / 2, 90), offer, self._choose, hint, nothing)

    def _choose(self, match: Match) -> None:
        self._waiting, self._frames_to_wait = match, _FRAMES_TO_CLOSE

    def _toggle_minimap(self) -> None:
        self._minimap.is_wanted = is_wanted = not self._minimap.is_wanted
        self._preferences.choose_minimap(is_wanted)
        self._session.tell("The minimap shows whenever some of the graph is out of view" if is_wanted else "No minimap")


def install(bench: Workbench) -> Finder:
    finder = Finder(bench.session, bench.preferences, bench.find(CanvasView).minimap, lambda: bench.menu_commands())
    bench.add_commands(finder.commands)
    bench.each_frame.append(finder.update)
    return finder
