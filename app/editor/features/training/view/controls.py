"""The buttons that run training, its speed and its end, and how far it has come."""

import math

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.numbers import format_number
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.authoring import sources
from wiregrad.engine.train.schedules import spent_note
from wiregrad.graph.errors import sentence

SPEEDS = (1, 2, 5, 10, 30, 100, 300, 1000, math.inf)
"""In steps a second."""

WIDTH = 284
_STEPS, _EPOCHS = "steps", "epochs"
_FIGURES = (("count", "Step", 0), ("epoch", "Epoch", 94), ("loss", "Loss", 166))


class TrainingControls:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._trainer, self._session = monitor, monitor.trainer, monitor.session
        self._notches = {False: SPEEDS.index(self._trainer.pace.steps_per_second), True: len(SPEEDS) - 1}
        """The speed for graphs without a dataset, and with one."""
        self._seen: object = None
        self._toggle = Command(
            "Train", "Train or pause", ("T", "F5"), self._train_or_pause, help="Keep updating the weights, or pause"
        )
        self._step = Command("Train", "Step", ("S", "F6"), self._trainer.step, help="Update the weights once")
        self._reset = Command(
            "Train",
            "Reset weights",
            ("R",),
            self._trainer.reset,
            enabled=lambda: sources.is_trained(self._session.document),
            help="Put the weights back to where training began, and keep the run for comparison",
        )
        self.commands = [
            self._toggle,
            self._step,
            self._reset,
            Command("Train", "Faster", ("Alt+Up", "]"), lambda: self._set_speed(self._notch + 1)),
            Command("Train", "Slower", ("Alt+Down", "["), lambda: self._set_speed(self._notch - 1)),
            Command(
                "Train",
                "Show training mode",
                (),
                self._session.switch_mode,
                checked=lambda: self._session.live.training,
                help="Have the canvas compute as the next training step does: on its batch, with dropout on",
            ),
        ]
        self._add_buttons()
        self._add_pace()
        with dpg.group() as figures:
            with dpg.group(horizontal=True):
                for name, title, indent in _FIGURES:
                    widgets.heading(title, indent=indent, tag=f"training.{name}.title")
            with dpg.group(horizontal=True):
                for name, _, indent in _FIGURES:
                    widgets.text("", font=style.TITLE, tag=f"training.{name}", indent=indent)
        dpg.bind_item_theme(figures, style.make_theme(metrics={"ItemSpacing": (0, 2), "FramePadding": (0, 0)}))
        widgets.text("", THEME.warning, style.SMALL, tag="training.schedule", wrap=WIDTH)

    def update(self) -> bool:
        monitor, trainer = self._monitor, self._trainer
        state = self._session.revision, trainer.is_running, monitor.assessment
        if state == self._seen:
            return False
        self._seen = state
        step = self._session.document.header.step
        loss_step, loss = monitor.latest_loss or (step, None)
        dpg.set_item_label("training.train", "▮▮ Pause" if trainer.is_running else "▶ Train")
        dpg.configure_item("training.reset", enabled=self._reset.enabled())
        dpg.set_value("training.count", f"{step:,}")
        if monitor.assessment:
            epoch = step / monitor.assessment.dataset.steps_per_epoch
            dpg.set_value("training.epoch", f"{epoch:,.{int(epoch < 1000)}f}")
        dpg.set_value("training.loss.title", "LOSS" if loss_step == step else f"LOSS AT {loss_step:,}")
        dpg.set_value("training.loss", "–" if loss is None else format_number(loss))
        for tag in ("training.epoch", "training.epoch.title"):
            dpg.configure_item(tag, show=monitor.assessment is not None)
        note = spent_note(self._session.document, step)
        dpg.configure_item("training.schedule", default_value=note and sentence(note), show=bool(note))
        if not monitor.has_dataset:
            dpg.set_value("training.stop.unit", _STEPS)
        is_validated = monitor.assessment and "validation" in monitor.assessment.dataset.parts
        dpg.configure_item("training.stop", hint="by itself" if is_validated else "no limit")
        dpg.configure_item("training.stop.unit", items=[_STEPS, _EPOCHS] if monitor.has_dataset else [_STEPS])
        self._set_speed(self._notch)
        self._set_stop()
        return True

    def _add_buttons(self) -> None:
        with scaled.group(horizontal=True, horizontal_spacing=6):
            for name, command, width in (
                ("Train", self._toggle, 132),
                ("Step", self._step, 70),
                ("Reset", self._reset, 70),
            ):
                button = widgets.button(name, command.run, height=30, width=width, tag=f"training.{name.lower()}")
                widgets.tooltip(button, f"{command.help} ({command.keys[0]})")
        dpg.bind_item_theme("training.train", style.PRIMARY)

    def _add_pace(self) -> None:
        with scaled.group(horizontal=True, horizontal_spacing=6):
            scaled.add_slider_int(
                tag="training.speed",
                width=176,
                max_value=len(SPEEDS) - 1,
                format="",
                no_input=True,
                callback=lambda _, notch: self._set_speed(notch),
            )
            widgets.tooltip("training.speed", "How fast to train ([ and ])")
            widgets.text("", THEME.muted, tag="training.speed.words")
        with scaled.group(horizontal=True, horizontal_spacing=6):
            widgets.text("Stop after", THEME.muted)
            options = {"hint": "no limit", "auto_select_all": True, "callback": self._set_stop}
            scaled.add_input_text(tag="training.stop", indent=86, width=90, **options)
            widgets.tooltip(
                "training.stop", "Counted from each press of Train. With none, validation rows say when to stop."
            )
            scaled.add_combo(
                [_STEPS], default_value=_STEPS, tag="training.stop.unit", width=102, callback=self._set_stop
            )
        widgets.text("Type a whole number above 0, or nothing.", THEME.error, style.SMALL, tag="training.stop.error")

    @property
    def _notch(self) -> int:
        return self._notches[self._monitor.has_dataset]

    def _set_speed(self, notch: int) -> None:
        notch = self._notches[self._monitor.has_dataset] = min(max(notch, 0), len(SPEEDS) - 1)
        speed = self._trainer.pace.steps_per_second = SPEEDS[notch]
        words = "Flat out" if speed == math.inf else f"{speed:,} step{'s' * (speed > 1)}/s"
        dpg.set_value("training.speed", notch)
        dpg.set_value("training.speed.words", words)

    def _set_stop(self) -> None:
        """A run is not stopped by the first digits of a number that is still being typed."""
        typed = dpg.get_value("training.stop").strip().replace(",", "")
        count = int(typed[:18]) if typed.isdecimal() else 0
        dpg.configure_item("training.stop.error", show=bool(typed) and not count)
        if not (self._trainer.is_running and dpg.is_item_active("training.stop")):
            pace = self._trainer.pace
            pace.stop_after, pace.in_epochs = count or None, dpg.get_value("training.stop.unit") == _EPOCHS

    def _train_or_pause(self) -> None:
        if self._trainer.is_running:
            self._trainer.pause()
        else:
            self._trainer.start()
