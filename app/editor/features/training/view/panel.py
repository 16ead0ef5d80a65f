"""The training panel: controls, the training view and the file's optimizer chain."""

from collections.abc import Callable

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.run.rewinder import Rewinder
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.editor.features.training.view.chain_editor import ChainEditor
from wiregrad.editor.features.training.view.controls import WIDTH, TrainingControls
from wiregrad.editor.features.training.view.dashboard import DashboardView
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.grips import Grip
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.places import STATUS_HEIGHT, TALL_FROM
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.tabs import HOME
from wiregrad.editor.kit.workbench import Workbench

_GAP = 2 * style.SPACING
_THREE_COLUMNS_FROM = 960
_LEAST_HEIGHT, _LEAST_ABOVE = 170, 200
_GRIP_HEIGHT, _TWO_ROWS_OF_CARDS = 8, 340
_LOG_WIDTH, _SHORT_LOG_WIDTH, _CLEAR_WIDTH = 84, 52, 86


class TrainingPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        self.session = session = bench.session
        self.trainer, self.tabs, self._sizes, self._appearance = (
            bench.trainer,
            bench.tabs,
            bench.sizes,
            bench.appearance,
        )
        self._arrangements, self._side = bench.arrangements, bench.side
        self._has_trained_in_view = False
        self.monitor = Monitor(self.trainer, bench.rewinder)
        self._is_chain_beside = True
        with scaled.group(horizontal=True, horizontal_spacing=_GAP):
            with scaled.child_window(width=WIDTH, border=False, no_scrollbar=True, no_scroll_with_mouse=True):
                self._controls = TrainingControls(self.monitor)
                with dpg.group() as self._below:
                    dpg.add_separator()
                    self._chain_below = dpg.add_child_window(border=False)
            with dpg.child_window(border=False, no_scrollbar=True, no_scroll_with_mouse=True) as self._middle:
                self._add_tabs()
            with scaled.child_window(width=-1, border=False) as self._chain_column:
                self._chain = ChainEditor(session, "training.chain")
        self._grip = Grip(bench.sizes, "training.grip", "taller or lower", height=_GRIP_HEIGHT - 2)
        clear = Command("Train", "Clear earlier runs", (), self.monitor.clear_earlier, self._has_earlier)
        self.commands = [*self._controls.commands, *_rewinding(bench.rewinder), clear]

    def _has_earlier(self) -> bool:
        return any(run is not self.monitor.rewinder.run for run in self.trainer.runs.all)

    @property
    def _wants_room(self) -> bool:
        """A dataset's cards are many, but stepping and practice happen on the canvas."""
        page, arrangement = self.tabs.pages.get(self.tabs.front), self._arrangements.name
        has_cards = arrangement == "train" or (self.monitor.has_dataset and arrangement != "build")
        has_cards = has_cards and not (self._side.front_share and arrangement != "all")
        return bool(page and page.wants_room) or (has_cards and self.session.lens is None)

    @property
    def is_in_use(self) -> bool:
        return (
            self.trainer.is_running or self._has_trained_in_view or any(p.is_in_use for p in self.tabs.pages.values())
        )

    def height_within(self, room: int) -> int:
        tall = max(room * 42 // 100, min(room * 46 // 100, _TWO_ROWS_OF_CARDS))
        usual = tall if self._wants_room else min(max(room * 23 // 100, 190), 240)
        return max(min(self._sizes.get(self._size_name, usual), room - _LEAST_ABOVE), _LEAST_HEIGHT)

    def resize(self, width: int, height: int) -> None:
        """The optimizer goes below the controls if the panel is tall, in a column if it is wide, or else in a tab."""
        is_below = height >= TALL_FROM
        self._is_chain_beside = is_beside = width >= _THREE_COLUMNS_FROM + WIDTH * self._wants_room and not is_below
        dpg.configure_item(self._below, show=is_below)
        self.tabs.offer("optimizer", not (is_below or is_beside))
        home = self._chain_below if is_below else self._chain_column if is_beside else self._chain_page
        dpg.move_item(self._chain.group, parent=home)
        scaled.configure_item("training.grip", width=width)

    def update(self) -> bool:
        self._chain.update()
        if not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            self.trainer.end_drag()
        self.trainer.poll()
        changed = self.monitor.rewinder.poll() | self.monitor.poll() | self._controls.update() | self.tabs.update()
        self._note_use()
        bottom = scaled.get_viewport_client_height() - STATUS_HEIGHT + _GRIP_HEIGHT // 2
        self._grip.follow(self._size_name, bottom - scaled.get_mouse_pos()[1])
        # The other tabs have nothing to do with the optimizer, and need its room.
        beside = self._is_chain_beside and not self.tabs.shows_page
        scaled.configure_item(self._middle, width=-WIDTH - _GAP if beside else -1)
        dpg.configure_item(self._chain_column, show=beside)
        changed |= self._update_view()
        return changed or self.trainer.is_busy or not self.monitor.is_current

    @property
    def _size_name(self) -> str:
        return "training with data" if self._wants_room else "training"

    def _note_use(self) -> None:
        """With the panels put away, training stays in view after a pause, until the lecturer turns elsewhere."""
        is_teaching = self.session.lens is not None or self.session.chosen_wire is not None
        has_curves = bool(self.trainer.runs.all)
        stays = self._has_trained_in_view and has_curves and not is_teaching
        self._has_trained_in_view = self._appearance.hides_panels and (self.trainer.is_running or stays)

    def _add_tabs(self) -> None:
        dpg.move_item(self.tabs.bar, parent=self._middle)
        with self.tabs.own_tab(HOME, "Training"):
            widgets.text("", THEME.error, style.SMALL, tag="training.fault", wrap=0)
            self._view = DashboardView(self.monitor)
        with self.tabs.own_tab("optimizer", "Optimizer"):
            self._chain_page = dpg.add_child_window(border=False)
        low = style.make_theme(metrics={"FramePadding": (6, 3)})
        widgets.button("Clear runs", self.monitor.clear_earlier, width=_CLEAR_WIDTH, tag="training.clear")
        dpg.add_checkbox(label="log loss", tag="training.log")
        for tag, explanation in (
            ("training.clear", "Forget the other runs, with their faded curves and their weights"),
            ("training.log", "A logarithmic scale shows progress once the loss is small"),
        ):
            widgets.tooltip(tag, explanation)
            dpg.bind_item_theme(tag, low)

    def _update_view(self) -> bool:
        is_in_front, has_earlier = self.tabs.front == HOME, bool(self.monitor.earlier)
        width, taken = scaled.get_item_rect_size(self._middle)[0], self.tabs.width
        is_tight = width - taken < _LOG_WIDTH
        dpg.set_item_label("training.log", "log" if is_tight else "log loss")
        left = width - (_SHORT_LOG_WIDTH if is_tight else _LOG_WIDTH)
        for tag, x, show in (("log", left, True), ("clear", left - _CLEAR_WIDTH - style.SPACING, has_earlier)):
            scaled.configure_item(f"training.{tag}", pos=(max(x, 0), 0))
            widgets.show_with_tooltip(f"training.{tag}", show and is_in_front and x >= taken)
        fault = widgets.safe_text(self.trainer.fault)
        dpg.configure_item("training.fault", default_value=fault, show=bool(fault))
        self._view.is_logarithmic = dpg.get_value("training.log")
        return is_in_front and self._view.update()


def _rewinding(rewinder: Rewinder) -> list[Command]:
    def by(steps: int) -> Callable[[], object]:
        return lambda: rewinder.show(rewinder.step + steps)

    def has_best() -> bool:
        return bool((run := rewinder.run) and rewinder.can_take(run.best_step))

    return [
        Command("Train/Rewind", "A step back", ("Alt+Left",), by(-1), lambda: bool(rewinder.run and rewinder.step)),
        Command("Train/Rewind", "A step on", ("Alt+Right",), by(1), lambda: rewinder.step < rewinder.end),
        Command("Train/Rewind", "Take the best weights", (), rewinder.take_best, has_best),
        Command("Train/Rewind", "Take the last weights", (), rewinder.take_last, lambda: rewinder.step < rewinder.end),
    ]
