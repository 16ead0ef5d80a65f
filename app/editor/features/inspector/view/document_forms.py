"""The inspector's sections for when no single node is selected."""

from functools import partial
from itertools import islice

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import inspection
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import CAPTION_WIDTH, Form, section
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.teaching.names import source_name
from wiregrad.graph import edits
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import counted
from wiregrad.graph.node import node_of, scope_of
from wiregrad.graph.reading import DTYPES

_MOST_PROBLEMS = 30

_LETTERS_ON_CANVAS = 240


class AboutDocument(Form):
    def layout(self, path: str | None) -> object:
        return None if inspection.selected_node(self.session) else [self.session.document.header.loss]

    def build(self) -> None:
        widgets.text("Graph", font=style.TITLE, tag="inspector.graph")
        self.text(self._advice, THEME.muted, style.SMALL)
        scaled.add_spacer(height=1)
        with self.row("About", "A line on what this graph shows. It stands above the canvas."):
            self.field(self._about, self._describe, tag="inspector.about", hint="a description")
        self.text(self._long_about, THEME.muted, style.SMALL, tag="inspector.about.whole")
        with self.row("Precision"):
            self.choice(
                {name: name for name in DTYPES},
                lambda: self.document.header.dtype,
                self._set_dtype,
                tag="inspector.dtype",
            )
        with self.row("Loss"):
            if loss := self.document.header.loss:
                self.link(node_of(loss), partial(source_name, self.document, loss), 70, tag="inspector.loss.node")
                self.text(self._loss)
            else:
                widgets.text("None yet. Select a node and make it the loss.", THEME.warning, wrap=0)
        for caption in inspection.counts(self.document):
            with self.row(caption):
                self.text(partial(self._count, caption), tag=f"inspector.{caption.lower()}")

    def _advice(self) -> str:
        if self.session.selection:
            return f"{counted(len(self.session.selection), 'node')} are selected. Select just one to inspect it."
        return "Select a node to see its value, gradient and settings."

    def _about(self) -> str:
        """On one line, as the canvas shows it."""
        return " ".join(self.document.header.about.split())

    def _long_about(self) -> str:
        return self.document.header.about if len(self._about()) > _LETTERS_ON_CANVAS else ""

    def _loss(self) -> str:
        loss = self.session.trace.loss
        return "has no value" if loss is None else f"= {format_number(loss)}"

    def _count(self, caption: str) -> str:
        return inspection.counts(self.document)[caption]

    def _describe(self, text: str) -> Edit:
        return edits.update_header(self.document, about=text.strip())

    def _set_dtype(self, dtype: str) -> Edit:
        return edits.update_header(self.document, dtype=dtype)


class Problems(Form):
    def layout(self, path: str | None) -> object:
        if inspection.selected_node(self.session):
            return None
        listed = islice(self._problems(), _MOST_PROBLEMS + 1)
        return [(path, inspection.is_warning(self.session.trace, path)) for path in listed]

    def build(self) -> None:
        section("Problems")
        self.text(lambda: "" if self._has_any() else "None found.", THEME.good)
        self.text(lambda: "\n".join(self.session.trace.file_faults), THEME.error, style.SMALL)
        for number, path in enumerate(islice(self._problems(), _MOST_PROBLEMS)):
            with dpg.group(horizontal=True):
                name = partial(source_name, self.document, path)
                self.link(path, name, CAPTION_WIDTH - 24, tag=f"inspector.problem.{number}")
                colour = THEME.warning if inspection.is_warning(self.session.trace, path) else THEME.error
                self.text(partial(self._reason, path), colour, style.SMALL, indent=CAPTION_WIDTH)
        self.text(self._overflow, THEME.muted, style.SMALL)

    def _has_any(self) -> bool:
        return bool(self._problems() or self.session.trace.file_faults or self.session.findings)

    def _problems(self) -> dict[str, str]:
        return inspection.problems(self.session.trace)

    def _reason(self, path: str) -> str:
        where = f"In {inspection.full_name(self.document, scope)}: " if (scope := scope_of(path)) else ""
        return where + self._problems()[path]

    def _overflow(self) -> str:
        rest = len(self._problems()) - _MOST_PROBLEMS
        return f"and {rest:,} more" if rest > 0 else ""
