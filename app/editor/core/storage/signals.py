"""Keeps unsaved work when the editor is told to end: by `kill`, a shutdown, or its terminal closing."""

import os
import signal
import socket
import threading

from wiregrad.editor.core.storage.autosave import Autosave
from wiregrad.graph.stopping import ending_signals


def keep_work_on_signals(autosave: Autosave) -> None:
    """From a thread, because a handler would wait for the main one, which stands still in a minimised window."""
    ending = ending_signals()
    arrivals, doorbell = socket.socketpair()
    doorbell.setblocking(False)

    def watch() -> None:
        with arrivals, doorbell:
            while (number := arrivals.recv(1)[0]) not in ending:
                pass
            autosave.hand_over()
            os._exit(128 + number)

    signal.set_wakeup_fd(doorbell.fileno())
    for each in ending:
        signal.signal(each, lambda *_: None)
    threading.Thread(target=watch, name="signals", daemon=True).start()
