"""The views that fill the window, each in a child window that is tagged like "shell.canvas"."""

from collections.abc import Callable
from typing import Any, TypeVar

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.features.code.view.page import CodePage
from wiregrad.editor.features.data.actions import DataActions
from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.features.exporting.exports import Exports
from wiregrad.editor.features.inspector.view.page import Inspector
from wiregrad.editor.features.lessons.course import Course
from wiregrad.editor.features.lessons.lesson import Page
from wiregrad.editor.features.lessons.view import LessonPanel
from wiregrad.editor.features.loops.view.time_bar import TimeBar
from wiregrad.editor.features.nudge.view import NudgePanel
from wiregrad.editor.features.palette.view import Palette
from wiregrad.editor.features.stepping.view.explain_page import ExplainPage
from wiregrad.editor.features.stepping.view.step_bar import StepBar
from wiregrad.editor.features.training.view.panel import TrainingPanel
from wiregrad.editor.kit import scaled, style
from wiregrad.editor.kit.arrangement import STATUS_HEIGHT, Place, Sizes, with_panels, without_panels
from wiregrad.editor.kit.grips import ColumnGrips
from wiregrad.editor.kit.panel_sizes import PanelSizes
from wiregrad.editor.kit.side import Side
from wiregrad.editor.kit.view import View
from wiregrad.editor.shell import status
from wiregrad.editor.shell.appearance import Appearance

_LEAST_SIZE = (800, 500)

V = TypeVar("V", bound=View)


class Views:
    def __init__(
        self,
        session: Session,
        preferences: Preferences,
        appearance: Appearance,
        exports: Exports,
        data: DataActions,
        course: Course,
    ) -> None:
        self._session, self._appearance, self._sizes = session, appearance, PanelSizes(preferences)
        self.by_name: dict[str, View] = {}
        self.places: dict[str, Place] = {}
        self._has_trained_in_view = False

        self.canvas = canvas = self._add("canvas", lambda: CanvasView(session, data.complete), padded=False)
        self.time = self._add("time", lambda: TimeBar(session), padded=False)
        self.steps = steps = self._add("stepper", lambda: StepBar(session), padded=False)
        self.palette = self._add("palette", lambda: Palette(session, canvas))
        self._lesson = self._add("lesson", lambda: LessonPanel(session, course))
        self.side = side = self._add("side", Side, padded=False)
        self.inspector = side.add("Inspector", lambda: Inspector(session, data))
        side.add("Explain", lambda: ExplainPage(session, side, steps.stepper, steps.practice))
        self.nudge = side.add("Nudge", lambda: NudgePanel(session, side))
        self.code = side.add("Code", lambda: CodePage(session, side, exports))
        self.training = self._add("training", lambda: TrainingPanel(session, self._sizes))
        self._add("status", lambda: status.StatusBar(session), padded=False)
        self._grips = ColumnGrips(self._sizes)

        course.on_arrival = self._show_page
        data.show_all = appearance.show_all = canvas.fit_all

    def arrange(self) -> bool:
        """True if anything has moved."""
        self._grips.follow(self.code.is_shown)
        places = self._wanted_places()
        if places == self.places:
            return False
        self.places = places
        self._grips.place(places, bool(self._lesson.width), self._appearance.hides_panels)
        for name, (left, top, width, height) in places.items():
            scaled.configure_item(f"shell.{name}", pos=(left, top), width=width, height=height, show=height > 0)
            if height > 0:
                self.by_name[name].resize(width, height)
        return True

    def probe(self) -> dict[str, Any]:
        return {name.lower(): view.probe() for name, view in (self.by_name | self.side.pages).items()}

    def _add(self, name: str, build: Callable[[], V], padded: bool = True) -> V:
        with dpg.child_window(
            tag=f"shell.{name}",
            border=False,
            flattened_navigation=False,
            always_use_window_padding=padded,
            no_scrollbar=True,
            no_scroll_with_mouse=True,
        ):
            self.by_name[name] = view = build()
        return view

    def _wanted_places(self) -> dict[str, Place]:
        width, height = map(max, (scaled.get_viewport_client_width(), scaled.get_viewport_client_height()), _LEAST_SIZE)
        bars = style.ROW_HEIGHT, self.time.height, self.steps.height, self.training.height_within(height), STATUS_HEIGHT
        sizes = Sizes(*bars, *self._sizes.columns(width, self._lesson.width, self.code.is_shown))
        if self._appearance.hides_panels:
            return without_panels(width, height, sizes, self._panels_in_use())
        self._has_trained_in_view = False
        places = with_panels(width, height, sizes)
        return places | self._lesson.share(places["palette"])

    def _panels_in_use(self) -> set[str]:
        session, appearance = self._session, self._appearance
        is_teaching = session.lens is not None or session.chosen_wire is not None
        # Training stays in view when it pauses, until the lecturer turns to something else.
        self._has_trained_in_view = self.training.trainer.is_running or (
            self._has_trained_in_view and not is_teaching and self.training.has_curves
        )
        in_use = {
            "lesson": self._lesson.width,
            "side": is_teaching or self.side.front in ("Nudge", "Code"),
            "training": self._has_trained_in_view or self.training.tabs.shows_loop,
            "status": appearance.has_error_to_show or not appearance.is_presenting,
        }
        return {name for name, is_used in in_use.items() if is_used}

    def _show_page(self, page: Page, has_new_graph: bool) -> None:
        if page.nudge or self.side.front == "Nudge":
            self.side.show("Nudge" if page.nudge else "Inspector")
        if has_new_graph:
            self.canvas.fit_all()
