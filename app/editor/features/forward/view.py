"""The inspector's section for forward mode: which number moves."""

from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.forward_mode import ForwardMode
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.inspector.view.page import Inspector
from wiregrad.editor.kit import style, widgets
from wiregrad.editor.kit.form import Form
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.graph.document import Edit

_MOST_CHOICES = 200
_HELP = "Show how fast every value changes with the selected input or weight"


class ForwardForm(Form):
    def __init__(self, session: Session, mode: ForwardMode) -> None:
        super().__init__(session)
        self._mode = mode

    def layout(self, path: str | None) -> object:
        return (self._titles(), self._mode.path, self._mode.shape) if self._mode.is_on else None

    def build(self) -> None:
        mode = self._mode
        widgets.text("Forward mode", font=style.TITLE)
        about = "A tangent is how fast a value changes with this one number. One pass forwards finds them all."
        widgets.text(about, THEME.muted, style.SMALL, wrap=0)
        with self.row("From", "The input or weight whose tangent is 1."):
            self.choice(self._titles(), lambda: mode.path, partial(_no_edit, mode.start), tag="forward.from", width=-62)
            widgets.button("Stop", mode.stop, tag="forward.stop", width=-1)
        if mode.shape:
            with self.row("Cell", "Counted from 0, as in 1, 2 for row 1 and column 2. Type all to move every cell."):
                self.field(lambda: mode.cell_text, partial(_no_edit, mode.type_cell), tag="forward.cell")
        dpg.add_separator()

    def _titles(self) -> dict[str, str]:
        labels = {path: self.session.document.nodes[path].label for path in self._mode.starts()[:_MOST_CHOICES]}
        return {path: widgets.safe_label(f"{label} ({path})" if label else path) for path, label in labels.items()}


def _no_edit(act: Callable[[str], None], text: str) -> Edit:
    act(text)
    return Edit()


def install(bench: Workbench) -> ForwardMode:
    mode = ForwardMode(bench.session)
    command = Command("Teach", "Forward mode", ("J",), mode.toggle, checked=lambda: mode.is_on, help=_HELP)
    bench.add_commands([command], apart=False)
    bench.find(Inspector).add("top", lambda session: ForwardForm(session, mode))
    return mode
