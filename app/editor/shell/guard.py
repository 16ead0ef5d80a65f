"""A mistake of ours must not cost the user their work, so the editor reports it and carries on."""

import inspect
import logging
import math
import time
from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.session import Session
from wiregrad.graph.errors import WiregradError

log = logging.getLogger("wiregrad.editor")
# The library logs nothing unless asked, but a mistake in the editor must leave its traceback.
log.addHandler(logging.StreamHandler())


_QUIET_SECONDS = 3


class Guard:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._reported: dict[str, float] = {}

    def run(self, step: Callable[[], object]) -> bool:
        try:
            return bool(step())
        except WiregradError as error:
            self._session.complain(error)
        except Exception as error:
            self._report(error)
        while dpg.top_container_stack():
            dpg.pop_container_stack()
        return False

    def _report(self, error: Exception) -> None:
        """One that recurs on every frame is reported once."""
        now, last = time.monotonic(), self._reported.get(repr(error), -math.inf)
        self._reported[repr(error)] = now
        if now - last > _QUIET_SECONDS:
            log.exception("Unexpected error in the editor")
            self._session.complain(f"Something went wrong inside Wiregrad; you can still save. See the Log. {error!r}")


def queued_callbacks() -> list[Callable[[], object]]:
    return [partial(_call, *job) for job in dpg.get_callback_queue() or () if job[0]]


def _call(callback: Callable[..., object], *arguments: object) -> None:
    """Pass as many of the sender, its data and the user data as the callback requires."""
    parameters = inspect.signature(callback).parameters.values()
    required = sum(p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)
    callback(*arguments[:required])
