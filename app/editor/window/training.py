"""The training panel: controls, the loss curve and the file's optimizer chain."""

import math
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.commands import Command
from wiregrad.editor.numbers import format_number
from wiregrad.editor.session import Session
from wiregrad.editor.trainer import BackgroundTrainer
from wiregrad.editor.window import style, widgets
from wiregrad.editor.window.chain_editor import ChainEditor
from wiregrad.editor.window.form import commit_typing
from wiregrad.editor.window.loss_plot import LossPlot
from wiregrad.editor.window.study_tabs import BAR, StudyTabs
from wiregrad.editor.window.style import THEME

SPEEDS = (1, 2, 5, 10, 30, 100, 300, 1000, math.inf)
"""In steps a second."""

_CONTROLS_WIDTH = 222
_CHAIN_WIDTH = 284
_THREE_COLUMNS_FROM = 920


class TrainingPanel:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.trainer = trainer = BackgroundTrainer(session)
        self._seen: object = None
        self._is_wide = True
        self._toggle = Command(
            "Train", "Train or pause", ("T", "F5"), self._train_or_pause, help="Keep updating the weights, or pause"
        )
        self._step = Command("Train", "Step", ("S", "F6"), trainer.step, help="Update the weights once")
        self._reset = Command(
            "Train",
            "Reset weights",
            ("R",),
            trainer.reset,
            enabled=lambda: session.document.header.step > 0,
            help="Put the weights back to where training began",
        )
        self.commands = [
            self._toggle,
            self._step,
            self._reset,
            Command("Train", "Faster", ("]",), lambda: self._set_speed(self._speed + 1)),
            Command("Train", "Slower", ("[",), lambda: self._set_speed(self._speed - 1)),
        ]
        with dpg.group(horizontal=True, horizontal_spacing=2 * style.SPACING):
            with dpg.child_window(width=_CONTROLS_WIDTH, border=False, no_scrollbar=True):
                self._add_controls()
            with dpg.child_window(border=False, no_scrollbar=True) as self._middle:
                self._add_tabs()
            with dpg.child_window(width=-1, border=False) as self._chain_column:
                widgets.tooltip(
                    widgets.heading("Optimizer"),
                    "The gradient passes through these rules from top to bottom, "
                    "and what comes out is subtracted from each weight.",
                )
                self._chain = ChainEditor(session, "training.chain")
        self._set_speed(self._speed)
        self.commands += self.tabs.commands

    def resize(self, width: int, height: int) -> None:
        """Where a third column would leave no room for the curve, the optimizer becomes a tab."""
        self._is_wide = is_wide = width >= _THREE_COLUMNS_FROM
        dpg.configure_item("training.tab.optimizer", show=not is_wide)
        dpg.move_item(self._chain.group, parent=self._chain_column if is_wide else self._chain_page)

    def stop(self) -> None:
        """Bring the document to rest, so that it can be saved or left."""
        commit_typing()
        self.trainer.pause()

    def update(self) -> bool:
        self._chain.update()
        if not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            self.trainer.end_drag()
        self.trainer.poll()
        state = (self.session.revision, self.trainer.is_running, self.trainer.fault)
        changed, self._seen = state != self._seen, state
        if changed:
            self._refresh()
        changed |= self.tabs.update(self.trainer.is_running)
        # The other tabs have nothing to do with the optimizer, and need its room.
        beside = self._is_wide and not self.tabs.is_in_front
        dpg.configure_item(self._middle, width=-_CHAIN_WIDTH - 2 * style.SPACING if beside else -1)
        dpg.configure_item(self._chain_column, show=beside)
        return changed or self.trainer.is_busy

    def probe(self) -> dict[str, Any]:
        return {
            "running": self.trainer.is_running,
            "busy": self.trainer.is_busy,
            "step": self.session.document.header.step,
            "loss": self.session.trace.loss,
            "fault": self.trainer.fault,
            "points": len(self.trainer.curve.steps),
            "speed": dpg.get_value("training.speed.words"),
            "chain": list(self.session.document.header.optimizer),
            **self.tabs.probe(),
        }

    def _add_controls(self) -> None:
        widgets.heading("Training")
        with dpg.group(horizontal=True, horizontal_spacing=6):
            for name, command, width in (
                ("Train", self._toggle, 90),
                ("Step", self._step, 60),
                ("Reset", self._reset, 60),
            ):
                button = widgets.button(name, command.run, height=30, width=width, tag=f"training.{name.lower()}")
                widgets.tooltip(button, f"{command.help} ({command.shortcuts[0]})")
        dpg.bind_item_theme("training.train", style.PRIMARY)
        with dpg.group(horizontal=True, horizontal_spacing=6):
            dpg.add_slider_int(
                tag="training.speed",
                width=110,
                max_value=len(SPEEDS) - 1,
                format="",
                no_input=True,
                callback=lambda _, notch: self._set_speed(notch),
            )
            widgets.tooltip("training.speed", "How fast to train ([ and ])")
            widgets.text("", THEME.muted, tag="training.speed.words")
        for captions in (True, False):
            with dpg.group(horizontal=True):
                for name, tag, indent in (("Step", "training.count", 0), ("Loss", "training.loss", 116)):
                    if captions:
                        widgets.heading(name, indent=indent)
                    else:
                        widgets.text("", font=style.TITLE, tag=tag, indent=indent)

    def _add_tabs(self) -> None:
        with dpg.tab_bar(tag=BAR), dpg.tab(label="Loss curve", tag="training.tab.loss"), dpg.group(horizontal=True):
            with dpg.child_window(width=-56, border=False, no_scrollbar=True):
                widgets.text("", THEME.error, style.SMALL, tag="training.fault", wrap=0)
                self._plot = LossPlot()
            dpg.add_checkbox(label="log", tag="training.log", callback=lambda _, on: self._plot.set_logarithmic(on))
            widgets.tooltip("training.log", "A logarithmic scale shows progress once the loss is small")
        with dpg.tab(label="Optimizer", tag="training.tab.optimizer", parent=BAR):
            self._chain_page = dpg.add_child_window(border=False)
        self.tabs = StudyTabs(self.session)

    @property
    def _speed(self) -> int:
        return SPEEDS.index(self.trainer.pace.steps_per_second)

    def _set_speed(self, notch: int) -> None:
        notch = min(max(notch, 0), len(SPEEDS) - 1)
        speed = self.trainer.pace.steps_per_second = SPEEDS[notch]
        words = "Flat out" if speed == math.inf else f"{speed:,} step{'s' * (speed > 1)}/s"
        dpg.set_value("training.speed", notch)
        dpg.set_value("training.speed.words", words)

    def _train_or_pause(self) -> None:
        if self.trainer.is_running:
            self.trainer.pause()
        else:
            self.trainer.start()

    def _refresh(self) -> None:
        step, loss, curve = self.session.document.header.step, self.session.trace.loss, self.trainer.curve
        dpg.set_item_label("training.train", "▮▮ Pause" if self.trainer.is_running else "▶ Train")
        dpg.configure_item("training.reset", enabled=self._reset.enabled())
        dpg.set_value("training.count", f"{step:,}")
        dpg.set_value("training.loss", "–" if loss is None else format_number(loss))
        fault = widgets.safe_text(self.trainer.fault)
        dpg.configure_item("training.fault", default_value=fault, show=bool(fault))
        self._plot.show(curve if loss is None else curve.extended(step, [loss]))
