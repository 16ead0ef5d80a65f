"""The signals that ask a program to end: Ctrl+C, `kill` or a shutdown, and a terminal that closes."""

import errno
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import current_thread, main_thread


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.status = 128 + number
        """As a shell reports a program that this signal ended."""


def ending_signals() -> list[signal.Signals]:
    """Besides Ctrl+C. One that is ignored, as `nohup` has it, stays so."""
    named = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
    return [each for each in named if signal.getsignal(each) != signal.SIG_IGN]


@contextmanager
def handling(act: Callable[[int], None]) -> Iterator[None]:
    with ExitStack() as restoring:
        # Python gives signals to the main thread alone.
        for each in (signal.SIGINT, *ending_signals()) if current_thread() is main_thread() else ():
            restoring.callback(signal.signal, each, signal.signal(each, lambda number, _: act(number)))
        yield


def stop_at_once(number: int) -> None:
    raise Stopped(number)


def give_up_waiting(number: int) -> None:
    """For a write to a pipe, which waits for ever if nobody reads."""
    raise OSError(errno.ECANCELED, "the wait for its reader was interrupted")
