"""The page that shows the graph as NumPy, PyTorch or JAX code."""

from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.theme import THEME, Colour
from wiregrad.editor.features.code.listing import kept_beside
from wiregrad.editor.features.code.live_export import Follower, Verifier
from wiregrad.editor.features.code.view.rows import CodeView
from wiregrad.editor.features.exporting.exports import Exports
from wiregrad.editor.kit import clipboard, scaled, style, widgets
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.side import Side
from wiregrad.engine.export import TARGETS, export

TITLE = "Code"
_HINT = "Select a node to see its lines, or click a line to find its node."
_ACTIONS_WIDTH = 171
_FRAME_HEIGHT = style.ROW_HEIGHT + 34  # The buttons, the padding and the gaps.


class CodePage(Panel):
    width_share = 42

    def __init__(self, session: Session, side: Side, exports: Exports) -> None:
        self._session, self._side = session, side
        self._follower, self._verifier = follower, verifier = Follower(session), Verifier(session)
        with scaled.group(horizontal=True, horizontal_spacing=2):
            for target, title in TARGETS.items():
                widgets.button(title, partial(self._choose_target, target), tag=f"code.{target}")
            self._gap = dpg.add_spacer()
            widgets.button("Copy", self._copy, tag="code.copy")
            widgets.button("Save…", lambda: exports.code(follower.target), tag="code.save")
            widgets.button("Verify", lambda: verifier.start(follower.target), tag="code.verify")
            widgets.tooltip("code.verify", "Run this code, and compare its loss and gradients with the canvas's.")
        self._view = CodeView(self._choose_node)
        self._footer = widgets.text("", THEME.muted, style.SMALL, wrap=0, tag="code.footer")
        self._open_tab = style.make_theme({"Button": THEME.control, "Text": THEME.link})
        self._choose_target(follower.target)
        self._width = self._height = 0
        self._seen: object = None
        self._framed: object = None
        self._subject: object = None
        self._selection: frozenset[str] = frozenset()
        self._displaced = ""
        self.commands = [
            Command("View", TITLE, ("Ctrl+K",), self._toggle, checked=lambda: self.is_in_use, while_typing=True)
        ]

    @property
    def is_in_use(self) -> bool:
        return self._side.front == TITLE

    def resize(self, width: int, height: int) -> None:
        self._width, self._height = width - 2 * style.PADDING, height
        tabs = sum(widgets.text_width(title) + 18 for title in TARGETS.values())
        scaled.configure_item(self._gap, width=max(1, round(self._width - tabs - _ACTIONS_WIDTH)))

    def update(self) -> bool:
        if not self.is_in_use:
            self._displaced = self._side.front
            return False
        is_running = self._verifier.is_running(self._follower.target)
        wishes = self._follower.update(), self._follow_selection(), self._frame(is_running), self._view.update()
        return is_running or any(wishes)

    def _toggle(self) -> None:
        self._side.show(self._displaced if self.is_in_use else TITLE)

    def _choose_target(self, target: str) -> None:
        self._follower.target = target
        for other in TARGETS:
            dpg.bind_item_theme(f"code.{other}", self._open_tab if other == target else style.QUIET)

    def _choose_node(self, path: str) -> None:
        if path in self._session.document.nodes:
            self._session.reveal(path)
            self._selection = self._session.selection  # The line stays under the pointer.

    def _copy(self) -> None:
        # The listing may be a moment behind the graph.
        exported = export(self._session.document, self._follower.target)
        clipboard.write(exported.source)
        beside = kept_beside(exported)
        self._session.tell(f"Copied the {TARGETS[self._follower.target]} code{f' alone. {beside}' if beside else '.'}")

    def _follow_selection(self) -> bool:
        listing, selection = self._follower.listing, self._session.selection
        if (listing, selection) == self._seen:
            return False
        self._seen, marked = (listing, selection), listing.rows_of(selection) if listing and selection else []
        self._view.show(listing, marked)
        if listing:
            subject = self._session.document, self._follower.target
            if subject != self._subject:
                self._view.scroll_to(marked[0] if marked else listing.model_row)
            elif marked and selection != self._selection and marked[0] not in self._view.rows_in_sight:
                self._view.scroll_to(marked[0])
            self._subject, self._selection = subject, selection
        else:
            self._subject = None
        return True

    def _frame(self, is_running: bool) -> bool:
        """The buttons and the footer, and the room that they leave."""
        (text, colour), has_code = self._message(), self._follower.listing is not None
        state = text, colour, has_code, is_running, self._width, self._height
        if state == self._framed:
            return False
        self._framed = state
        dpg.set_value(self._footer, text := widgets.safe_text(text[:600]))
        widgets.tint(self._footer, colour)
        for action in ("copy", "save", "verify"):
            dpg.configure_item(f"code.{action}", enabled=has_code and not (is_running and action == "verify"))
        _, footer = dpg.get_text_size(text, wrap_width=self._width, font=style.SMALL) or (0, 0)
        self._view.resize(self._width, max(40, self._height - _FRAME_HEIGHT - round(footer) - 10))
        return True

    def _message(self) -> tuple[str, Colour]:
        follower = self._follower
        if follower.reason:
            return f"There is nothing to export yet. {follower.reason}", THEME.text
        if follower.listing is None:
            return "Writing the code…", THEME.muted
        return self._verifier.report(follower.target) or (follower.listing.beside or _HINT, THEME.muted)
