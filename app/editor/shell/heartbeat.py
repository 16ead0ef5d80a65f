"""When the next frame is drawn: at once while something moves, and otherwise not until there is input."""

import time
from collections.abc import Callable

import dearpygui.dearpygui as dpg

from wiregrad.editor.core import pacing
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.editor.core.session import Session
from wiregrad.editor.kit import system

_FRAME_SECONDS = 1 / 60
_AWAKE_SECONDS = 0.7  # Long enough after the last input for a tooltip to appear.
_SLEEP_SECONDS = 2.0


class Heartbeat:
    def __init__(self, session: Session, trainer: BackgroundTrainer) -> None:
        self._session, self._trainer = session, trainer
        self._awake_until = self._used_until = 0.0
        with dpg.handler_registry():
            dpg.add_mouse_move_handler(callback=self._note_input)
            dpg.add_mouse_down_handler(callback=self._note_input)
            dpg.add_mouse_wheel_handler(callback=self._note_input)
            dpg.add_key_down_handler(callback=self._note_input)

    def beat(self, frame: Callable[[], bool]) -> None:
        """A frame, and the wait after it. `frame` returns whether it needs another soon."""
        began, used, session = time.monotonic(), time.thread_time(), self._session
        if frame():
            self._awake_until = time.monotonic() + _AWAKE_SECONDS
        pacing.share_the_lock(self._trainer.is_busy or session.is_busy)
        if (now := time.monotonic()) > self._awake_until:
            system.wait_for_input(_SLEEP_SECONDS)
        elif self._trainer.is_flat_out and now > self._used_until:
            live_pass = session.live.latest.seconds * session.passes.is_busy
            system.wait_for_input(pacing.rest_after(time.thread_time() - used + live_pass))
        # Not every driver waits for the screen's refresh.
        time.sleep(max(0.0, began + _FRAME_SECONDS - time.monotonic()))

    def _note_input(self) -> None:
        self._awake_until = self._used_until = time.monotonic() + _AWAKE_SECONDS
